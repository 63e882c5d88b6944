#!/bin/bash
# SPDX-License-Identifier: MIT
# The SA keeps one membership for a port, which Link=verbs and Linux's IPoIB must share.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

full=1 non_member=2
all_hosts=ff12:401b:ffff::1
child_broadcast=ff12:401b:8001::ffff:ffff

cat >"$scratch/partitions.conf" <<'END'
Default=0x7fff, ipoib : ALL=full;
Child=0x0001, ipoib :
	mgid=ff12:1405:8001::3333:0:1 # as a WinOFED host would create
	ALL=full;
END
fabric_up -P "$scratch/partitions.conf"

holds() { # BITS MGID...
	local mgid
	for mgid in "${@:2}"; do
		prints "$1" join_state "$mgid" || return
	done
}

# shares_with NAMESPACE INTERFACE MGID...: the interface is up, and our adapter is configured.
shares_with() {
	wait_until "$2 has joined" holds $full "${@:3}"
	daemon_start
	wait_until "we join beside $2" holds $((full | non_member)) "${@:3}"
	daemon_stop
	assert_ok "stopping ibatd leaves the memberships of $2" holds $full "${@:3}"

	daemon_start
	wait_until "we join again" holds $((full | non_member)) "${@:3}"
	inside "$1" ip link set "$2" down
	wait_until "taking $2 down leaves ours" holds $non_member "${@:3}"
	daemon_stop
	assert_ok "and we leave last" holds 0 "$3"
}

winofed_findings() {
	{ ibatctl doctor --json 2>/dev/null || true; } | grep -c winofed-peer || true
}

configure "Device=simib0 PartitionKey=8001"
daemon_start
assert_eq "alone on the port, WinOFED is no trouble" 0 "$(winofed_findings)"
assert_ok "alone in a partition, we are a full member" holds $full $child_broadcast
daemon_stop
assert_ok "and leave when we stop" holds 0 $child_broadcast

# Such a child has no pkey file. The other port's keep the groups in being, as a cluster would.
for parent in ib0 ib1; do
	ip link add link $parent name $parent.8001 type ipoib pkey 0x8001
	ip link set $parent up
	ip link set $parent.8001 up
done
shares_with '' ib0.8001 $child_broadcast

daemon_start
assert_eq "nor beside an interface that is down" 0 "$(winofed_findings)"
ip link set ib0.8001 up
wait_until "the doctor warns once it is up" prints 1 winofed_findings
assert_match "and names it and the group" 'ib0.8001 has the same port.*ff12:1405:8001::3333:0:1' \
	"$(ibatctl doctor || true)"
assert_ok "which we have not joined" holds 0 ff12:1405:8001::3333:0:1
ip link set ib0.8001 down
wait_until "until it is down again" prints 0 winofed_findings
daemon_stop

ip netns add container
ip link set ib0.8001 netns container
ip -n container link set ib0.8001 up
shares_with container ib0.8001 $child_broadcast

configure "Device=simib0"
shares_with '' ib0 $broadcast_mgid $all_hosts

# OpenSM drops the non-members when the last full member leaves. We must come back.
ip link set ib1 down
ip link set ib0 up
wait_until "ib0 has joined" holds $full $broadcast_mgid $all_hosts
daemon_start
wait_until "we join beside it" holds $((full | non_member)) $broadcast_mgid $all_hosts
assert_eq "this partition shows no sign of WinOFED" 0 "$(winofed_findings)"
ip link set ib0 down
wait_until "we outlast the last full member" holds $non_member $broadcast_mgid
wait_until "and create the group that it took along" holds $((full | non_member)) $all_hosts
daemon_stop
