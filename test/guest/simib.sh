#!/bin/bash
# SPDX-License-Identifier: MIT
# simib is as strict as docs/lab.md says. Only libibverbs, OpenSM, its tools and Linux take part.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

vf=simib3 vf_gid=fe80::200:0:0:22
simib_load ports=3 virtual_functions=1 switch_mtu=2048
fabric_up --lmc 2
lid0=$(lid_of simib0) lid1=$(lid_of simib1) lid2=$(lid_of simib2)
arrives="success, received from LID $lid0 at path bits 0"
lost='success, lost'

check() { # WHAT EXPECTED UD_CHECK-ARGUMENT...
	assert_eq "$1" "$2" "$(ud_check "${@:3}" 2>&1)"
}

# The switch. With no -C, libibumad takes any device, and a virtual function cannot send SMPs.
assert_eq "OpenSM manages three adapters on a switch" 3 \
	"$(ibnetdiscover -C simib0 | grep -c '^\[1\].*"simib switch"')"
check "the third is reached" "$arrives" send simib0 simib2
check "a LID of nobody's is not" "$lost" send simib0 simib2 -d 999
check "path bits choose among a port's LIDs" "success, received from LID $((lid0 + 1)) at path bits 3" \
	send simib0 simib2 -p 1 -d $((lid2 + 3))

# Queues
check "the active MTU fits" "$arrives" send simib0 simib1 -s 2048
check "one byte more does not" 'local length error, lost' send simib0 simib1 -s 2049
check "a send keeps its slot until a poll" 'Cannot allocate memory, after a poll Success' \
	fill simib0 simib1
check "an overrun raises its events" 'CQ error, local work queue catastrophic error' \
	overrun simib0 simib1
assert_eq "and is counted" 1 "$(completion_queue_overruns simib1)"
fail_sends simib0 1
check "a failed send halts the queue until RTS" \
	'local QP operation error, Work Request Flushed Error, success' error simib0 simib1
send_delay simib2 2000000
check "a send is executed after the post" '0 completions at once, sent what was written after the post' \
	late simib2 simib1
send_delay simib2 50

# Multicast. Linux's interfaces join and leave for their ports.
group=(-g "$broadcast_mgid" -d 0xc000)
check "a QP in RESET cannot attach" 'Invalid argument' attach-in-reset simib0 simib1 "${group[@]}"
for n in 0 1 2 3; do
	ip netns add host$n
	ip link set ib$n netns host$n
	ip -n host$n address add 198.51.100.1$n/24 dev ib$n
done
ip -n host0 link set ib0 up
ip -n host1 link set ib1 up
multicast_to() { ud_check send simib0 "$1" "${group[@]}"; }
wait_until "multicast reaches a member" prints "$arrives with a GRH" multicast_to simib1
assert_eq "but not a port that only attached" "$lost" "$(multicast_to simib2)"
ip -n host2 link set ib2 up
wait_until "until it joins" prints "$arrives with a GRH" multicast_to simib2
ip -n host2 link set ib2 down
wait_until "and no longer once it has left" prints "$lost" multicast_to simib2

# A virtual function
assert_eq "a virtual function has its port's LID" "$lid1" "$(lid_of $vf)"
check "it receives with a GRH" "$arrives with a GRH" send simib0 $vf -g $vf_gid
check "and not without" "$lost" send simib0 $vf
check "its port does not take what is sent to its GID" "$lost" send simib0 simib1 -g $vf_gid
assert_fails "it sends only with a GRH" 'address handle: Invalid argument' ud_check send $vf simib0
ip -n host3 link set ib3 up
wait_until "Linux's IPoIB works on it" inside host0 ping -c 1 -W 1 198.51.100.13
assert_match "address handles are recorded" \
	"dlid=$lid1 sl=0 rate_mbps=40000 path_bits=0 sends=[1-9][0-9]* dgid=$vf_gid hop_limit=2" \
	"$(address_handles simib0 kernel)"
sa_sets_hop_limit off
assert_match "OpenSM by itself asks for no GRH" 'hop_flow_raw\.+0x0' \
	"$(saquery -C simib0 PR --sgid $our_gid --dgid $vf_gid | grep -m 1 hop_flow_raw)"

# The SA
assert_match "Get(MCMemberRecord) is answered" "MLID $((0xc000))" "$(sa_get_group simib2 $broadcast_mgid)"
mlx4_proxy simib2 on
assert_fails "but not through mlx4's proxy" 'timed out' sa_get_group simib2 $broadcast_mgid
assert_match "which passes GetTable" 'mlid\.+0xc000' "$(saquery -C simib2 MCMR --mgid $broadcast_mgid)"
ip -n host2 link set ib2 up
wait_until "and Set" prints "$arrives with a GRH" multicast_to simib2
ip -n host2 link set ib2 down
wait_until "and Delete" prints "$lost" multicast_to simib2

sa_delay 1500
before=$(sa_requests_from simib2)
assert_fails "a slow SA misses a short timeout" 'timed out' saquery -C simib2 -t 200 NR "$lid1"
assert_match "and meets a long one" 'simib1' "$(saquery -C simib2 -t 60000 NR "$lid1")"
assert_eq "requests are counted" $((before + 2)) "$(sa_requests_from simib2)"

assert_eq "OpenSM has found no fault with the switch or the adapters" '' \
	"$(grep ERR $opensm_log || true)"
