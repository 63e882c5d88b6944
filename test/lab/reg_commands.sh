#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl reg: what it prints, refuses and remarks on.

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

reg() {
	ibatctl reg "$@" 2>&1
}

service_file '"SaRetries"="0"' '"SaTimout"="500"' >"$config"
daemon_start
assert_match "a file's bad value is logged" 'ibat.reg:5: SaRetries must be 1 to' "$(<"$scratch/ibatd.log")"
assert_eq "and means the default" 10 "$(reg get SaRetries)"
assert_silent "a misspelt value can be deleted" reg delete SaTimout

assert_silent "set is silent" reg set pathrecordsource 1
assert_eq "get prints the name" SA "$(reg get PathRecordSource)"
assert_json "get --json" '["SA","Broadcast","service","live"]' '[.value,.default,.origin,.effect]' \
	"$(reg get PathRecordSource --json)"
assert_json "numbers are numbers, and unset is null" '[1000,null]' \
	'map(select(.name == ("SaTimeout", "PayloadMtu")).value)' "$(reg list --json)"
assert_match "list" 'PathRecordSource +SA +service +live' "$(reg list)"
assert_fails "set states the range" 'RqDepth must be 128 to 1024, not "64"' ibatctl reg set RqDepth 64
assert_fails "a negative value" 'no setting is negative' ibatctl reg set SaRetries -1
assert_fails "a slip" 'did you mean SaTimeout' ibatctl reg set SaTimeuot 500
assert_fails "a missing value" 'takes a NAME and a VALUE' ibatctl reg set SaTimeout
assert_fails "text that is not UTF-8" 'not UTF-8' ibatctl reg set Device $'\xff'
assert_match "connected mode" 'does not offer connected mode' "$(reg set CmEnabled 1)"

assert_fails "a wrong number adds no adapter" 'no adapter 4' ibatctl reg set SaTimeout 500 --adapter 4
assert_fails "an unknown interface" 'no adapter has the interface' ibatctl reg get Link --adapter ib9
assert_fails "Interface needs an adapter" 'belongs to one adapter' ibatctl reg set Interface ibe4
reg set Interface ibe4 --adapter 4
assert_eq "an adapter inherits" SA "$(reg get PathRecordSource --adapter ibe4)"
reg set PathRecordSource Auto --adapter ibe4
assert_match "an override is pointed out" 'adapter 4 overrides PathRecordSource with its own value, Auto' \
	"$(reg set PathRecordSource Broadcast)"
reg delete PathRecordSource --adapter 0004
assert_eq "delete uncovers the service's value" Broadcast "$(reg get PathRecordSource --adapter 4)"
assert_match "deleting twice" 'was not set' "$(reg delete PathRecordSource --adapter 4)"
reg set Link kernel --adapter 4
assert_match "a value that the link ignores" 'no effect: with Link=kernel' "$(reg set lso 0 --adapter 4)"

awkward='/run/a "b" \c; %s é'
reg set NetNamespace "$awkward"
pids=()
for value in {301..320}; do
	reg set SaTimeout "$value" &
	pids+=($!)
	reg set Interface "ibe$value" --adapter "$value" &
	pids+=($!)
done
for pid in "${pids[@]}"; do
	wait "$pid"
done
last=$(reg get SaTimeout)
daemon_stop
daemon_start
assert_eq "text stays text across a restart" "$awkward" "$(reg get NetNamespace)"
assert_eq "what was in effect was saved" "$last" "$(reg get SaTimeout)"
assert_eq "no concurrent change is lost" 20 "$(grep -c '"ibe3..' "$config")"

service_file '"SaRetries"="7"' '"SaTimeout"=900' >"$scratch/broken.reg"
assert_fails "a broken import names the line" 'broken.reg:6: ' ibatctl reg import "$scratch/broken.reg"
assert_eq "and none of it is used" 10 "$(reg get SaRetries)"
assert_fails "so does ibatd" 'broken.reg:6: ' ibatd --check --config "$scratch/broken.reg"
assert_fails "an empty import" 'is empty' ibatctl reg import /dev/null
assert_fails "an endless import" 'limit of 8 MiB' ibatctl reg import /dev/zero
assert_fails "an endless file" 'limit of 8 MiB' ibatd --check --config /dev/zero
assert_fails "an export to a full disk" 'No space left' ibatctl reg export /dev/full
assert_match "an import warns" 'stdin:5: SqDepth must be' "$(service_file '"SqDepth"="1"' | reg import -)"

assert_match "one adapter of a file" 'took only key 0012' \
	"$(reg import "$source_dir/test/data/adapter.reg" --adapter 1)"
assert_eq "an import can renumber" 4092 "$(reg get PayloadMtu --adapter 1)"
reg import "$source_dir/test/data/adapter.reg"
notes=$(json '.notes[]' reg import "$source_dir/test/data/old-server.reg" --adapter 1 --json)
assert_eq "values that look like settings are reported, and what Windows keeps for itself is not" \
	'*JumboPacket *RSS *TCPChecksumOffloadIPv4 LSOSize Profile' \
	"$(sed -n 's/.*reg:[0-9]*: "\(.*\)" has no effect.*/\1/p' <<<"$notes" | xargs)"
assert_match "with their counterparts" 'reg:5: ".JumboPacket" has no effect: use PayloadMtu' "$notes"
assert_match "a disabled adapter has no interface to change" 'no interface has changed' "$notes"
assert_fails "an Ethernet card is no adapter" 'no adapter 3' ibatctl reg get Link --adapter 3
assert_fails "nor made into one" 'another network card' ibatctl reg set Link soft --adapter 3
reg set SaRetries 26 --adapter 12
assert_ok "a dword stays one" grep -qx '"SaRetries"=dword:0000001a' "$config"
daemon_stop
