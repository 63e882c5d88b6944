#!/bin/bash
# SPDX-License-Identifier: MIT
# Changing a setting of a discovered interface gives it a key, starting from an empty file.

# shellcheck source=test/support/guest.sh
source "$(dirname "$0")/../support/guest.sh"

roce_up
config=$scratch/ibat.reg
export IBAT_RUNTIME_DIR=$scratch/run
: >"$config"
ibatd --config "$config" &
wait_until "the interface is discovered" prints kernel ibatctl reg get Link --adapter veth0
assert_fails "it has no key" 'no key of its own' ibatctl reg export - --adapter veth0

assert_match "set makes one" 'veth0 now has a key, and is adapter 0' \
	"$(ibatctl reg set TrafficClass 104 --adapter veth0 2>&1)"
assert_eq "the value is that interface's" 104 "$(ibatctl reg get TrafficClass --adapter veth0)"
assert_eq "and no other's" auto "$(ibatctl reg get TrafficClass --adapter veth1)"

served() {
	json '[.[].interface] | sort' ibatctl ports --json
}

assert_eq "each is served once" '["veth0","veth1"]' "$(served)"
ibatctl reg set Enabled 0 --adapter veth1
assert_eq "Enabled=0 excludes one" '["veth0"]' "$(served)"
ibatctl reg delete Enabled --adapter veth1
assert_eq "which can still be named" '["veth0","veth1"]' "$(served)"
