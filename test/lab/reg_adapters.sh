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

assert_eq "PartitionKey adds an adapter" "ibatctl: note: created ibe1 (adapter 2, Link=soft)" \
	"$(reg set PartitionKey ffff --adapter 2)"
wait_until "which comes up" prints "0:ibe0:up 2:ibe1:up" adapters
changes() {
	json '.interfaces | map("\(.change) \(.interface)") | join(", ")' reg "$@" --json
}
assert_eq "set names the interfaces that follow it" "changed ibe0, changed ibe1" "$(changes set SaRetries 7)"
assert_eq "and no other" "changed ibe1" "$(changes set SaRetries 8 --adapter 2)"
assert_eq "nor one that overrides it" "changed ibe0" "$(changes set SaRetries 9)"
assert_eq "nor one that it has no effect on" "" "$(changes set ArpProbes 1)"
assert_match "the same value again" 'no interface has changed' "$(reg set SaRetries 8 --adapter 2)"
assert_eq "an interface that goes" "removed ibe1" "$(changes set Enabled 0 --adapter 2)"
assert_eq "and comes back" "created ibe1" "$(changes delete Enabled --adapter 2)"
assert_match "a name that will not outlast a reboot is pointed out" \
	"ibe1: after a reboot it will be ibe2.*created ibe2 \(adapter 1" "$(reg set Link soft --adapter 1)"
assert_match "as is a renaming" "adapter 2 now uses ibe7, so the addresses of ibe1 are gone" \
	"$(reg set Interface ibe7 --adapter 2)"
assert_match "so is an adapter that cannot start" 'note: ibe. is down: .*nowhere' \
	"$(reg set NetNamespace nowhere --adapter 2)"
reg set GroupMtu 2048 --adapter 1
assert_match "and an MTU above the group's" 'PayloadMtu=4092 has no effect: .* allows 2044' \
	"$(reg set PayloadMtu 4092 --adapter 1)"

class='HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Control\Class\{4D36E972-E325-11CE-BFC1-08002BE10318}'
delete_keys() {
	printf '%s\n' REGEDIT4 "[-$class]" | reg import -
	wait_until "an adapter runs with no key" prints "0:ibe0:up" adapters
}

delete_keys
assert_eq "its settings can be read" soft "$(reg get Link --adapter ibe0)"
assert_match "but not exported" 'no key of its own' "$(reg export - --adapter 0 || true)"
assert_match "nor deleted" 'was not set' "$(reg delete Link --adapter 0)"
reg set lso 0 --adapter ibe0
assert_eq "they can be changed" 0 "$(reg get lso --adapter ibe0)"
delete_keys
reg set PartitionKey ffff --adapter 1
wait_until "and a second adapter does not displace it" prints "0:ibe0:up 1:ibe1:up" adapters
assert_eq "it never lost its address" 192.0.2.1 \
	"$(json '.[0].addr_info[0].local' on h1 ip -4 -j address show ibe0 | tr -d '"')"
