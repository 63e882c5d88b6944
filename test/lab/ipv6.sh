#!/bin/bash
# SPDX-License-Identifier: MIT
# IPv6 between our own hosts: each neighbour discovery message, as Linux's stack sends it.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require socat tshark dnsmasq
lab_up --hosts h1,h2,h3
capture_start h2 nd

wait_until "a ping" reaches h1 2001:db8::2
assert_ok "a fragmented ping" on h1 ping -c 1 -W 10 -s 60000 2001:db8::2
assert_eq "the host sees its peer's MAC" "$(adapter_of h2 ibe0 .mac)" \
	"$(json '.[0].lladdr' on h1 ip -j neighbour show 2001:db8::2)"
assert_eq "a lookup of a peer that the host has not spoken to" '["fe80::2:0:0:31",13]' \
	"$(resolved h1 2001:db8::3 '[.dgid, .dlid]')"
wait_until "h1 has a link-local address" link_local h1 ibe0
wait_until "h2 has a link-local address" link_local h2 ibe0
router=$(link_local h2 ibe0)
assert_eq "a lookup by link-local address" fe80::2:0:0:21 "$(resolved h1 "$router%ibe0" .dgid)"

assert_tcp "TCP" h1 h2 '[2001:db8::2]' 1000000
assert_ge "large sends were segmented" 1 "$(counter h1 tx_large_frames)"
assert_ge "and coalesced again" 1 "$(counter h2 rx_coalesced)"

on h1 ip address add 2001:db8::2/64 dev ibe0
wait_until "a duplicate address is detected" \
	prints 2001:db8::2 json '.[].addr_info[].local // empty' on h1 ip -j address show dadfailed
on h1 ip address del 2001:db8::2/64 dev ibe0

# h2 becomes the router, and knows that h3 is the better way to 2001:db8:3::/64.
on h2 sysctl -qw net.ipv6.conf.all.forwarding=1
wait_until "h3 has a link-local address" link_local h3 ibe0
on h3 ip link set lo up
on h3 ip address add 2001:db8:3::1/128 dev lo
on h2 ip route add 2001:db8:3::/64 via "$(link_local h3 ibe0)" dev ibe0
dhcp_serve h2 ibe0 2001:db8:: ra-only --enable-ra
advertiser=$!
default_router() {
	json '.[0].gateway' on h1 ip -j -6 route show default
}
wait_until "a router advertisement gives h1 its default route" prints "$router" default_router

redirected() {
	reaches h1 2001:db8:3::1
	prints "$(link_local h3 ibe0)" json '.[0].gateway' on h1 ip -j route get 2001:db8:3::1
}
wait_until "a redirect sends h1 to h3" redirected

on h3 ip link set ibe0 down
on h3 ip link set ibe0 up
wait_until "a router solicitation reaches h2" grep -q RTR-SOLICIT "$scratch/dnsmasq.log"

capture_stop nd
assert_dissects nd icmpv6 tcp
assert_eq "all five messages crossed the link" '133 134 135 136 137' \
	"$(dissect nd 'icmpv6.type >= 133 && icmpv6.type <= 137' icmpv6.type | cut -d, -f1 | sort -u | xargs)"
assert_silent "every link address has IPoIB's length" \
	dissect nd 'icmpv6.opt.type <= 2 && !(icmpv6.opt.length == 3)' frame.number

# An advertisement without the router flag would make h1 drop the route.
end_job "$advertiser"
capture_start h1 restart
ibat-lab restart "$lab" h2
announced() {
	# h3, whose interface has just come up, may still be announcing itself.
	dissect restart "icmpv6.nd.na.target_address == $router && ipv6.dst == ff02::1" icmpv6.nd.na.flag.r
}
wait_until "a router that restarts announces itself as one" prints 1 announced
# h1's host gets this reply after the announcement.
wait_until "h1 reaches it again" reaches h1 2001:db8::2
assert_eq "and keeps its route" "$router" "$(default_router)"
