#!/bin/bash
# SPDX-License-Identifier: MIT
# A restart, as the peers and the host's own neighbour table see it.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require tshark
lab_up --hosts h1,h2,h3

lladdr() { # HOST ADDRESS
	json '.[0].lladdr' on "$1" ip -j neighbour show "$2"
}

wait_until "h1 reaches h2" reaches h1 192.0.2.2
mac=$(lladdr h1 192.0.2.2) qpn=$(adapter_of h2 ibe0 .qpn)

# Permanent entries keep the hosts from asking again, so the provider must find the peers itself.
# 192.0.2.3 is h2's gateway, which its packets do not name.
on h1 ip neighbour replace 192.0.2.2 lladdr "$mac" dev ibe0 nud permanent
on h2 ip neighbour replace 2001:db8::1 lladdr "$(adapter_of h1 ibe0 .mac)" dev ibe0 nud permanent
on h2 ip neighbour replace 192.0.2.3 lladdr "$(adapter_of h3 ibe0 .mac)" dev ibe0 nud permanent
on h3 ip link set lo up
on h3 ip address add 198.51.100.3/32 dev lo
on h2 ip route add 198.51.100.3 via 192.0.2.3

capture_start h3 overheard
ibat-lab restart "$lab" h2
assert_ne "h2 has a new QPN" "$qpn" "$(adapter_of h2 ibe0 .qpn)"
assert_eq "and its old MAC" "$mac" "$(adapter_of h2 ibe0 .mac)"
wait_until "h1 hears of the QPN without asking, under the same MAC" \
	prints "[\"$mac\",$(adapter_of h2 ibe0 .qpn)]" \
	json '.[] | select(.ip == "192.0.2.2") | [.mac, .qpn]' on h1 ibatctl neighbours --json

assert_ok "h1's route has followed" on h1 ping -c 1 -W 10 192.0.2.2
assert_eq "h2's host has kept its neighbours" "$(adapter_of h3 ibe0 .mac)" "$(lladdr h2 192.0.2.3)"

# Repeated only if h2 happens to overhear the peer before it needs it.
first_packet_waits() { # ADDRESS
	ibat-lab restart "$lab" h2
	on h2 ping -c 1 -W 10 "$1" || fail "the first packet for $1 was lost"
	counter_reaches h2 unknown_mac_frames 1
}
wait_until "the first packet for a forgotten gateway arrives" first_packet_waits 198.51.100.3
wait_until "so does the first for a forgotten IPv6 peer" first_packet_waits 2001:db8::1

announced() {
	# The other hosts may still be repeating the announcements of their start.
	dissect overheard '(arp.isgratuitous && arp.src.proto_ipv4 == 192.0.2.2) ||
		(icmpv6.type == 136 && ipv6.src == 2001:db8::2)' \
		arp.src.proto_ipv4 icmpv6.nd.na.target_address | xargs
}
wait_until "both families' addresses were announced" prints '2001:db8::2 192.0.2.2' announced

# As a load balancer keeps its service addresses. Only a kernel IPoIB interface's are not spoken for.
on h2 ip link add holder type veth
on h2 ip address add 192.0.2.77/32 dev holder
on h2 ip link set holder up
wait_until "we answer for another interface's address" reaches h1 192.0.2.77

# Nobody has 192.0.2.78, so nothing else asks for it.
on h2 ping -c 1 -W 1 -I 192.0.2.77 192.0.2.78 >/dev/null || true
wait_until "and ask in its name" \
	has_captured overheard 'arp.src.proto_ipv4 == 192.0.2.77 && arp.dst.proto_ipv4 == 192.0.2.78'
capture_stop overheard
