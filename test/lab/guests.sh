#!/bin/bash
# SPDX-License-Identifier: MIT
# Containers behind a bridge and on macvlans: unicast, multicast, DHCP and IPv6 autoconfiguration.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

require socat dnsmasq busybox tshark
lab_up --hosts h1,h2,h3
a=02:00:00:00:0a:50 b=02:00:00:00:0b:51 m=02:00:00:00:0c:60
bridge_up h1
container_bridged ca h1 $a 50
container_bridged cb h1 $b
container_macvlan cm h3 $m 60

for prefix in 192.0.2. 2001:db8::; do
	wait_until "a peer reaches the host on its bridge" reaches h2 "${prefix}1"
	wait_until "and a container that has not spoken" reaches h2 "${prefix}50"
	wait_until "a container on a macvlan reaches one on another host" reaches cm "${prefix}50"
done
assert_tcp "TCP from a container" ca h2 192.0.2.2 3000000
assert_tcp "TCP to it" h2 ca 192.0.2.50 3000000
assert_tcp "TCP over IPv6, from one container to another" ca cm '[2001:db8::60]' 3000000
assert_match "ibatctl lists the guest" "ibe0 +$a +192\.0\.2\.50 +arp .*2001:db8::50 +nd |\
2001:db8::50 +nd .*ibe0 +$a +192\.0\.2\.50 +arp " "$(on h1 ibatctl guests)"
assert_eq "but not the host" "" "$(holder_of h1 192.0.2.1)"
assert_eq "a lookup of a guest finds its host's port" fe80::2:0:0:11 "$(resolved h2 192.0.2.50 .dgid)"

capture_start h1 link
on h1 ip link set br0 address 02:00:00:00:00:01
on h2 ip neighbour flush dev ibe0
for address in 192.0.2.1 2001:db8::1; do
	wait_until "the bridge may have a MAC of its own" reaches h2 $address
done

assert_multicast h2 ibe0 ca eth0 239.1.2.3
wait_until "the group is left with its last listener" prints '' \
	group_of h1 ff12:401b:ffff::f01:203 'select(.join_state != 4).mlid'
assert_multicast ca eth0 cm eth0 ff05::1:3
assert_multicast h2 ibe0 h1 br0 239.1.2.4
on cm sysctl -qw net.ipv4.conf.eth0.force_igmp_version=2 net.ipv6.conf.eth0.force_mld_version=1
assert_multicast h2 ibe0 cm eth0 239.1.2.5
assert_multicast h2 ibe0 cm eth0 ff05::1:5

dhcp_serve h2 ibe0 192.0.2.100 192.0.2.199 --user=root --dhcp-range=2001:db8::,ra-only \
	--dhcp-host=$m,192.0.2.61 --dhcp-host="$(adapter_of h1 ibe0 .mac),192.0.2.11"
first=$(dhcp_lease ca eth0) second=$(dhcp_lease cb eth0)
assert_match "a guest gets a lease" '^192\.0\.2\.1[0-9][0-9]$' "$first"
assert_ne "another gets its own" "$first" "$second"
assert_eq "under an identifier made from its MAC" ff:69:62:61:74:00:03:00:01:$b "$(leased_id "$second")"
assert_eq "the lease is learned" $b "$(holder_of h1 "$second")"
assert_eq "a reservation may name a guest's MAC" 192.0.2.61 "$(dhcp_lease cm eth0)"
assert_eq "the host on its bridge keeps the port's" 192.0.2.11 "$(dhcp_lease h1 br0)"

on cb ip link set eth0 down
on cb ip link set eth0 up
wait_until "a guest configures itself from a router's advertisement" reaches h2 2001:db8::ff:fe00:b51

is_duplicate() { # CONTAINER ADDRESS: one try, since a lost solicitation lets the address pass
	on "$1" ip address flush dev eth0 to "$2"
	on "$1" ip address add "$2/64" dev eth0
	until [[ -z $(on "$1" ip address show dev eth0 to "$2" tentative -dadfailed) ]]; do
		sleep 0.1
	done
	[[ $(on "$1" ip address show dev eth0 to "$2") == *dadfailed* ]]
}
wait_until "duplicate detection finds a peer" is_duplicate cb 2001:db8::2
wait_until "a guest of another host" is_duplicate cb 2001:db8::60
wait_until "and a guest of the same" is_duplicate cb 2001:db8::50
wait_until "by ARP too" prints 1 \
	on cb sh -c 'busybox arping -q -D -c 1 -w 1 -I eth0 192.0.2.60; echo $?'

basenc --base16 -d -i <<<"FFFFFFFFFFFF 020000000A50 88B5 $(printf %092d 0)" |
	on ca socat -u - INTERFACE:eth0
wait_until "what is not IP is dropped and counted" counter_reaches h1 tx_guest_not_ip 1

capture_stop link
assert_dissects link arp icmpv6 dhcp
assert_silent "no question to a guest reached the link" \
	dissect link 'igmp.type == 0x11 || icmpv6.type == 130 || ipv6.addr == fe80::ffff:ffff:ffff:ffff' \
	frame.number

set_on h1 Guests 0
assert_eq "guests can be turned off" "No guests are known." "$(on h1 ibatctl guests)"
assert_unreachable "and are then cut off" ca 192.0.2.2
assert_ge "with a count" 1 "$(counter h1 tx_foreign_source)"
set_on h1 Guests 1
wait_until "and on again" reaches h2 2001:db8::50
