#!/bin/bash
# SPDX-License-Identifier: MIT
# Captures in both forms, as tshark, tcpdump and ibat-replay read them.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require socat tshark tcpdump
lab_up --partitions partitions.conf --qos qos-policy.conf --set PathRecordSource=SA

capture_start h1 erf
capture_start h1 plain --format ipoib
# A restart of the adapter puts its join in the capture.
set_on h1 RqDepth 256
adapter_up h1 ibe0
wait_until "h1 reaches h2" reaches h1 192.0.2.2
wait_until "by IPv6 too" reaches h1 2001:db8::2
assert_ok "a fragmented ping" on h1 ping -c 1 -W 10 -s 60000 192.0.2.2
assert_tcp "TCP out" h1 h2 192.0.2.2 200001
assert_tcp "TCP in" h2 h1 '[2001:db8::1]' 200003
assert_multicast h2 ibe0 h1 ibe0 239.1.2.3
capture_stop erf
capture_stop plain

assert_match "nothing was dropped" 'captured, 0 dropped' "$(<"$scratch/erf.log")"
assert_dissects erf arp icmp icmpv6 tcp udp
assert_dissects plain arp icmp icmpv6 tcp udp
assert_eq "tshark did check the checksums" 1 "$(dissect erf tcp tcp.checksum.status)"
assert_eq "a path query's components" 0x0000000000003c0c \
	"$(dissect erf 'infiniband.mad.attributeid == 0x35 && infiniband.mad.method == 1' \
		infiniband.sa.componentmask)"
assert_eq "the broadcast join's" 0x0000000000010083 \
	"$(dissect erf 'infiniband.mad.method == 2 &&
		infiniband.mcmemberrecord.mgid == ff12:401b:ffff::ffff:ffff' infiniband.sa.componentmask)"
assert_eq "unicast has its LIDs, the SA's SL and no GRH" '11 12 2 0x02 12 11 2 0x02' \
	"$(dissect erf tcp infiniband.lrh.{slid,dlid,sl,lnh} | xargs)"
assert_eq "multicast has its group's MLID" "$(group_of h1 ff12:401b:ffff::ffff:ffff .mlid)" \
	"$(dissect erf 'infiniband.grh.dgid == ff12:401b:ffff::ffff:ffff' infiniband.lrh.dlid)"
assert_match "tcpdump reads the plain form" '192.0.2.1 > 192.0.2.2: ICMP echo request' \
	"$(tcpdump -n -r - <"$scratch/plain.pcap" 2>&1)"

peer='.endpoints[] | select(.ip == "192.0.2.2")'
replayed=$(ibat-replay --json "$scratch/erf.pcap")
assert_json "a replay learns the peer" "$(adapter_of h2 ibe0 '[.mac, .gid, .qpn, .lid, .pkey]')" \
	"$peer | [.mac, .gid, .qpn, .lid, .pkey]" "$replayed"
assert_json "and both paths to it" '[["broadcast",12,0,2048,10],["sa",12,2,2048,100]]' \
	'[.paths[] | select(.dgid == "fe80::2:0:0:21") | [.source, .dlid, .sl, .mtu, .rate_gbps]]' \
	"$replayed"
assert_json "the plain form has no LIDs, and so no paths" \
	"[$(adapter_of h2 ibe0 .qpn),null,0]" "[($peer | .qpn, .lid), (.paths | length)]" \
	"$(ibat-replay --json - <"$scratch/plain.pcap")"

start_on h2 ping -q -i 0.01 192.0.2.1 >/dev/null
pinger=$!
assert_json "--count stops it" 5 .packets \
	"$(on h1 ibatctl --json capture --count 5 --adapter ibe0 "$scratch/five.pcap")"
assert_eq "a pipe carries it" 7 "$(on h1 ibatctl capture --count 7 - | tshark -r - 2>/dev/null | wc -l)"
assert_eq "until its reader goes" 100 "$(on h1 ibatctl capture - | head -c 100 | wc -c)"
assert_fails "a full disk is reported" 'cannot write /dev/full: No space' \
	on h1 ibatctl capture /dev/full
assert_fails "so is a file that stops growing" 'File too large' \
	on h1 env --ignore-signal=XFSZ prlimit --fsize=3001 ibatctl capture "$scratch/cut.pcap"
assert_ok "which ends with a whole record" tshark -r "$scratch/cut.pcap"
assert_fails "a missing adapter is reported" 'no adapter' on h1 ibatctl capture --adapter 7 "$scratch/five.pcap"
if ((EUID == 0)); then
	chmod 711 "$scratch"
	cp "$(type -P ibatctl)" "$scratch/ibatctl"
	assert_fails "another user may not capture" 'only root' \
		on h1 setpriv --reuid 65534 "$scratch/ibatctl" capture -
else
	skip_check "another user may not capture" "only root can become another user"
fi
assert_eq "a refusal leaves the file alone" 5 "$(dissect five frame frame.number | wc -l)"
end_job "$pinger"

capture_start h2 stalled
suspend_process "${capture_pid[stalled]}"
assert_tcp "a stalled capture does not stall traffic" h1 h2 192.0.2.2 20000000
for name in second third fourth; do
	capture_start h2 $name
done
assert_fails "a fifth capture is refused" 'the limit' on h2 ibatctl capture "$scratch/fifth.pcap"
assert_match "which the doctor tells" captures "$(limits_found on h2)"
kill -CONT "${capture_pid[stalled]}"
capture_stop stalled
assert_match "what the stalled one missed is counted" ' [1-9][0-9]+ dropped' "$(<"$scratch/stalled.log")"
