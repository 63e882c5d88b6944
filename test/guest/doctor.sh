#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl doctor on verbs devices, with no ibatd running.
# shellcheck source=test/support/guest.sh
source "$(dirname "$0")/../support/guest.sh"

adapter='[HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Control\Class\{4D36E972-E325-11CE-BFC1-08002BE10318}\0000]'
service='[HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Services\ipoib\Parameters]'

examine() { # NAME=VALUE...: leaves the findings in $found
	local setting
	printf '%s\n' REGEDIT4 "$service" '"Discover"="0"' "$adapter" >/run/doctor.reg
	for setting; do
		printf '"%s"="%s"\n' "${setting%%=*}" "${setting#*=}" >>/run/doctor.reg
	done
	found=$("${as[@]}" "$programs/bin/ibatctl" doctor --json --config /run/doctor.reg || true)
}

# Where another user can run them.
programs=/run/programs
mkdir -p $programs/{bin,lib}
cp "$build_dir"/bin/{ibatctl,ibatd} $programs/bin
cp -a "$build_dir"/lib/libibat*.so* $programs/lib
export LD_LIBRARY_PATH=$programs/lib
as=()

assert_json "no daemon and no adapter" '["not-running","no-adapter"]' 'map(.check)' \
	"$(ibatctl doctor --json || true)"
examine Link=verbs
assert_json "no device" no-device '.[].check' "$found"

fabric_up
examine Link=verbs Device=simib1
assert_json "a 2K group among 4K ports" small-group '.[].check' "$found"
line=$(jq -r '.[].remedy | sub(".*the SM: "; "")' <<<"$found")
assert_eq "the partition line" "Default=0x7fff, ipoib, mtu=5, rate=3, sl=0 : ALL=full ;" "$line"
assert_eq "it made no interface" "" "$(ip -o link show type tun)"

echo "$line" >/run/partitions.conf
sm_stop
sm_start -P /run/partitions.conf
examine Link=verbs Device=simib1
assert_json "OpenSM takes that line, and all is well" '[]' . "$found"

as=(setpriv --reuid 65534 --regid 65534 --clear-groups)
examine Link=verbs Device=simib1
assert_json "no permission" no-permission '.[].check' "$found"
as=()

examine Interface=ib0
assert_json "a kernel interface that is down" interface-down '.[].check' "$found"

roce_up
examine Interface=veth0 ServiceLevel=3
assert_json "an SL on an untagged GID" roce-priority '.[].check' "$found"
modprobe 8021q
ip link add link veth0 name veth0.100 up type vlan id 100
ip address add 198.51.100.1/24 dev veth0.100
on_vlan() { # SL
	examine Interface=veth0.100 "ServiceLevel=$1"
	jq -c 'map(.check)' <<<"$found"
}
wait_until "the same on a VLAN is well" prints '[]' on_vlan 3
assert_eq "an SL whose low bits are 0" '["roce-priority"]' "$(on_vlan 8)"
examine Interface=veth0 GidIndex=200
assert_json "an empty GID entry" no-gid '.[].check' "$found"
