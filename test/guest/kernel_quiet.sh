#!/bin/bash
# SPDX-License-Identifier: MIT
# By default, lookups put nothing on the fabric from our own queue pair, and only SA requests from
# ibatd. The adapter and the kernel's trace of umad are the witnesses. At the end, a peer keeps its
# MAC when the subnet's prefix changes.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

tracing=/sys/kernel/debug/tracing

# An address handle counts its sends, and the queue pair keeps its only one.
datagrams_sent() {
	local handles
	handles=$(address_handles simib0)
	[[ $handles =~ ^dlid=[^$'\n']*\ sends=([0-9]+)[^$'\n']*$ ]] ||
		fail "not one address handle: $handles"
	echo "${BASH_REMATCH[1]}"
}

# traced COMMAND...: becomes COMMAND, with the management datagrams of all its threads traced.
traced() {
	echo $BASHPID >$tracing/set_event_pid
	echo 1 >$tracing/options/event-fork
	echo 1 >$tracing/events/ib_umad/ib_umad_write/enable
	exec "$@"
}

# Each kind once: queue pair, class, method and attribute.
management_datagrams() {
	sed -nE 's/.* (QP[0-9]+) .* class (\w+) .* method (\w+) .* attr_id (\w+) .*/\1 \2 \3 \4/p' \
		$tracing/trace | sort -u
}

fabric_up --sweep 0
ip netns add peer
ip -batch - <<'END'
link set ib1 netns peer
address add 198.51.100.1/24 dev ib0
address add 2001:db8::1/64 dev ib0 nodad
link set ib0 up
END
{
	for number in 2 3 4; do
		echo "address add 198.51.100.$number/24 dev ib1"
		echo "address add 2001:db8::$number/64 dev ib1 nodad"
	done
	echo link set ib1 up
} | ip -n peer -batch -
wait_until "the peer has joined" prints 1 ip netns exec peer cat /sys/class/net/ib1/carrier
wait_until "and is reachable" ping -c 1 -W 1 2001:db8::4

serve traced
becomes ib0 up
for family in 198.51.100. 2001:db8::; do
	assert_eq "${family}2 from the group" "broadcast $(lid_of simib1)" \
		"$(resolve 'source dlid' ${family}2)"
	assert_eq "${family}3 from the SA" "sa $(lid_of simib1)" \
		"$(resolve 'source dlid' ${family}3 --from sa)"
	assert_fails "${family}99 is dead" "did not answer" ibatctl resolve ${family}99
done
assert_eq "our queue pair has sent nothing" 0 "$(datagrams_sent)"
assert_eq "ibatd has sent only the SA's Get(PathRecord) and GetTable(MCMemberRecord)" \
	$'QP1 0x3 0x1 0x0035\nQP1 0x3 0x12 0x0038' "$(management_datagrams)"

ibatctl reg set ArpProbes 1
mac=$(resolve mac 198.51.100.4)
assert_ge "the adapter does show a probe" 1 "$(datagrams_sent)"
ibatctl reg delete ArpProbes

sm_stop
echo subnet_prefix 0xfec0000000000007 >/run/opensm.conf
sm_start --sweep 0 -F /run/opensm.conf
assert_eq "the SA serves a neighbour entry that has the old prefix" \
	"fec0::7:200:0:0:21 $(lid_of simib1)" "$(resolve 'dgid dlid' 198.51.100.4 --from sa)"
ip neighbour flush all
wait_until "the peer has the new prefix" \
	prints 'fec0::7:200:0:0:11 fec0::7:200:0:0:21' resolve 'sgid dgid' 198.51.100.4
assert_eq "and its old MAC" "$mac" "$(resolve mac 198.51.100.4)"
assert_eq "which leads to rdma_cm's path" "$(fields 'sgid dgid slid dlid' cm_route 198.51.100.4)" \
	"$(fields 'sgid dgid slid dlid' ibatctl mac-to-path --json "$mac")"
stop_serving
