#!/bin/bash
# SPDX-License-Identifier: MIT
# Lookups from an address on a bridge or a macvlan find the adapter beneath.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

lab_up

path() { # ARGUMENT...
	json '"\(.local_ip) \(.slid) \(.dlid)"' on h1 ibatctl resolve --json "$@"
}

refused() { # ARGUMENT...
	! path "$@"
}

lists() { # ADDRESS
	[[ $(adapter_of h1 ibe0 .addresses) == *\"$1/* ]]
}

on h1 ip link add link ibe0 name mv0 up type macvlan mode bridge
on h1 ip address add 198.51.100.1/24 dev mv0
on h2 ip address add 198.51.100.2/24 dev ibe0
wait_until "a macvlan's subnet" prints "198.51.100.1 11 12" path 198.51.100.2
wait_until "its address is the adapter's" lists 198.51.100.1
on h1 ip link delete mv0
wait_until "the answer goes with the macvlan" refused 198.51.100.2

bridge_up h1
wait_until "a bridge's" prints "192.0.2.1 11 12" path 192.0.2.2
wait_until "by IPv6" prints "2001:db8::1 11 12" path 2001:db8::2
assert_eq "with its address as the source" "192.0.2.1 11 12" "$(path --source 192.0.2.1 192.0.2.2)"
assert_eq "to itself" "192.0.2.1 11 11" "$(path 192.0.2.1)"
wait_until "the bridge has a link-local address" link_local h1 br0
wait_until "so has the peer" link_local h2 ibe0
wait_until "which is looked up on the bridge" prints "$(link_local h1 br0) 11 12" \
	path "$(link_local h2 ibe0)%br0"
on h1 ibatctl restart >/dev/null
assert_eq "after a handover" "192.0.2.1 11 12" "$(path 192.0.2.2)"
on h1 ip link set ibe0 nomaster
wait_until "the answer goes when the port leaves the bridge" refused 192.0.2.2
