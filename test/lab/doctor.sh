#!/bin/bash
# SPDX-License-Identifier: MIT
# Each fault that ibsim can produce, and what ibatctl doctor calls it, with ibatd and without.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

examples=$source_dir/tools/lab

findings() { # HOST
	on "$1" ibatctl doctor --json 2>/dev/null || true
}

checks() { # HOST
	findings "$1" | jq -r 'map(.check) | join(" ")'
}

# Without a daemon the doctor needs the simulator's port for itself.
findings_for_file() { # HOST FILE
	umad_on "$1" ibatctl doctor --json --config "$2" 2>/dev/null || true
}

lab_up --hosts h1,h3,h6 --partitions "$examples/partitions.conf" --qos "$examples/qos-policy.conf"
wait_until "h1 knows a peer" reaches h1 192.0.2.2
assert_eq "a healthy host" "Nothing is wrong with 1 adapter." "$(on h1 ibatctl doctor)"
assert_ok "and the status is 0" on h1 ibatctl doctor

on h1 ip link set ibe0 mtu 9000
wait_until "an MTU above the group's" prints mtu-raised checks h1
on h1 ip link set ibe0 mtu 1500
wait_until "a smaller MTU does no harm" prints "" checks h1
on h1 ip link set ibe0 mtu 1279
wait_until "unless it is too small for IPv6" prints ipv6-off checks h1
on h1 ip link set ibe0 mtu 1280
wait_until "which needs 1280" prints "" checks h1
on h1 ip link set ibe0 mtu 2044
assert_eq "a new interface was never thought down" "" "$(sed -n '/administratively down/p' "$lab/h1/ibatd.log")"
on h1 ip link set ibe0 down
wait_until "ports shows an interface that was taken down" prints interface-down link_state h1
assert_eq "and so does the doctor" interface-down "$(checks h1)"
on h1 ip link set ibe0 up
wait_until "until it is up again" prints up link_state h1
wait_until "and carries traffic" reaches h1 192.0.2.2

assert_fails "a slow port" "1 finding is an error" on h6 ibatctl doctor
for found in "$(findings h6)" "$(findings_for_file h6 "$lab/h6/ibat.reg")"; do
	assert_json "is named" rate-mismatch '.[].check' "$found"
	assert_match "with both rates" "2.5 Gb/s.* 10 Gb/s" "$found"
	assert_match "and the line that admits it" "Default=0x7fff, ipoib, mtu=4, rate=2" "$found"
done

set_on h3 PartitionKey 8001
wait_until "a limited member of a 1K group" prints "limited-member small-group ipv6-off" checks h3
assert_ok "advice alone leaves the status at 0" on h3 ibatctl doctor
assert_match "the log tells of IPv6 too" "IPv6 is off.* 1020 " "$(<"$lab/h3/ibatd.log")"
assert_match "the line that raises the MTU" "=0x0001, ipoib, mtu=4, rate=6, sl=1" "$(findings h3)"
set_on h3 PartitionKey 8009
wait_until "an absent P_Key" prints no-pkey checks h3
set_on h6 PartitionKey 8002
wait_until "a group that cannot be created" prints no-group checks h6
set_on h3 Device mlx5_9
wait_until "an absent device" prints no-device checks h3

set_on h1 CmEnabled 1
set_on h1 PayloadMtu 4092
assert_eq "settings without effect" "setting setting" "$(checks h1)"
assert_match "each by name" "CmEnabled.*PayloadMtu=4092" "$(findings h1)"
assert_json "they are advice" '["advice","advice"]' 'map(.severity)' "$(findings h1)"
on h1 ibatctl reg delete CmEnabled
on h1 ibatctl reg delete PayloadMtu

ibsim_console 'Unlink "h1"'
wait_until "a pulled cable" prints port-down checks h1
sm kill
ibsim_console 'ReLink "h1"'
wait_until "a port that no SM has activated" prints no-sm checks h1
sm start
wait_until "all is well again" prints "" checks h1
sm kill
assert_eq "an SM that died later" sa-silent "$(checks h1)"

printf 'REGEDIT4\n\nnonsense\n' >"$scratch/broken.reg"
{ cat "$lab/h1/ibat.reg" && echo '"PathRecordSource"="SM"'; } >"$scratch/slip.reg"
assert_json "a value that its setting cannot take is an error" error \
	'.[] | select(.cause | contains("\"SM\"")).severity' "$(findings_for_file h1 "$scratch/slip.reg")"
found=$(findings_for_file h1 "$scratch/broken.reg")
assert_json "a broken file" bad-settings '.[].check' "$found"
assert_match "with its line" "broken.reg:3" "$found"
assert_json "a file name that is not UTF-8" bad-settings '.[].check' \
	"$(findings_for_file h1 "$scratch/"$'caf\xe9.reg')"
cp "$build_dir/bin/ibatctl" "$scratch"
assert_fails "a missing ibatd is not the settings' fault" "cannot run the ibatd" \
	"$scratch/ibatctl" doctor --config "$lab/h1/ibat.reg"
found=$(IBAT_RUNTIME_DIR=$scratch/none ibatctl doctor --json 2>/dev/null || true)
assert_json "no daemon" not-running '.[0].check' "$found"
lab_down

echo 'Default=0x7fff, ipoib, mtu=5 : ALL=full ;' >"$scratch/4k.conf"
lab_up --hosts h1 --partitions "$scratch/4k.conf"
assert_eq "a 2K port and a 4K group" mtu-mismatch "$(checks h1)"
assert_match "with both MTUs" "2048.* 4096" "$(findings h1)"
