#!/bin/bash
# SPDX-License-Identifier: MIT
# Changing or importing a discovered interface's settings gives it a key, starting from an empty file.

# shellcheck source=test/support/guest.sh
source "$(dirname "$0")/../support/guest.sh"

roce_up
config=$scratch/ibat.reg
export IBAT_RUNTIME_DIR=$scratch/run
: >"$config"
ibatd --config "$config" &
wait_until "the interface is discovered" prints kernel ibatctl reg get Link --adapter veth0
assert_fails "it has no key" 'no key of its own' ibatctl reg export - --adapter veth0

assert_match "set makes one" 'veth0 now has its own settings, and is adapter 0' \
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

fabric_up
wait_until "ib0 is discovered" prints kernel ibatctl reg get Link --adapter ib0
old_server=$source_dir/test/data/old-server.reg

notes=$(ibatctl reg import "$old_server" --adapter ib0 2>&1)
assert_match "an old server's key changes the interface that is named" 'changed ib0 \(adapter 2, Link=kernel\)' "$notes"
assert_match "as far as it can" 'PayloadMtu has no effect: with Link=kernel' "$notes"
assert_eq "and no other" "2500 1000" \
	"$(ibatctl reg get SaTimeout --adapter ib0) $(ibatctl reg get SaTimeout --adapter ib1)"
sed '/Ndi/,$d' "$old_server" | cat - <(echo '"Link"="verbs"') >"$scratch/tap.reg"
assert_match "a TAP's key does not displace it" "left out the file's Link.*no interface has changed" \
	"$(ibatctl reg import "$scratch/tap.reg" --adapter ib0 2>&1)"

assert_match "a new number makes a new interface, and says so" \
	'created ibe0 \(adapter 5, Link=verbs\).*ib1 does not get .* run: ibatctl reg set Interface ib1 --adapter 5' \
	"$(ibatctl reg import "$old_server" --adapter 5 2>&1)"
assert_match "the advice works" 'removed ibe0 .*changed ib1 \(adapter 5, Link=kernel\)' \
	"$(ibatctl reg set Interface ib1 --adapter 5 2>&1)"

ibatctl monitor >"$scratch/events" &
wait_until "a monitor starts" grep -q started "$scratch/events"
ip link set ib0 up
wait_until "and sees one of Linux's interfaces come up" grep 'adapter-changed ib0 up' "$scratch/events"
ip address delete 192.0.2.2/24 dev veth1
ip address add 192.0.2.2/24 dev veth0
wait_until "and an address move" grep 'address-added veth0 192.0.2.2/24' "$scratch/events"
assert_ok "from another" grep 'address-removed veth1 192.0.2.2/24' "$scratch/events"
