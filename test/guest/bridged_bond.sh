#!/bin/bash
# SPDX-License-Identifier: MIT
# A bridge on a bond, across restarts.
# shellcheck source=test/support/bond.sh
source "$(dirname "$0")/../support/bond.sh"

members_up

# The bond announces no address but its own.
modprobe -a bridge veth
bond_make "$link_monitor"
sh -ec "$(recipe 'A bridge' | sed s/ibe0/bond0/)"
ip address add 2001:db8::1/64 dev br0 nodad
ip netns add box
ip link add port0 master br0 up mtu 2044 type veth peer name eth0 mtu 2044 netns box
ip -n box address add 192.0.2.50/24 dev eth0
ip -n box link set eth0 up
all_are_reached() { # WHAT
	local address
	for address in 192.0.2.1 2001:db8::1 192.0.2.50; do
		wait_until "$1: the peer reaches $address" peer_reaches $address
	done
}
all_are_reached "a bridge on the bond"
fails_over "under a bridge" port_down port_up
all_are_reached "after a failover"

active=$(active_member) standby=$((1 - $(active_member)))
assert_eq "the standby is shown as such" true "$(fields standby entry_of ibe$standby ports)"
doctor_finds() { # CHECK
	[[ $(ibatctl doctor --json 2>/dev/null || true) == *\"$1\"* ]] && echo yes || echo no
}
assert_eq "and the doctor does not miss its address" no "$(doctor_finds no-address)"
ibatctl restart >/dev/null
served_by "after a handover" "$active"
all_are_reached "after a handover"
assert_eq "the standby has announced nothing" 0 "$(counter ibe$standby announcements)"
macs=$(cat /sys/class/net/ibe{0,1}/address)
stop_serving
serve
wait_until "both members come back" members_are_ready
assert_eq "with the MAC that the bond gave them" "$macs" "$(cat /sys/class/net/ibe{0,1}/address)"
served_by "after a stop and start" "$(active_member)"
ip link delete br0
ip link delete bond0

ip link add bond0 type bond mode balance-rr
ip link set ibe0 down
ip link set ibe0 master bond0
wait_until "another mode is reported" prints yes doctor_finds bond-mode
ip link delete bond0
