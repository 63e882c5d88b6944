#!/bin/bash
# SPDX-License-Identifier: MIT
# The manual's recipe for systemd-networkd.
# shellcheck source=test/support/bond.sh
source "$(dirname "$0")/../support/bond.sh"

networkd=/lib/systemd/systemd-networkd
if [[ ! -x $networkd ]] || ! id systemd-network &>/dev/null; then
	skip "systemd-networkd is not installed"
fi
members_up

# With a read-only /sys it does not wait for udev.
networkd_follows() { # HEADING
	rm -rf /etc/systemd/network
	mkdir -p /etc/systemd/network
	recipe "$1" | awk '/^# \// { file = $2 } { print >file }'
	unshare --mount sh -c "mount -o remount,bind,ro /sys && exec $networkd" 2>>/run/networkd.log &
}

as_after_a_reboot() {
	stop_serving
	ip link delete ibe0
	ip link delete ibe1
	ip -n peer neighbour flush dev ib0
	serve
}

networkd_follows 'Addresses that last'
as_after_a_reboot
wait_until "systemd-networkd gives a new interface its address" peer_reaches 192.0.2.1
wait_until "in both families" peer_reaches 2001:db8::1
stop_serving
assert_match "and keeps it while ibatd is stopped" 192.0.2.1 "$(ip address show ibe0)"
