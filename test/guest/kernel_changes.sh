#!/bin/bash
# SPDX-License-Identifier: MIT
# Interfaces and devices come, go, and are renamed or excluded while ibatd runs.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

reaches_peer() {
	wait_until "$1" prints "fe80::200:0:0:21 $(($(</sys/class/infiniband/simib1/ports/1/lid)))" \
		resolve 'dgid dlid' 198.51.100.2
}

serve
fabric_up
becomes ib1 interface-down
ip netns add peer
ip link set ib1 netns peer
becomes ib1 -
ip -n peer address add 198.51.100.2/24 dev ib1
ip -n peer link set ib1 up
ip address add 198.51.100.1/24 dev ib0
ip link set ib0 up
reaches_peer "an interface that came after the start resolves"

ip link set ib0 down
becomes ib0 interface-down
ip link set ib0 name fabric0
ip link set fabric0 up
becomes ib0 -
reaches_peer "a renamed one resolves"

ip link add link fabric0 name child type ipoib pkey 0x8005
becomes child no-pkey
ip link del child
becomes child -

ibatctl reg set Enabled 0 --adapter fabric0
assert_fails "an excluded one does not" "adapter" ibatctl resolve 198.51.100.2
ibatctl reg set Enabled 1 --adapter fabric0
reaches_peer "until it is let in again"

ip link add eth7 type dummy
ip address add 192.0.2.1/24 dev eth7
ip link set eth7 up
modprobe -a crc32_generic rdma_rxe
becomes eth7 -
rdma link add rxe7 type rxe netdev eth7
becomes eth7 up
assert_eq "a RoCE device that came alone resolves" rxe7 "$(resolve device 192.0.2.2)"
ibatctl reg set Discover 0
becomes eth7 -
ibatctl reg delete Discover
becomes eth7 up
assert_ok "we do not hold up the removal of a device" timeout "$wait_limit" rdma link del rxe7
becomes eth7 -
reaches_peer "the other adapter is none the worse"

# Each bond has two members on two devices.
ip link set fabric0 down
ip -n peer link set ib1 netns $$
ip link add eth8 type dummy
rdma link add rxe7 type rxe netdev eth7
rdma link add rxe8 type rxe netdev eth8
ip -batch - <<'END'
link set eth7 down
address flush dev eth7
link add ethbond type bond mode active-backup
link set eth7 master ethbond
link set eth8 master ethbond
address add 192.0.2.1/24 dev ethbond
link set ethbond up
link add ibbond type bond mode active-backup
link set ib1 master ibbond
link set fabric0 master ibbond
address add 203.0.113.1/24 dev ibbond
link set ibbond up
END
wait_until "a RoCE bond is on its active member's port" prints rxe7 resolve device 192.0.2.1
wait_until "so is an IPoIB bond" prints simib1 resolve device 203.0.113.1
becomes eth8 -
ip link set ethbond type bond active_slave eth8
ip link set ibbond type bond active_slave fabric0
wait_until "the first follows a failover" prints rxe8 resolve device 192.0.2.1
wait_until "and the second" prints simib0 resolve device 203.0.113.1
stop_serving
