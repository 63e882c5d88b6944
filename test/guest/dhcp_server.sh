#!/bin/bash
# SPDX-License-Identifier: MIT
# A stock server on our interface serves a stock client on Linux's ib0: systemd-networkd, since
# Debian's udhcpc and dhclient do not know IPoIB.
# shellcheck source=test/support/linux_peer.sh
source "$(dirname "$0")/../support/linux_peer.sh"

networkd=/lib/systemd/systemd-networkd
require dnsmasq $networkd

fabric_up
ip netns add linux
ip netns add ours
ip link set ib0 netns linux
ibatd_start '"NetNamespace"="ours"'
adapter_up ours ibe0
on ours ip address add 192.0.2.1/24 dev ibe0
dhcp_serve ours ibe0 192.0.2.100 192.0.2.199 --dhcp-option=option:T1,5

mkdir -p /run/systemd/network
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
cat >/run/systemd/network/ib0.network <<END
[Match]
Name=ib0
[Network]
DHCP=ipv4
END
# With a read-only /sys it does not wait for udev.
start_on linux sh -c "mount -o remount,bind,ro /sys && exec $networkd"

address() {
	on linux ip -j -4 address show ib0 | jq -er '.[0].addr_info[0].local'
}
wait_until "the client configures an address" address
lease=$(address)
assert_match "from the server's range" '^192\.0\.2\.1[0-9][0-9]$' "$lease"
assert_match "under its own RFC 4361 identifier" '^ff:' "$(leased_id "$lease")"
wait_until "which works" reaches linux 192.0.2.1
assert_ok "the server sees the MAC that the host knows it by" \
	grep "$(json '.[0].lladdr' on ours ip -j neighbour show "$lease") $lease" "$scratch/leases"

renewed() {
	(($(grep -c "DHCPACK(ibe0) $lease" "$scratch/dnsmasq.log") >= 3))
}
wait_until "the client renews, takes the reply, and renews again" renewed
assert_eq "and no message was dropped" '0 0' \
	"$(counter ours rx_untranslatable) $(counter ours tx_untranslatable)"
