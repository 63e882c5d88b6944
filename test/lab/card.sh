#!/bin/bash
# SPDX-License-Identifier: MIT
# What a network card's settings do, and what the card does not offer.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require socat ethtool
lab_up

change() { # HOST NAME VALUE...: and waits for the restart
	local host=$1
	while shift && (($#)); do
		set_on "$host" "$1" "$2"
		shift
	done
	adapter_up "$host" ibe0
	wait_until "h1 reaches h2" reaches h1 192.0.2.2
}

offloads() {
	on h1 ethtool -k ibe0 |
		awk '/^\t(tx-checksum-ip-generic|tx-tcp-segmentation|tx-tcp6-segmentation):/ { print $2 }' | xargs
}

assert_eq "checksums and both families' large sends are offloaded" 'on on on' "$(offloads)"
change h1 '*LsoV2IPv6' 0
assert_eq "*LsoV2IPv6=0" 'on on off' "$(offloads)"
change h1 '*LsoV2IPv6' 1 '*LsoV1IPv4' 0 '*LsoV2IPv4' 0
assert_eq "both switches for IPv4 off" 'on off on' "$(offloads)"
change h1 '*LsoV2IPv4' 1 lso 0
assert_eq "lso=0" 'on off off' "$(offloads)"
assert_tcp "TCP with lso=0" h1 h2 192.0.2.2 300000
assert_eq "has no large sends" 0 "$(counter h1 tx_large_frames)"
change h1 lso 1 SendChksum 0
assert_eq "SendChksum=0" 'off off off' "$(offloads)"
assert_tcp "TCP with SendChksum=0" h1 h2 192.0.2.2 300000

checksum_errors() {
	on h2 nstat -asz TcpInCsumErrors | awk 'NR == 2 { print $2 }'
}

checksum_errors_exceed() { # COUNT
	(($(checksum_errors) > $1))
}

change h1 SendChksum 2
for mode in 0 1; do
	change h2 RecvChksum $mode
	before=$(checksum_errors)
	assert_fails "RecvChksum=$mode refuses what SendChksum=2 sends" 'timed out' \
		on h1 socat -u /dev/null TCP:192.0.2.2:5001,connect-timeout=0.5
	wait_until "for its checksum" checksum_errors_exceed "$before"
done
change h2 RecvChksum 2
assert_tcp "RecvChksum=2 takes it" h1 h2 192.0.2.2 300000
# 104 bytes of destination options: one header, filled with an experimental option to be skipped.
long_options=x000c1e64$(printf %0200d 0)
assert_tcp "and behind long IPv6 options" h1 h2 '[2001:db8::2]' 300000 "setsockopt-listen=41:59:$long_options"
for n in 1 2; do
	on h$n ip -batch - <<-END || tunnel=false
		link add tunnel type vxlan id 1 remote 192.0.2.$((3 - n)) dstport 4789 dev ibe0
		address add 198.51.100.$n/24 dev tunnel
		link set tunnel up
	END
done
if ${tunnel-true}; then
	assert_tcp "and inside a tunnel" h1 h2 198.51.100.2 300000
	on h1 ip link delete tunnel
	on h2 ip link delete tunnel
else
	skip_check "bypassed checksums inside a tunnel" "the kernel has no VXLAN"
fi
change h1 SendChksum 1 RqDepth 128 SqDepth 128
change h2 RecvChksum 1 RqDepth 128 SqDepth 128
assert_tcp "TCP with the shortest queues" h1 h2 192.0.2.2 3000000

mac_of() { # HOST
	on "$1" cat /sys/class/net/ibe0/address
}
peer_mac() {
	resolved h1 192.0.2.2 .mac
}
assert_eq "a MAC is the GUID under the mask 0xe7" 00:02:00:00:00:21 "$(mac_of h2)"
change h1 GUIDMask 0x3f
assert_eq "GUIDMask changes our own" 00:00:00:00:00:11 "$(mac_of h1)"
assert_eq "and our peers'" 00:00:00:00:00:21 "$(peer_mac)"
change h1 NetworkAddress 020000abcdef
assert_eq "NetworkAddress replaces our own" 02:00:00:ab:cd:ef "$(mac_of h1)"
wait_until "IPv6 works from it" reaches h1 2001:db8::2
assert_eq "which no peer sees" 00:02:00:00:00:11 "$(resolved h2 192.0.2.1 .mac)"

assert_match "connected mode is declined" 'does not offer connected mode' \
	"$(on h1 ibatctl reg set CmEnabled 1 2>&1)"

send_frame() { # HEX
	basenc --base16 -d -i <<<"${1^^}$(printf %092d 0)" | on h1 socat -u - INTERFACE:ibe0
}
set_on h1 Guests 0
send_frame 'ffffffffffff 020000000099 88b5'
wait_until "without guests, a bridged frame is dropped and counted" counter_reaches h1 tx_foreign_source 1
send_frame 'ffffffffffff 020000abcdef 8100 0005 88b5'
wait_until "so is a tagged one" counter_reaches h1 tx_vlan_tagged 1
