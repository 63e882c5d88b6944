#!/bin/bash
# SPDX-License-Identifier: MIT
# A guest that has the host's address, or too many MACs and addresses, spoils nothing for others.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

require socat busybox
lab_up --hosts h1,h2,h3
greedy=02:00:00:00:0a:50
bridge_up h1
container_bridged greedy h1 $greedy 50
container_bridged old h1 02:00:00:00:0b:51 51
wait_until "a guest is reached" reaches h2 192.0.2.51

is_refused() { # ADDRESS
	local before
	before=$(counter h1 tx_guest_refused)
	on h2 ip neighbour flush dev ibe0
	reaches h2 "$1" && counter_reaches h1 tx_guest_refused $((before + 1))
}
container_number greedy 1
for address in 192.0.2.1 2001:db8::1; do
	wait_until "a guest's answer for the host's address is dropped" is_refused $address
	assert_eq "and not learned" "" "$(holder_of h1 $address)"
done
assert_tcp "the host keeps its traffic" h2 h1 192.0.2.1 1000
assert_eq "the doctor tells" guest-conflict "$(findings h1)"
assert_eq "and the log, once" 1 "$(grep -c "the guest $greedy claims the host's address" "$lab/h1/ibatd.log")"
on greedy ip address del 192.0.2.1/24 dev eth0

wait_until "the guest has an address of its own" reaches h2 192.0.2.50
on h1 ip address add 192.0.2.50/24 dev br0
wait_until "which it loses to the host" prints '' holder_of h1 192.0.2.50
assert_tcp "with the traffic" h2 h1 192.0.2.50 1000

# ARP replies in 10.0.0.0/16, each from a MAC of its own, which only the adapter is sent.
awk 'BEGIN { for (n = 1; n <= 8400; n++)
	printf "024942415401 02EE0000%04X 0806 0001 0800 0604 0002 02EE0000%04X 0A00%04X %020d\n", n, n, n, 0 }' |
	basenc --base16 -d -i | split -d -b $((42 * 400)) - "$scratch/claims."

fill_table() { # CONTAINER HOST: in pieces, and again if some were lost
	# shellcheck disable=SC2016
	on "$1" sh -c 'for piece; do socat -u -b 42 "OPEN:$piece" INTERFACE:eth0; done' - "$scratch"/claims.*
	counter_reaches "$2" guest_addresses_over_limit 1
}

addresses() { # HOST
	json 'map(.ip // empty) | length' on "$1" ibatctl guests --json
}

wait_until "a guest fills the table from made-up MACs" fill_table greedy h1
assert_eq "to its limit" 8192 "$(addresses h1)"
assert_eq "the doctor tells" guest-addresses "$(limits_found on h1 | grep -o guest-addresses)"
assert_eq "an older guest keeps its place" 02:00:00:00:0b:51 "$(holder_of h1 192.0.2.51)"
container_bridged new h1 02:00:00:00:0c:52 52
wait_until "and a new one gets one" reaches h2 192.0.2.52

container_macvlan greedy3 h3 02:00:00:00:0d:60 60
wait_until "a guest on a macvlan fills the table" fill_table greedy3 h3
container_macvlan new3 h3 02:00:00:00:0e:61 61
wait_until "a new macvlan still gets a place" reaches h2 192.0.2.61
