#!/bin/bash
# SPDX-License-Identifier: MIT
# What outlasts a killed daemon, a stopped peer and a deleted interface.

# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$(dirname "$0")/../support/ipoib.sh"

interface() { # HOST
	on "$1" ip -json address show dev ibe0 |
		jq -c '.[0] | [.ifindex, .address, ([.addr_info[].local] | sort)]'
}

lab_up --no-sm --hosts h1,h2,h3
wait_until "h1 reaches h2" reaches h1 192.0.2.2
wait_until "h1 reaches h3" reaches h1 192.0.2.3

# A permanent entry, so that the host will not ask again.
on h1 ip address add 198.51.100.1/24 dev ibe0
on h1 ip neighbour replace 192.0.2.2 dev ibe0 nud permanent lladdr "$(resolved h1 192.0.2.2 .mac)"
before=$(interface h1)
kill -KILL "$(<"$lab/h1/ibatd.pid")"
ibat-lab restart "$lab" h1
assert_eq "after kill -9 the interface has its index, MAC and addresses" "$before" "$(interface h1)"
wait_until "a remembered MAC finds its peer" reaches h1 192.0.2.2
wait_until "and peers find us" reaches h3 192.0.2.1

stopped=$(<"$lab/h3/ibatd.pid")
suspend_process "$stopped"
start_on h1 socat -u -b 1400 /dev/zero UDP-SENDTO:192.0.2.3:9
sender=$!
wait_until "what is sent to a stopped peer is dropped" counter_reaches h1 tx_undeliverable 1000
end_job $sender
start_on h1 ping -q -i 0.01 192.0.2.3 >/dev/null
assert_tcp "TCP to another peer goes on" h1 h2 192.0.2.2 3000000
assert_ok "and so do broadcasts" on h1 ibatctl resolve 2001:db8::2
kill -CONT "$stopped"
wait_until "the peer goes on too, once it may" reaches h1 192.0.2.3
kill -KILL "$stopped"
assert_tcp "a dead peer holds nobody up either" h1 h2 192.0.2.2 3000000

mac=$(adapter_of h2 ibe0 .mac)
on h2 ip link delete ibe0
wait_until "a deleted interface is made anew" on h2 ip address add 192.0.2.2/24 dev ibe0
wait_until "with the same MAC" prints "$mac" json '.[0].address' on h2 ip -json link show ibe0
wait_until "and carries traffic" reaches h1 192.0.2.2
