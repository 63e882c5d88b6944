#!/bin/bash
# SPDX-License-Identifier: MIT
# Link=verbs against Linux's ib_ipoib, at both MTUs and with each source of paths.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

cat >"$scratch/partitions.conf" <<'END'
Default=0x7fff, ipoib, mtu=4 : ALL=full;
Large=0x0001, ipoib, mtu=5 : ALL=full;
END
fabric_up -P "$scratch/partitions.conf"

# IPv6 stays off for now, or its chatter would introduce the two sides.
ip netns add peer
echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
inside peer sysctl -qw net.ipv6.conf.default.disable_ipv6=1
ip link add link ib1 name ib1.8001 type ipoib pkey 0x8001
ip link set ib1 netns peer
ip link set ib1.8001 netns peer
ip -n peer address add 198.51.100.2/24 dev ib1
ip -n peer address add 203.0.113.2/24 dev ib1.8001

forget_everything() { # SOURCE
	[[ -z ${daemon_pid-} ]] || daemon_stop
	ip -n peer link set ib1.8001 down
	ip -n peer link set ib1 down
	configure "Device=simib0 PathRecordSource=$1" \
		"Device=simib0 PathRecordSource=$1 PartitionKey=8001"
	ip address flush dev ibe0 2>/dev/null || true
	ip address flush dev ibe1 2>/dev/null || true
	daemon_start
	ip address add 198.51.100.1/24 dev ibe0
	ip address add 203.0.113.1/24 dev ibe1
	ip -n peer link set ib1 up
	ip -n peer link set ib1.8001 up
	wait_until "ib1 has joined" has_carrier peer ib1
	wait_until "ib1.8001 has joined" has_carrier peer ib1.8001
	assert_eq "the tables are empty" '[]' \
		"$(ip -4 neighbour; ip -4 -n peer neighbour; json . ibatctl neighbours --json)"
}

# One full-sized packet, which must not be lost while the peer and its path are found.
assert_first_ping() { # WHAT NAMESPACE ADDRESS MTU
	assert_ok "$1 at MTU $4" inside "$2" ping -c 1 -W 100 -M 'do' -s $(($4 - 28)) "$3"
}

for source in Broadcast SA Auto; do
	forget_everything $source
	assert_first_ping "$source: Linux speaks first" peer 198.51.100.1 2044
	assert_first_ping "$source: Linux speaks first" peer 203.0.113.1 4092

	forget_everything $source
	assert_first_ping "$source: we speak first" '' 198.51.100.2 2044
	assert_first_ping "$source: we speak first" '' 203.0.113.2 4092
	assert_transfer "$source: TCP both ways at MTU 2044" '' peer 198.51.100.2
	assert_transfer "$source: TCP both ways at MTU 4092" peer '' 203.0.113.1
done
assert_eq "our MTUs are the groups'" "2044 4092" \
	"$(</sys/class/net/ibe0/mtu) $(</sys/class/net/ibe1/mtu)"

# Linux offers connected mode by a flag in its address. We answer at the QPN beside it, and offer none.
linux_address=$(inside peer cat /sys/class/net/ib1/address)
assert_match "Linux sets the flag" '^80:' "$linux_address"
qpn=${linux_address:3:8}
assert_json "we mask it" $((16#${qpn//:/})) '.[] | select(.ip == "198.51.100.2").qpn' \
	"$(ibatctl neighbours --json)"
assert_match "ours is clear" 'lladdr 00:' "$(ip -n peer neighbour show 198.51.100.1)"

echo 0 >/proc/sys/net/ipv6/conf/ibe0/disable_ipv6
inside peer sysctl -qw net.ipv6.conf.ib1.disable_ipv6=0
ip address add 2001:db8:1::1/64 dev ibe0 nodad
ip -n peer address add 2001:db8:1::2/64 dev ib1 nodad
wait_until "Linux reaches us by IPv6" inside peer ping -c 1 -W 2 2001:db8:1::1
assert_transfer "TCP over IPv6" '' peer '[2001:db8:1::2]'
daemon_stop
