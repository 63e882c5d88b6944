#!/bin/bash
# SPDX-License-Identifier: MIT
# Guests' addresses that move, networks behind a guest, and an ibatd that has forgotten its guests.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

require busybox
lab_up --hosts h1,h2,h3
a=02:00:00:00:0a:50 b=02:00:00:00:0b:51
bridge_up h1
bridge_up h3
container_bridged ca h1 $a 50
container_bridged cb h1 $b 51

announces() { # CONTAINER: as a guest does after a migration
	on "$1" sysctl -qw net.ipv6.conf.eth0.ndisc_notify=1 net.ipv4.conf.eth0.arp_notify=1
	on "$1" ip link set eth0 address "$(json '.[0].address' on "$1" ip -j link show eth0)"
}

has_moved() { # CONTAINER HOST MAC: .50 is there, in both families, and h2 knows
	local address
	announces "$1"
	for address in 192.0.2.50 2001:db8::50; do
		prints "$3" holder_of "$2" $address && reaches h2 $address &&
			prints "$(adapter_of "$2" ibe0 .mac)" json '.[0].lladdr' on h2 ip -j neighbour show $address ||
			return
	done
}

# From here on h2 never asks again, so only an announcement can tell it of a move.
on h2 sysctl -qw net.ipv{4,6}.neigh.ibe0.{base_reachable_time_ms=3600000,delay_first_probe_time=3600}
wait_until "a guest is reached" has_moved ca h1 $a
on ca ip address flush dev eth0 scope global
container_number cb 50
wait_until "its address moves to another guest" has_moved cb h1 $b

on h1 ip link set cb netns "$(on h3 ibatctl reg get NetNamespace)"
on h3 ip link set cb master br0 up
wait_until "which moves to another host" has_moved cb h3 $b
wait_until "and is forgotten by the first" prints '' holder_of h1 192.0.2.50
wait_until "whose own traffic follows" reaches h1 192.0.2.50

on cb ip address flush dev eth0 scope global
container_number ca 50
wait_until "the address moves back" has_moved ca h1 $a
container_make inner h1
on h1 ip link add eth1 netns "${container_pid[ca]}" type veth peer name eth0 netns "${container_pid[inner]}"
on ca sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
on ca ip -batch - <<END
address add 198.51.100.1/24 dev eth1
address add 2001:db8:1::1/64 dev eth1 nodad
link set eth1 up
END
on inner ip -batch - <<END
link set eth0 up
address add 198.51.100.2/24 dev eth0
address add 198.51.100.3/24 dev eth0
address add 2001:db8:1::3/64 dev eth0 nodad
route add default via 198.51.100.1
route add ::/0 via 2001:db8:1::1
END
on h2 ip route add 198.51.100.0/24 via 192.0.2.50
on h2 ip route add 2001:db8:1::/64 via 2001:db8::50
wait_until "an address behind a guest is answered" reaches inner 192.0.2.2
assert_json "having been learned from its packets" packet \
	'.[] | select(.ip == "198.51.100.2").learned_from' "$(on h1 ibatctl guests --json)"
assert_unreachable "one that has sent nothing is not found" h2 198.51.100.3
on h1 sh -ec "$(recipe 'A guest that routes')" >/dev/null
wait_until "until GuestRoutes names its network" reaches h2 198.51.100.3
wait_until "in either family" reaches h2 2001:db8:1::3
assert_fails "a route needs a gateway" 'such as 10.1.0.0/16 via' set_on h1 GuestRoutes 198.51.100.0/24
set_on h1 GuestRoutes '0.0.0.0/0 via 192.0.2.50'
wait_until "a default route serves too" reaches h2 198.51.100.3
assert_tcp "and leaves the host its own address" h2 h1 192.0.2.1 1000
set_on h1 GuestRoutes ''

on h1 ibatctl restart >/dev/null
assert_eq "ibatctl restart keeps what no question could bring back" $a "$(holder_of h1 198.51.100.2)"
for address in 192.0.2.50 2001:db8::50; do
	wait_until "guests stay reachable" reaches h2 $address
done
wait_until "as does what is behind them" reaches h2 198.51.100.2

# Nothing but its groups would let a solicitation through to a guest that says nothing.
container_number cb 51
on cb ip address add 2001:db8::52/64 dev eth0 nodad
wait_until "a guest has peers" reaches cb 192.0.2.2
on h3 ip address flush dev br0 scope global
on cb ip neighbour change 192.0.2.2 dev eth0 nud permanent
ibat-lab restart "$lab" h3
on h3 ip address flush dev ibe0
wait_until "after a restart it still reaches the peer that it remembers" reaches cb 192.0.2.2
wait_until "and an address that it has never used is found" reaches h2 2001:db8::52
