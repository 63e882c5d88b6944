# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# In the guest: ibe0 and ibe1 on simib1 and simib2. The subnet manager's port, which must not
# fail, has Linux's ib0 at 192.0.2.2 in "peer".

# shellcheck source=test/support/kernel.sh
source "$(dirname "${BASH_SOURCE[0]}")/kernel.sh"

require ibportstate
# shellcheck disable=SC2034 # for the tests
link_monitor='miimon 100' arp_monitor='arp_interval 200 arp_ip_target 192.0.2.2 arp_validate all'

devices=(simib1 simib2)

members_up() {
	local n
	modprobe bonding max_bonds=0
	simib_load ports=3
	fabric_up --sweep 0
	ip netns add peer
	ip link set ib0 netns peer
	ip -n peer -batch - <<-END
		address add 192.0.2.2/24 dev ib0
		address add 2001:db8::2/64 dev ib0 nodad
		link set ib0 up
	END
	# Only an announcement can tell the peer of a move.
	ip netns exec peer sysctl -qw \
		net.ipv{4,6}.neigh.ib0.{base_reachable_time_ms=3600000,delay_first_probe_time=3600}
	serve
	for n in 0 1; do
		ibatctl reg set Link verbs --adapter $n 2>/dev/null
		ibatctl reg set Device "${devices[n]}" --adapter $n
		becomes ibe$n up
	done
}

has_carrier() { # INTERFACE
	grep -qx 1 "/sys/class/net/$1/carrier"
}

bond_make() { # BOND-OPTIONS: in place of the recipe's monitor
	sh -ec "$(recipe 'A bond' | sed "s/$link_monitor/$1/")"
}

active_member() { # its number
	local name
	name=$(</sys/class/net/bond0/bonding/active_slave)
	echo "${name#ibe}"
}

members_are_ready() {
	prints $'up\nup' cat /sys/class/net/ibe{0,1}/bonding_slave/mii_status
}

peer_reaches() { # ADDRESS
	ip netns exec peer ping -c 1 -W 1 "$1"
}

# The port stays down until the subnet manager's next sweep.
port_down() { # NUMBER
	ibportstate -C "${devices[$1]}" -D 0 1 down >/dev/null
}

port_up() { # NUMBER
	# shellcheck disable=SC2154 # guest.sh's
	kill -HUP "$opensm_pid"
	wait_until "ibe$1 has its carrier again" has_carrier "ibe$1"
}

stall() { # NUMBER
	stall_sends "${devices[$1]}"
}

resume() { # NUMBER
	resume_sends "${devices[$1]}"
}

served_by() { # WHAT NUMBER
	wait_until "$1: ibe$2 is active" prints "$2" active_member
	wait_until "the peer reaches the bond" peer_reaches 192.0.2.1
	wait_until "lookups come from its port" prints "$(lid_of "${devices[$2]}")" resolve slid 192.0.2.2
}

fails_over() { # WHAT FAULT REPAIR
	local from
	wait_until "$1: both members are ready" members_are_ready
	wait_until "the peer reaches the bond" peer_reaches 192.0.2.1
	while from=$(active_member) && [[ ! $from ]]; do sleep 0.1; done
	$2 "$from"
	served_by "$1" $((1 - from))
	$3 "$from"
}
