#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl doctor on Linux's own IPoIB interfaces, whose faults all show there as a missing carrier.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

checks() {
	{ ibatctl doctor --json || true; } | jq -r 'map("\(.interface) \(.check)") | sort | join(", ")'
}

# The ports have 40 Gb/s.
cat >"$scratch/partitions.conf" <<'END'
Default=0x7fff, ipoib, mtu=5 : ALL=full;
Fast=0x0001, ipoib, mtu=5, rate=16 : ALL=full;
Bare=0x0002 : ALL=full;
Limited=0x0003, ipoib, mtu=5 : ALL=limited;
END
fabric_up -P "$scratch/partitions.conf"
ip link set ib0 up
ip address add 192.0.2.1/24 dev ib0
for pkey in 1 2 3 4; do
	ip link add link ib0 name ib0.800$pkey up type ipoib pkey 0x800$pkey
	ip address add "198.51.100.$pkey/32" dev ib0.800$pkey
done

serve
wait_until "each has its own cause, and ib0 has none" prints "ib0.8001 rate-mismatch, \
ib0.8002 no-group, ib0.8003 limited-member, ib0.8004 no-pkey, ib1 interface-down" checks
assert_json "a port that nobody has configured is only advice" advice \
	'.[] | select(.interface == "ib1").severity' "$(ibatctl doctor --json || true)"
assert_match "the slow port gets the line that admits it" \
	"40 Gb/s.* 100 Gb/s.*=0x0001, ipoib, mtu=5, rate=7" "$(ibatctl doctor || true)"

steps() { # HOST...
	{ ibatctl doctor --json "$@" || true; } | jq -r 'map(select(.host) | "\(.host) \(.check)") | join(", ")'
}

# Linux would go on trusting its entry for a host that has gone.
finds_a_dead_host() { # INTERFACE PEER-INTERFACE IPV4 IPV6
	wait_until "$1: a live host passes" prints "" steps "$3" "$4"
	assert_match "$1: --fresh asks it" "heard just now" "$(ibatctl resolve --fresh --explain "$3")"
	ip neighbour change "$3" dev "$1" nud permanent
	assert_eq "$1: a permanent entry is not tested" "$3 host-untested" "$(steps "$3")"
	ip neighbour change "$3" dev "$1" nud reachable
	ip -n peer address flush dev "$2"
	assert_match "$1: the entry's age is shown" "cached, heard .* s ago" "$(ibatctl resolve --explain "$3")"
	assert_eq "$1: a dead host fails" "$3 host-silent, $4 host-silent" "$(steps "$3" "$4")"
}

ip netns add peer
ip link set ib1 netns peer
ip -n peer address add 192.0.2.2/24 dev ib1
ip -n peer address add 2001:db8:1::2/64 dev ib1 nodad
ip -n peer link set ib1 up
ip address add 2001:db8:1::1/64 dev ib0 nodad
finds_a_dead_host ib0 ib1 192.0.2.2 2001:db8:1::2

rival_is_found() {
	ip -n peer neighbour replace 192.0.2.77 dev ib1 use
	[[ $(ibatctl doctor || true) == *"ib0: duplicate-address (error)"* ]]
}
ip -n peer address add 192.0.2.1/24 dev ib1
wait_until "another node that uses our address" rival_is_found

duplicates() {
	{ ibatctl doctor --duplicates --json || true; } |
		jq -r 'map(select(.check == "duplicate-address").ip) | sort | join(" ")'
}
ip address add 192.0.2.9/24 dev ib0
ip -n peer address add 192.0.2.9/24 dev ib1
ip -n peer address add 2001:db8:1::1/64 dev ib1 nodad
wait_until "--duplicates finds quiet rivals too" prints "192.0.2.1 192.0.2.9 2001:db8:1::1" duplicates

ip -n peer address flush dev ib1
ip address flush dev ib0
roce_up
ip link set veth1 netns peer
ip -n peer address add 192.0.2.2/24 dev veth1
ip -n peer address add 2001:db8::2/64 dev veth1 nodad
ip -n peer link set veth1 up
becomes veth0 up
finds_a_dead_host veth0 veth1 192.0.2.2 2001:db8::2
