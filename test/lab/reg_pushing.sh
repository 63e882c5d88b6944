#!/bin/bash
# SPDX-License-Identifier: MIT
# A faulty file that is pushed to a running node is caught, and costs the node no setting.
# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

adapter_key='HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Control\Class\{4D36E972-E325-11CE-BFC1-08002BE10318}\0000'
adapter=("[$adapter_key]" '"Link"="soft"')

reloads() {
	grep -cE 'have been reloaded|stay as they were' "$scratch/ibatd.log" || true
}

reload() {
	local before
	before=$(reloads)
	kill -HUP "$daemon_pid"
	wait_until "ibatd has read the file" prints $((before + 1)) reloads
}

push() { # LINE...
	service_file "$@" >"$config"
	reload
}

get() {
	ibatctl reg get "$@" 2>/dev/null
}

finding() { # CHECK: its causes
	{ ibatctl doctor --json 2>/dev/null || true; } | jq -r --arg check "$1" '.[] | select(.check == $check).cause'
}

only_strict_refuses() { # WHAT REGEX
	assert_ok "$1 passes --check" ibatd --check --config "$config"
	assert_fails "but not --strict" "error: .*$2" ibatd --check --strict --config "$config"
}

service_file '"PathRecordSource"="SM"' >"$config"
only_strict_refuses "a bad value" 'ibat.reg:5: PathRecordSource must be'
service_file '"PathRecordSorce"="SA"' >"$config"
only_strict_refuses "a misspelt name" 'ibat.reg:5: .*did you mean PathRecordSource'
service_file "[${service_key%s}]" '"PathRecordSource"="SA"' >"$config"
only_strict_refuses "a misspelt key" 'ibat.reg:6: PathRecordSource has no effect in this key'
service_file "${adapter[@]}" '"ServeIbacm"="1"' >"$config"
only_strict_refuses "the service's setting in an adapter's key" 'ibat.reg:7: ServeIbacm belongs'
service_file "${adapter[@]}" "[$adapter_key\\Parameters]" '"PathRecordSource"="SA"' >"$config"
only_strict_refuses "a setting below an adapter's key" 'ibat.reg:8: PathRecordSource has no effect'
service_file "[${service_key/ipoib/ibbus}]" '"PathRecordSource"="SA"' >"$config"
only_strict_refuses "a setting in the bus driver's key" 'ibat.reg:6: PathRecordSource has no effect'
: >"$config"
only_strict_refuses "an empty file" 'is empty'
assert_ok "settings that only Windows has pass" \
	ibatd --check --strict --config "$source_dir/test/data/old-server.reg"
assert_fails "--strict alone starts nothing" 'goes with --check' ibatd --strict --config "$config"
assert_ok "the unit's reload is strict" grep -q '^ExecReload=.*--check --strict$' \
	"$source_dir/system/ibatd.service.in"

good=('"PathRecordSource"="SA"' "${adapter[@]}" '"PartitionKey"="8001"')
service_file "${good[@]}" >"$config"
daemon_start

push '"PathRecordSource"="SM"' '"SaRetries"="3"' '"SaTimeout"="1"' "${adapter[@]}" '"PartitionKey"="80o1"'
assert_eq "bad values keep the running ones" "SA 0x8001 1000" \
	"$(get PathRecordSource) $(get PartitionKey --adapter 0) $(get SaTimeout)"
assert_eq "and good ones take effect" 3 "$(get SaRetries)"
assert_match "the doctor says so" 'ibat.reg:5: .*"SM"; keeping the running value, SA' "$(finding setting)"
reload
assert_eq "a second reload keeps them too" SA "$(get PathRecordSource)"
ibatctl reg set SaRetries 4
assert_eq "as does a change of another setting" SA "$(get PathRecordSource)"
assert_ok "which leaves the slip for its writer to see" grep -q '"SM"' "$config"
ibatctl reg set PathRecordSource Auto
assert_eq "set corrects it" Auto "$(get PathRecordSource)"

push '"PathRecordSorce"="SA"'
assert_eq "a misspelt name keeps the running value" Auto "$(get PathRecordSource)"
assert_match "get says that it is not the file's" 'stays Auto only until ibatd stops' \
	"$(ibatctl reg get PathRecordSource 2>&1)"
assert_fails "which a restart would lose" 'not restarted.*did you mean PathRecordSource' ibatctl restart
push "${adapter[@]}" '"PathRecordSource"="SM"'
assert_eq "so does a slip on the way to an adapter's key" Auto "$(get PathRecordSource --adapter 0)"
assert_eq "a value that is taken out has its default" Broadcast "$(get PathRecordSource)"

