#!/bin/bash
# SPDX-License-Identifier: MIT
# Memberships follow the host, as OpenSM sees them.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require socat tshark
lab_up --set MCLeaveRescan=2

join_state() { # MGID HOST: its JoinState, as the SA has it
	umad_on h5 saquery --smkey 1 MCMR --mgid "$1" --gid "fe80::2:0:0:${2#h}1" |
		awk -F'[.]+' '/JoinState/ { print $2 }'
}

# A packet that is sent just as the join completes can overtake those that waited.
heard_all() { # GROUP
	sort "$scratch/heard.h2.${1//:/_}" | cmp "$scratch/first"
}

wait_until "h1 is in 224.0.0.1" prints 0x1 join_state ff12:401b:ffff::1 h1
wait_until "h1 is in ff02::1" prints 0x1 join_state ff12:601b:ffff::1 h1
capture_start h1 sender
capture_start h2 receiver

for pair in 239.129.2.3=ff12:401b:ffff::f81:203 ff05::1:2:3=ff12:601b:ffff::1:2:3; do
	group=${pair%=*} mgid=${pair#*=}
	listen_to h2 ibe0 "$group"
	listener=$!
	wait_until "the listener to $group is a full member" prints 0x1 join_state "$mgid" h2
	wait_until "ibatctl lists it, with the broadcast group's values" \
		prints '[2843,2048,10]' group_of h2 "$mgid" '[.qkey, .mtu, .rate_gbps]'

	set_on h1 MCLeaveRescan 260
	seq -w 1000001 1000020 >"$scratch/first"
	send_to h1 ibe0 "$group" <"$scratch/first"
	wait_until "the first packets wait for the join" heard_all "$group"
	assert_eq "the sender is a send-only member" 0x8 "$(join_state "$mgid" h1)"
	set_on h1 MCLeaveRescan 1
	wait_until "an idle sender leaves" prints '' join_state "$mgid" h1
	wait_until "and joins again to send" hears h2 h1 ibe0 "$group"

	end_job "$listener"
	wait_until "the listener leaves with its socket" prints '' join_state "$mgid" h2
done

capture_stop sender
capture_stop receiver
assert_dissects sender udp
assert_dissects receiver udp
joins='infiniband.mad.method == 2 && infiniband.mcmemberrecord.mgid == ff12:401b:ffff::f81:203'
assert_eq "a send-only join's components" 0x0000000000010083 \
	"$(dissect sender "$joins" infiniband.sa.componentmask)"
assert_eq "a group that it created has the broadcast group's lifetime" 0x12 \
	"$(dissect receiver "${joins/== 2/== 0x81}" infiniband.mcmemberrecord.packetlifetime)"
assert_eq "a receiver's components" 0x00000000000173f7 \
	"$(dissect receiver "$joins" infiniband.sa.componentmask)"

# Nobody listens here, as nobody does to IGMP reports on most subnets.
set_on h1 MCLeaveRescan 260
capture_start h1 absent
dropped=$(counter h1 tx_no_group) started=$SECONDS
lines=$(wc -l <"$lab/h1/ibatd.log")
for _ in {1..10}; do
	seq -w 1000001 1000100 | send_to h1 ibe0 239.9.9.9
done
wait_until "packets for an absent group are counted" counter_reaches h1 tx_no_group $((dropped + 500))
capture_stop absent
assert_le "1,000 of them cost a few queries" $((6 + SECONDS - started)) \
	"$(dissect absent 'infiniband.mad.method == 0x12 &&
		infiniband.mcmemberrecord.mgid == ff12:401b:ffff::f09:909' frame.number | wc -l)"
assert_eq "and nothing in the log" "$lines" "$(wc -l <"$lab/h1/ibatd.log")"
assert_eq "nor in OpenSM's" "" "$(grep 'ERR 1B1[01]' "$lab/opensm.log" || true)"
assert_multicast h1 ibe0 h2 ibe0 239.9.9.9

ibat-lab stop "$lab" h1
for mgid in ff12:401b:ffff::{ffff:ffff,1,f09:909} ff12:601b:ffff::{1,1:ff00:1}; do
	wait_until "a clean stop leaves $mgid" prints '' join_state "$mgid" h1
done
assert_eq "and nobody else's membership" 0x1 "$(join_state ff12:401b:ffff::1 h2)"
