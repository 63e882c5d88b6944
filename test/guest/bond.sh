#!/bin/bash
# SPDX-License-Identifier: MIT
# A bond of two verbs adapters fails over, in each fail_over_mac mode and with each monitor.
# shellcheck source=test/support/bond.sh
source "$(dirname "$0")/../support/bond.sh"

members_up
for mode in none active follow; do
	bond_make "fail_over_mac $mode $link_monitor"
	fails_over "$mode, by link" port_down port_up
	# The members have exchanged their MACs.
	[[ $mode != follow ]] || fails_over "and back" port_down port_up
	ip link delete bond0
	# A busy machine must not look like a silent link.
	bond_make "fail_over_mac $mode ${arp_monitor/200/1000}"
	fails_over "$mode, by ARP" stall resume
	ip link delete bond0
done