push "${good[@]}"
service_file '"PathRecordSource"="SM"' >"$config"
ibatctl reg set SaRetries 5
assert_eq "a slip that comes in with a change keeps the running value" SA "$(get PathRecordSource)"

push "${good[@]}"
service_file '"PathRecordSource"="SM"' "${adapter[@]}" '"PartitionKey"="0"' >"$scratch/slips.reg"
assert_match "an import names a bad value" 'slips.reg:5: .*keeping the present value' \
	"$(ibatctl reg import "$scratch/slips.reg" 2>&1)"
ibatctl reg import "$scratch/slips.reg" --adapter 0
assert_eq "and does not save it over a good one" "$(service_file "${good[@]}")" "$(<"$config")"

refuses_moved() { # WHAT REGEX LINE...
	push "${@:3}"
	assert_eq "$1 costs no setting" "SA 0x8001" \
		"$(get PathRecordSource) $(get PartitionKey --adapter 0)"
	assert_fails "the unit's reload would fail" "$2" ibatctl reg check
	assert_fails "as does a change on top of it" "$2" ibatctl reg set SaRetries 6
}
refuses_moved "a misspelt service key" 'ibat.reg:6: PathRecordSource .*back to \[.*Parameters\]' \
	"[${service_key%s}]" "${good[@]}"
refuses_moved "a misspelt adapter key" 'ibat.reg:7: Link .*back to \[.*0000\]' \
	"${good[0]}" "[${adapter_key%0}]" "${good[@]:2}"
push "${good[0]}" '"ServeKernel"="0"' "${good[@]:1}"
refuses_moved "the service's setting in an adapter's key" 'ibat.reg:9: ServeKernel has no effect' \
	"${good[@]}" '"ServeKernel"="0"'
push "${good[@]}" "[${service_key%s}]" '"PathRecordSource"="Auto"'
push "${good[@]:1}" "[${service_key%s}]" '"PathRecordSource"="Auto"'
assert_eq "an old stray line does not stop a removal" Broadcast "$(get PathRecordSource)"
push "[$adapter_key]" '"PartitionKey"="8003"'
push "[$adapter_key]" '"PartitonKey"="8003"'
assert_eq "a slip in an adapter's only name does not remove it" "0x8003 adapter" \
	"$(get PartitionKey --adapter 0 --json | jq -r '"\(.text) \(.origin)"')"

push "${good[@]}"
for emptied in '' $'\n; only a comment\n' $'\xff\xfe'; do
	printf %s "$emptied" >"$config"
	reload
	assert_eq "an emptied file removes no adapter" 0x8001 "$(get PartitionKey --adapter 0)"
	assert_fails "nor does a change on top of it" 'is empty' ibatctl reg set SaRetries 6
	assert_fails "nor a restart" 'is empty' ibatctl restart
	assert_match "the doctor reports it" 'ibat.reg is empty' "$(finding settings-unloadable)"
done
service_file nonsense >"$config"
assert_match "and a broken file" 'ibat.reg:5' "$(finding settings-unloadable)"
rm "$config"
assert_match "and a missing one" 'No such file' "$(finding settings-unloadable)"
assert_fails "which fails the unit's reload" 'would refuse to reload.*No such file' ibatctl reg check
assert_ok "because the unit asks" grep -q '^ExecReload=.*/ibatctl reg check$' \
	"$source_dir/system/ibatd.service.in"

ibatctl reg export "$config"
assert_silent "a file that is in effect passes that check" ibatctl reg check
assert_eq "what runs can be saved again" "" "$(finding settings-unloadable)$(finding settings-differ)"
service_file '; a comment' '"pathrecordsource"=dword:00000001' "${good[@]:1}" >"$config"
assert_eq "spelling is no difference" "" "$(finding settings-differ)"
service_file "${good[@]:0:3}" '"PartitionKey"="8002"' >"$config"
assert_match "a value is" "adapter 0's PartitionKey is 0x8002 in .*, but was 0x8001" "$(finding settings-differ)"
assert_json "which the check notes, and passes" 1 '.notes | length' "$(ibatctl reg check --json)"
service_file "${good[0]}" >"$config"
assert_match "and so is an adapter" "adapter 0 has been removed" "$(finding settings-differ)"
reload
assert_eq "until the reload" "" "$(finding settings-differ)"
daemon_stop
