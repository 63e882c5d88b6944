#!/bin/bash
# SPDX-License-Identifier: MIT
# Stock DHCP programs on our interfaces: dnsmasq serves udhcpc.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require dnsmasq busybox tshark
lab_up --hosts h1,h2,h3,h4
for host in h1 h2 h4; do
	on $host ip -4 address flush dev ibe0
done
capture_start h3 dhcp
dhcp_serve h3 ibe0 192.0.2.100 192.0.2.199 --user=root \
	--dhcp-host="$(adapter_of h4 ibe0 .mac),192.0.2.50"

first=$(dhcp_lease h1 ibe0)
second=$(dhcp_lease h2 ibe0)
assert_match "a client gets a lease" '^192\.0\.2\.1[0-9][0-9]$' "$first"
assert_ne "another gets a different one" "$first" "$second"
assert_eq "the first keeps its own" "$first" "$(dhcp_lease h1 ibe0)"
id=ff:00:00:00:00:00:02:00:00:02:c9:00:00:02:00:00:00:00:00:11
assert_eq "the identifier is Windows' and FlexBoot's" $id "$(leased_id "$first")"
assert_ok "the log shows it" grep "DHCP client identifier $id" "$lab/h1/ibatd.log"
assert_ok "the server sees the client's MAC" \
	grep "$(adapter_of h1 ibe0 .mac) $first" "$scratch/leases"

assert_eq "a reservation by MAC" 192.0.2.50 "$(dhcp_lease h4 ibe0)"
# As after a reboot, its request is the first that the server hears from the new queue pair.
on h4 sysctl -qw net.ipv6.conf.ibe0.disable_ipv6=1
ibat-lab restart "$lab" h4
assert_eq "holds when the client restarts" 192.0.2.50 "$(dhcp_lease h4 ibe0)"
assert_ok "which the server knows by the same MAC" \
	grep "$(adapter_of h4 ibe0 .mac) 192.0.2.50" "$scratch/leases"

set_on h1 DhcpClientId Guid
assert_eq "DhcpClientId=Guid" 20:00:02:00:00:00:00:00:11 "$(leased_id "$(dhcp_lease h1 ibe0)")"
set_on h1 DhcpClientId Host
assert_eq "DhcpClientId=Host" 00:68:6f:73:74 \
	"$(leased_id "$(dhcp_lease h1 ibe0 -x 0x3d:00686f7374)")"

# A renewal is unicast both ways.
on h2 ip address add "$second/24" dev ibe0
start_on h2 busybox udhcpc -i ibe0 -f -s /bin/true 2>"$scratch/udhcpc.log"
client=$!
wait_until "the client holds its lease" prints 1 grep -c 'lease of' "$scratch/udhcpc.log"
kill -USR1 "$client"
wait_until "and renews it" prints 2 grep -c "lease of $second" "$scratch/udhcpc.log"

capture_stop dhcp
assert_dissects dhcp dhcp
# A reply that finds the client between two sockets comes back quoted in ICMP, as the host saw it.
sent='dhcp && !icmp'
assert_eq "on the link every message is as in RFC 4390" '0x20 0' \
	"$(dissect dhcp "$sent" dhcp.hw.type dhcp.hw.len | sed 's/,[^ ]*//' | sort -u)"
assert_silent "with no hardware address" \
	dissect dhcp "$sent && dhcp[28:8] != 00:00:00:00:00:00:00:00" frame.number
assert_eq "a client without an address asks for broadcast" 1 \
	"$(dissect dhcp 'dhcp.type == 1 && dhcp.ip.client == 0.0.0.0' dhcp.flags.bc)"
assert_eq "the renewal's reply was unicast" 12 \
	"$(dissect dhcp "$sent && ip.dst == $second" infiniband.lrh.dlid)"
