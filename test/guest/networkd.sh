#!/bin/bash
# SPDX-License-Identifier: MIT
# The manual's recipes for systemd-networkd, with udev, which shows it each new interface.
# shellcheck source=test/support/bond.sh
source "$(dirname "$0")/../support/bond.sh"

networkd=/lib/systemd/systemd-networkd
if [[ ! -x $networkd ]] || ! id systemd-network &>/dev/null; then
	skip "systemd-networkd is not installed"
fi
# shellcheck source=tools/lab/cache.sh
source "$source_dir/tools/lab/cache.sh"
udev=$(cached udev) || skip "udev is not unpacked"

# The root is the guest's own copy.
udev_up() {
	mkdir -p /etc/udev/rules.d /run/systemd/network /run/systemd/netif/links
	chown -R systemd-network /run/systemd/netif
	cp "$udev"/lib/udev/rules.d/80-net-setup-link.rules /etc/udev/rules.d
	cp "$udev"/lib/systemd/network/99-default.link "$source_dir/system/70-ibat.link" \
		/run/systemd/network
	(exec -a systemd-udevd "$udev/bin/udevadm") 2>>/run/udevd.log &
	wait_until "udev runs" "$udev/bin/udevadm" control --ping
}

networkd_follows() { # HEADING
	rm -rf /etc/systemd/network
	mkdir -p /etc/systemd/network
	recipe "$1" | awk '/^# \// { file = $2 } { print >file }'
	$networkd 2>/run/networkd.log &
	networkd_pid=$!
	wait_until "systemd-networkd runs" grep -q 'Enumeration completed' /run/networkd.log
}

as_after_a_reboot() {
	stop_serving
	ip link delete ibe0
	ip link delete ibe1
	ip -n peer neighbour flush dev ib0
	serve
}

members_up
udev_up

networkd_follows 'Addresses that last'
as_after_a_reboot
wait_until "systemd-networkd gives a new interface its address" peer_reaches 192.0.2.1
wait_until "in both families" peer_reaches 2001:db8::1
assert_match "udev follows our link file" 70-ibat.link "$("$udev/bin/udevadm" info /sys/class/net/ibe0)"
stop_serving
assert_match "and keeps it while ibatd is stopped" 192.0.2.1 "$(ip address show ibe0)"

kill "$networkd_pid"
wait "$networkd_pid"
serve
ibatctl reg set AutoUp 0
networkd_follows 'A bond that lasts'
as_after_a_reboot
wait_until "systemd-networkd makes a bond of new interfaces" members_are_ready
fails_over "its port goes down" port_down port_up
