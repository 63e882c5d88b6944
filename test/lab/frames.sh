#!/bin/bash
# SPDX-License-Identifier: MIT
# Programs on <ibat/frames.h> as nodes of a subnet: ibat-pingd among hosts, and ibat-bw with paths.
# shellcheck source=test/support/recovery.sh
source "$(dirname "$0")/../support/recovery.sh"

lab_up
fabric=$lab/live/fabric
broadcast=ff12:401b:ffff::ffff:ffff

start_pingd() { # NODE ADDRESS
	ibat-lab umad "$lab" "$1" ibat-pingd "$2" Link=soft "SoftFabric=$fabric" \
		2> >(tee "$scratch/pingd.log" >&2) &
	pingd=$!
}

stop_pingd() {
	kill $pingd
	wait $pingd || true
}

qpn_of() { # ADDRESS: as h1 knows it
	json ".[] | select(.ip == \"$1\").qpn" on h1 ibatctl neighbours --json
}

has_new_qpn() { # ADDRESS OLD-QPN
	[[ $(qpn_of "$1") != "$2" ]]
}

server_listens() {
	[[ $(umad_on h4 ss -Hltn) ]]
}

between() { # SERVER-NODE CLIENT-NODE OPTION...
	local server
	umad_on "$1" ibat-bw --fabric "$fabric" --listen >&2 &
	server=$!
	wait_until "the server listens" server_listens >&2
	umad_on "$2" ibat-bw --fabric "$fabric" --seconds 1 --verify --json "${@:3}" 127.0.0.1
	wait $server
}

start_pingd h3 192.0.2.3
wait_until "the program answers ping" reaches h1 192.0.2.3
assert_ok "it is in the broadcast group" is_member h3 $broadcast
wait_until "and in that of all hosts" is_member h3 ff12:401b:ffff::1
assert_eq "its path is its port's" "$(sa_path h1 h3)" "$(path_from h1 h3)"
for size in 0 1 2016; do
	wait_until "it echoes $size bytes" on h2 ping -c 1 -W 1 -M 'do' -s $size 192.0.2.3
done
assert_eq "with good checksums" 0 "$(on h2 nstat -asz IcmpInCsumErrors | awk 'NR > 1 { print $2 }')"

old_qpn=$(qpn_of 192.0.2.3)
stop_pingd
start_pingd h3 192.0.2.3
wait_until "restarted, it announces itself" has_new_qpn 192.0.2.3 "$old_qpn"
wait_until "and answers again" reaches h1 192.0.2.3

ibsim_console 'Unlink "h3"'
wait_until "it sees its cable go" grep -q 'no physical link' "$scratch/pingd.log"
ibsim_console 'ReLink "h3"'
wait_until "it joins again once that is back" is_member h3 $broadcast
wait_until "and answers" reaches h1 192.0.2.3
stop_pingd

ibat-lab umad "$lab" h3 ping6d 2001:db8::3 Link=soft "SoftFabric=$fabric" &
pingd=$!
wait_until "a program answers over IPv6" reaches h1 2001:db8::3
on h1 ip neighbour flush dev ibe0
wait_until "and is found by a solicitation" reaches h1 2001:db8::3
stop_pingd

queries=$(path_queries h1)
assert_json "ibat-bw between two hosts, at the group's MTU" '["soft",2044,true]' \
	'[.link, .size, .verified_bytes > 0.9 * .bytes]' "$(between h2 h1 --set PathRecordSource=SA)"
assert_ge "it asked the SA for its path" $((queries + 1)) "$(path_queries h1)"
assert_ok "ibatd on the client's port is still in the group" is_member h1 $broadcast
assert_ok "and so is that on the server's" is_member h2 $broadcast
wait_until "they still reach each other" reaches h1 192.0.2.2
