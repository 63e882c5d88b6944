#!/bin/bash
# SPDX-License-Identifier: MIT
# Adding and changing running adapters with ibatctl reg.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

reg() {
	on h1 ibatctl reg "$@" 2>&1
}

adapters() {
	on h1 ibatctl ports --json | jq -r 'map("\(.adapter):\(.interface):\(.state)") | join(" ")'
}

# With Link set for the whole service, no adapter goes looking for this machine's own devices.
lab_up --no-sm --hosts h1 --set Link=soft

assert_eq "PartitionKey adds an adapter" "" "$(reg set PartitionKey ffff --adapter 2)"
wait_until "which comes up" prints "0:ibe0:up 2:ibe1:up" adapters
assert_match "a renaming is pointed out" "adapter 2 is now ibe2; ibe1's addresses are gone" \
	"$(reg set Link soft --adapter 1)"
assert_match "so is an adapter that cannot start" 'note: ibe. is down: .*nowhere' \
	"$(reg set NetNamespace nowhere --adapter 2)"
reg set GroupMtu 2048 --adapter 1
assert_match "and an MTU above the group's" 'PayloadMtu=4092 has no effect: .* allows 2044' \
	"$(reg set PayloadMtu 4092 --adapter 1)"
