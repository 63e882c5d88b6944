#!/bin/bash
# SPDX-License-Identifier: MIT
# A monitor sees new LIDs, addresses that move, and a port that goes down.
# shellcheck source=test/support/monitor.sh
source "$(dirname "$0")/../support/monitor.sh"

path_to() { # ADDRESS
	echo ".event == \"path-changed\" and .destination == \"$1\""
}

lab_up --hosts h1,h2,h3
on h2 ip address add 192.0.2.50/24 dev ibe0
monitor_start 192.0.2.{2,50,70}
start_on h1 ibatctl monitor 192.0.2.2 >"$scratch/text"
reports "it gives the present path" "$(path_to 192.0.2.2) and .dlid == 12"
reports "to each host" "$(path_to 192.0.2.50) and .dgid == \"$(gid_of h2)\""
wait_until "also as text" grep -E \
	'^[-0-9]{10}T[:.0-9]{12}Z path-changed 192.0.2.2 dgid=fe80::2:0:0:21 slid=11 dlid=12 .* changes=state$' \
	"$scratch/text"

from_now_on
on h1 ip address add 192.0.2.60/24 dev ibe0
reports "a new local address" \
	'.event == "address-added" and .address == "192.0.2.60/24" and .interface == "ibe0"'
on h1 ip address delete 192.0.2.60/24 dev ibe0
reports "and its end" '.event == "address-removed" and .address == "192.0.2.60/24"'

on h2 ip address delete 192.0.2.50/24 dev ibe0
on h3 ip address add 192.0.2.50/24 dev ibe0
# Adding an address sends nothing. This makes h3 use it in an ARP request.
on h3 ip neighbour flush dev ibe0
on h3 ping -c 1 -W 60 -I 192.0.2.50 192.0.2.1 >/dev/null
reports "an address that moves to another host" \
	"$(path_to 192.0.2.50) and .dgid == \"$(gid_of h3)\" and .dlid == 13"
assert_eq "paths that stay are not mentioned" "" "$(matching '.destination == "192.0.2.2"')"

lines_past=0
reports "a host that is not there" '.event == "path-lost" and .destination == "192.0.2.70"'
on h2 ip address add 192.0.2.70/24 dev ibe0
reports "is found when it comes" "$(path_to 192.0.2.70) and .dlid == 12"

printf '%s peer\n' 192.0.2.2 203.0.113.2 >"$scratch/names"
# shellcheck disable=SC2016 # the inner shell expands it
start_on h1 sh -c 'mount --bind "$0" /etc/hosts && RESOLV_MULTI=on exec ibatctl monitor peer' \
	"$scratch/names" >"$scratch/named"
wait_until "a name with two addresses has a path" grep -q path-changed "$scratch/named"
on h1 ip address delete 192.0.2.1/24 dev ibe0
wait_until "which goes with the local address" grep -q path-lost "$scratch/named"
on h1 ip address add 192.0.2.1/24 dev ibe0
wait_until "and comes back with it" prints 2 grep -c 'path-changed.*=state$' "$scratch/named"

from_now_on
set_on h1 PayloadMtu 1500
reports "a new MTU" '.event == "adapter-changed" and .mtu == 1500 and .changes == ["mtu"]'

from_now_on
sm stop
assign_lid h1 12
assign_lid h2 11
sm start
reports "the port's new LID" '.event == "adapter-changed" and .lid == 12 and (.changes | index("lid"))'
reports "and the peer's" "$(path_to 192.0.2.2) and .slid == 12 and .dlid == 11"

from_now_on
ibsim_console 'Unlink "h1"'
reports "a port that goes down" '.event == "adapter-changed" and .state == "down"'
reports "takes its paths with it" \
	'.event == "path-lost" and .destination == "192.0.2.2" and (.error | test("down"))'
from_now_on
ibsim_console 'ReLink "h1"'
reports "they come back with it" "$(path_to 192.0.2.2) and .changes == [\"state\"]"

from_now_on
set_on h1 Enabled 0
reports "an adapter that is stopped" '.event == "adapter-removed" and .interface == "ibe0"'
set_on h1 Enabled 1
reports "and started" '.event == "adapter-added" and .interface == "ibe0"'
