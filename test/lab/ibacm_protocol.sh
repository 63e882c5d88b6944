#!/bin/bash
# SPDX-License-Identifier: MIT
# The stand-in for ibacm, byte by byte, in a directory of the test's own. test/guest/ibacm.sh has
# the real clients.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

require socat od basenc prlimit
[[ $(printf '\1\0' | od -An -d) == *' 1' ]] || skip "the messages here are little-endian"

place=$scratch/place
id=1122334455667788
h1=FE800000000000000002000000000011 h2=FE800000000000000002000000000021
source=01000000 destination=02000000 no_delay=02000040 ask_sa=02000080

entry() { # FLAGS TYPE DATA
	printf '%s%s000000%-128s' "$@" | tr ' ' 0
}

hex() { # TEXT
	printf %s "$1" | basenc --base16
}

by_lid() { # DLID SLID
	entry 00000000 10 "$(printf '%080d' 0)$1$2"
}

header() { # OPERATION STATUS LENGTH
	printf '01%s%s000000%02X%02X%s' "$1" "$2" $(($3 % 256)) $(($3 / 256)) $id
}

request() { # ENTRY...
	header 01 00 $((16 + 72 * $#))
	printf %s "$@"
}

exchange() { # HEX...: each part is sent by itself
	local part
	for part; do
		basenc --base16 -d <<<"$part"
		sleep 0.05
	done | socat -t 30 - "UNIX-CONNECT:$place/ibacm.sock" | basenc --base16 -w 0
}

status_of() { # ENTRY...
	exchange "$(request "$@")" | cut -c 5-6
}

path_entry() { # IBATCTL-ARGUMENT...: for the GMP, primary and in both directions
	entry 2B000000 10 "$(json '.record | ascii_upcase' on h1 ibatctl resolve --json --from sa "$@")"
}

refusal_logged() { # NAME
	grep "not standing in for ibacm.*$place/$1" "$lab/h1/ibatd.log"
}

findings() {
	on h2 ibatctl doctor --json 2>/dev/null || (($? == 1))
}

mkdir "$place"
lab_up --partitions partitions.conf --qos qos-policy.conf --hosts h1,h2,h3 --set "IbacmDirectory=$place"
assert_silent "nothing is served unasked" ls "$place"

socat "UNIX-LISTEN:$place/ibacm-unix.sock,unlink-close=0" /dev/null &
holder=$!
wait_until "another program listens" test -S "$place/ibacm-unix.sock"
assert_match "whoever asks is told" 'not standing in for ibacm' \
	"$(on h1 ibatctl reg set ServeIbacm 1 2>&1)"
assert_ok "it is not displaced" refusal_logged ibacm-unix.sock
assert_ok "nor is it even connected to" kill $holder
wait $holder || true
echo 6125 >"$place/ibacm.port"
kill -HUP "$(<"$lab/h1/ibatd.pid")"
wait_until "a reload tries again" grep -q 'standing in for ibacm in' "$lab/h1/ibatd.log"
assert_eq "what it left behind is replaced" "ibacm-unix.sock ibacm.pid ibacm.sock" \
	"$(cd "$place" && echo *)"
assert_eq "anyone may connect" 666 "$(stat -c %a "$place/ibacm.sock")"
set_on h2 ServeIbacm 1
assert_ok "a second stand-in gives way" grep "not standing in" "$lab/h2/ibatd.log"
assert_match "its doctor says why" "not-ibacm.*holds $place/" "$(findings)"
set_on h2 ServeIbacm 0
assert_eq "until it is no longer asked to" 0 "$(grep -c not-ibacm <<<"$(findings)")"

from_h1=$(entry $source 02 C0000201) to_h2=$(entry $destination 02 C0000202)
no_sa_retries h1
answer=$(exchange "$(request "$from_h1" "$to_h2")")
assert_eq "IPv4, cold, gives the SA's path" "$(header 81 00 88)$(path_entry 192.0.2.2)" "$answer"
assert_eq "the source is named if it was not given" "$(header 81 00 160)$(path_entry 192.0.2.2)$from_h1" \
	"$(exchange "$(request "$to_h2")")"
assert_eq "IPv6" "$(header 81 00 160)$(path_entry 2001:db8::2)$(entry $source 03 20010DB8000000000000000000000001)" \
	"$(exchange "$(request "$(entry $destination 03 20010DB8000000000000000000000002)")")"
whole=$(request "$from_h1" "$to_h2")
assert_eq "requests in pieces and run together" "$answer$answer$answer" \
	"$(exchange "${whole:0:10}" "${whole:10:100}" "${whole:110}$whole$whole")"
assert_eq "by GID" "$answer" "$(exchange "$(request "$(entry 00000000 10 "0000000000000000$h2$h1")")")"
assert_eq "all that took one SA query" 1 "$(path_queries h1)"
assert_eq "by name" "$answer" "$(exchange "$(request "$(entry $source 01 "$(hex 192.0.2.1)")" \
	"$(entry $destination 01 "$(hex 192.0.2.2)")")")"
for slid in 0000 000B; do
	assert_eq "by LID, from $slid" "$answer" "$(exchange "$(request "$(by_lid 000C $slid)")")"
done
assert_eq "which took one more" 2 "$(path_queries h1)"

group_answer=$(header 81 00 88)$(path_entry --from broadcast 192.0.2.2)
assert_ok "the group's path is another" test "$group_answer" != "$answer"
set_on h1 IbacmPathSource Broadcast
set_on h1 PathRecordSource SA
assert_eq "IbacmPathSource alone chooses it" "$group_answer" "$(exchange "$whole")"
set_on h1 PathRecordSource Broadcast

before=$(path_queries h1)
for count in 1 2; do
	answer=$(exchange "$(request "$from_h1" "$(entry $ask_sa 02 C0000202)")")
	assert_eq "a request for the SA goes there, time $count" $((before + count)) "$(path_queries h1)"
done
assert_eq "and has its path" "$(header 81 00 88)$(path_entry 192.0.2.2)" "$answer"

slow=$(request "$from_h1" "$(entry $ask_sa 02 C0000202)")
warm=$(exchange "$whole")
assert_eq "requests sent behind one that waits are answered in order" \
	"$answer$warm$answer$warm$warm$warm" "$(exchange "$slow$whole$slow$whole$whole$whole")"

set_on h1 IbacmPathSource SA
to_h3=$(entry $destination 02 C0000203)
before=$(path_queries h1)
suspend_process "$(<"$lab/opensm.pid")"
assert_eq "while the SA is silent, the group's path is no substitute" 06 "$(status_of "$to_h3")"
kill -CONT "$(<"$lab/opensm.pid")"
wait_until "the SA answers late" prints $((before + 1)) path_queries h1
assert_eq "which serves the next program" "00 $((before + 1))" "$(status_of "$to_h3") $(path_queries h1)"

assert_eq "a request that will not wait" 03 "$(status_of "$(entry $no_delay 02 C0000221)")"
on h3 ip address add 192.0.2.33/24 dev ibe0
wait_until "is answered later" prints 00 status_of "$(entry $no_delay 02 C0000221)"

assert_eq "a silent peer" 06 "$(status_of "$(entry $destination 02 C0000263)")"
assert_eq "another link" 09 "$(status_of "$(entry $destination 02 CB007101)")"
assert_eq "a source that is not ours" 07 "$(status_of "$(entry $source 02 C0000263)" "$to_h2")"
assert_eq "a partition that is not served" 07 \
	"$(status_of "$(entry 00000000 10 "0000000000000000$h2${h1}000000000000000000008001")")"
assert_eq "an empty name" 0A "$(status_of "$(entry $destination 01 00)")"
assert_eq "a name off the link" 09 "$(status_of "$(entry $destination 01 "$(hex 203.0.113.1)")")"
assert_eq "a source's name that is not ours" 07 \
	"$(status_of "$(entry $source 01 "$(hex 192.0.2.99)")" "$to_h2")"
assert_eq "a LID that nobody has" 03 "$(status_of "$(by_lid 03E7 0000)")"
assert_eq "a source LID that is not ours" 07 "$(status_of "$(by_lid 000C 000D)")"
assert_eq "no destination" 0A "$(status_of "$from_h1")"
assert_eq "part of an entry, and the connection lasts" "$(header 81 02 16)$(exchange "$whole")" \
	"$(exchange "$(header 01 00 18)0000$whole")"
for length in 0 15 593; do
	assert_eq "a length of $length" "$(header 81 02 16)" "$(exchange "$(header 01 00 $length)")"
done
assert_match "the counters" "^0182000700000048$id(0000000000000...){7}$" \
	"$(exchange "0102000000000010$id")"
assert_eq "an endpoint's, by number and by address" "$(exchange "0102000001000010$id")" \
	"$(exchange "0102000000000058$id$from_h1")"
assert_eq "those of one that does not exist" "0182070000000010$id" "$(exchange "0102000002000010$id")"
assert_match "an endpoint" "^018300000000....${id}000200000000001001010000FFFF000.$(hex ibat).*$(hex 192.0.2.1)00" \
	"$(exchange "0103000101000010$id")"
for numbers in 0000 0102 0200; do
	assert_eq "no endpoint and port $numbers" "0183020000000010$id" \
		"$(exchange "010300${numbers}000010$id")"
done

# With 256 descriptors there are 32 places.
prlimit --pid "$(<"$lab/h1/ibatd.pid")" --nofile=256:
holders=()
for _ in {1..24}; do
	socat -u "UNIX-CONNECT:$place/ibacm.sock" /dev/null &
	holders+=($!)
done
wait_until "when places run short, other users cannot connect" prints 600 stat -c %a "$place/ibacm.sock"
assert_eq "which the doctor tells" ibacm-clients "$(limits_found on h1)"
assert_match "and a gauge" 'limit="ibacm-clients",finding="error"\} 1' "$(on h1 ibatctl stats --prometheus)"
kill "${holders[@]}"
wait_until "until some are free" prints 666 stat -c %a "$place/ibacm.sock"

set_on h1 ServeIbacm 0
assert_eq "turned off, it leaves no socket" ibacm.pid "$(ls "$place")"
set_on h1 ServeIbacm 1
ibat-lab stop "$lab" h1
assert_eq "nor at its end" ibacm.pid "$(ls "$place")"
