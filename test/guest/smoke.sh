#!/bin/bash
# SPDX-License-Identifier: MIT
# The guest itself, with nothing of ours in it: if this fails, the other guest tests mean nothing.
# shellcheck source=test/support/guest.sh
source "$(dirname "$0")/../support/guest.sh"

fabric_up
assert_match "OpenSM answers a path query" 'dgid\.+fe80::200:0:0:21' \
	"$(saquery -C simib0 PR --sgid fe80::200:0:0:11 --dgid fe80::200:0:0:21 --pkey 0xffff)"

ip netns add peer
ip link set ib1 netns peer
ip address add 198.51.100.1/24 dev ib0
ip -n peer address add 198.51.100.2/24 dev ib1
ip link set ib0 up
ip -n peer link set ib1 up
wait_until "Linux's IPoIB carries a ping" ping -c 1 -W 1 198.51.100.2
assert_eq "its MTU is the group's" 2044 "$(</sys/class/net/ib0/mtu)"

roce_up
wait_until "Soft-RoCE is active" prints '4: ACTIVE' cat /sys/class/infiniband/rxe1/ports/1/state

require_ibacm
assert_match "ibacm can be run" usage "$(ibacm -h 2>&1)"
