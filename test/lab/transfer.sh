#!/bin/bash
# SPDX-License-Identifier: MIT
# TCP arrives intact, at both MTUs and with each PathRecordSource.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

require socat openssl

stream() { # MIB: the same noise every time
	head -c "$1M" < <(openssl enc -aes-128-ctr -K 00 -iv 00 </dev/zero 2>/dev/null)
}

digest() {
	openssl dgst -sha256 -r
}

transfer() { # WHAT MIB
	local receiver
	on h2 socat -u -b 262144 TCP-LISTEN:5001,reuseaddr - | digest >"$scratch/received" &
	receiver=$!
	wait_until "h2 listens" listening h2 5001
	stream "$2" | on h1 socat -u -b 262144 - TCP:192.0.2.2:5001
	wait $receiver
	assert_eq "$1" "$(stream "$2" | digest)" "$(<"$scratch/received")"
}

lab_up --qos qos-policy.conf
assert_eq "OpenSM's group gives an MTU of 2044" 2044 "$(json '.[0].mtu' on h1 ip -j link show ibe0)"
transfer "1 GiB arrives with the same hash" 1024
for source in SA Auto; do
	set_on h1 PathRecordSource $source
	set_on h2 PathRecordSource $source
	transfer "64 MiB does with $source" 64
done
lab_down

lab_up --no-sm
assert_eq "with no SM it is 4092" 4092 "$(json '.[0].mtu' on h1 ip -j link show ibe0)"
transfer "1 GiB arrives with the same hash" 1024
