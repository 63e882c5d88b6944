#!/bin/bash
# SPDX-License-Identifier: MIT
# What release 1.0.0 built, stored and reported still works with today's daemon and libraries.
# shellcheck source=test/support/long_client.sh
source "$(dirname "$0")/../support/long_client.sh"
# shellcheck source=test/support/release.sh
source "$(dirname "$0")/../support/release.sh"
pause=0.1

! sanitized || skip "the release's programs cannot load libraries that were built with sanitizers"
require_lab
release_build
old_ibatctl=$release/bin/ibatctl

assert_kept() { # WHAT LEAST OLD-LINES NEW-LINES
	assert_ge "$1: the release has them" "$2" "$(wc -l <<<"$3")"
	assert_eq "$1: none is lost" "" "$(comm -23 <(sort -u <<<"$3") <(sort -u <<<"$4"))"
}

# Settings

# Every setting of the release. None has its default, and no adapter runs.
service_settings=(Enabled=0 Discover=0 PathRecordSource=Auto PathCacheTimeout=77 SaTimeout=333
	SaRetries=3 GidIndex=2 ServiceLevel=5 TrafficClass=96 ArpProbes=0 GUIDMask=0xfc PayloadMtu=1000
	BCJoinRetry=7 MCLeaveRescan=99 bypass_check_bcast_rate=1 DhcpClientId=Guid RqDepth=256
	SqDepth=128 RqLowWatermark=2 RecvRatio=3 SendChksum=0 RecvChksum=2 BigTcp=0 lso=0 '*LsoV1IPv4=0'
	'*LsoV2IPv4=0' '*LsoV2IPv6=0' "SoftFabric=$scratch/a \"fabric\" \\ é" GroupMtu=1024 GroupRate=56
	GroupQKey=0x1234 DebugLevel=3 "IbacmDirectory=$scratch" ServeIbacm=1 CmEnabled=1
	CmPayloadMtu=4000 DebugFlags=7 MediumType802_3=1 LocalEndpointMaxAge=5
	LocalEndpointMonitorInterval=6 McastIgmpMldGeneralQueryInterval=7)
adapter_settings=(Link=soft Interface=ibe7 NetNamespace=blue Device=mlx5_7 Port=2 PartitionKey=8001
	NetworkAddress=020000000007 SoftLid=70 PathRecordSource=SA)

# with_daemon FUNCTION IBATD...: runs it beside a daemon that has the settings in $stored.
with_daemon() {
	local -x IBAT_RUNTIME_DIR=$scratch/run
	local daemon
	"${@:2}" --config "$stored" 2>>"$scratch/ibatd.log" &
	daemon=$!
	wait_until "${*:2} answers" "$old_ibatctl" reg get Discover
	"$1"
	kill $daemon
	wait $daemon
}

store_settings() {
	local setting
	for setting in "${service_settings[@]}"; do
		"$old_ibatctl" reg set -- "${setting%%=*}" "${setting#*=}"
	done
	for setting in "${adapter_settings[@]}"; do
		"$old_ibatctl" reg set --adapter 7 -- "${setting%%=*}" "${setting#*=}"
	done
	printf '%s\n' 'Windows Registry Editor Version 5.00' '[HKEY_LOCAL_MACHINE\SOFTWARE\Other]' \
		'@="default"' '"Number"=dword:0000002a' '"Bytes"=hex:00,ff' \
		'"List"=hex(7):61,00,00,00,62,00,00,00,00,00' | "$old_ibatctl" reg import -
} >/dev/null 2>>"$scratch/notes"

show_settings() {
	{
		"$old_ibatctl" reg list --json
		"$old_ibatctl" reg list --json --adapter 7
	} | jq -c '.[] | select(.origin != "default") | [.name, .value, .text, .origin]'
	"$old_ibatctl" reg export - | iconv -f UTF-16 -t UTF-8
}

refuses_the_release() {
	ln -sf "$release/bin/ibatd" "$scratch/ibatd"
	assert_fails "today's ibatd does not hand over to the release" 'older release' ibatctl restart
}

check_settings() {
	local before
	stored=$scratch/ibat.reg
	printf '%s\n' 'Windows Registry Editor Version 5.00' \
		'[HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Services\ipoib\Parameters]' \
		'"Discover"="0"' '"Enabled"="0"' >"$stored"
	with_daemon store_settings "$release/bin/ibatd"
	cp "$stored" "$scratch/as-stored.reg"
	before=$(with_daemon show_settings "$release/bin/ibatd")
	assert_eq "the release stored all its settings" 49 "$(grep '^\["' <<<"$before" | cut -d, -f1 | sort -u | wc -l)"
	assert_eq "today's ibatd opens them whole" "$before" "$(with_daemon show_settings ibatd)"
	assert_loads "$release/bin/ibatd" "$build_dir/lib"
	assert_eq "and so does the release's, on today's library" "$before" \
		"$(with_daemon show_settings env "LD_LIBRARY_PATH=$build_dir/lib" "$release/bin/ibatd")"
	ln -s "$build_dir/bin/ibatd" "$scratch/ibatd"
	with_daemon refuses_the_release "$scratch/ibatd"
	assert_ok "the file is untouched" cmp "$stored" "$scratch/as-stored.reg"
}

# Clients

assert_loads() { # PROGRAM LIBRARY-DIRECTORY
	assert_eq "${1##*/} loads our libraries from $2" "$2" \
		"$(LD_LIBRARY_PATH=$2 ldd "$1" | sed -n 's|.*=> \(.*\)/libibat[^/]*$|\1|p' | sort -u)"
}

ask_then_peek() { # CALL
	client ask "$1" >/dev/null
	client peek "$1"
}

check_clients() { # WHAT KIND [LIBRARY-DIRECTORY]
	local programs=$release/$2 call
	local run=(on h1 env "LD_LIBRARY_PATH=${3-}")
	[[ $2 == static ]] || assert_loads "$programs/long_client" "$3"
	assert_match "$1: the native sample" 'to fe80::2:0:0:21, LID 12: SL 0, MTU 2048' \
		"$("${run[@]}" "$programs/resolve" 192.0.2.2)"
	assert_eq "$1: the legacy sample" "$(on h1 ibat-legacy-resolve 192.0.2.{1,2})" \
		"$("${run[@]}" "$programs/legacy_resolve" 192.0.2.{1,2})"

	PATH=$programs:$PATH LD_LIBRARY_PATH=${3-} client_start
	assert_eq "$1: a lookup without the table makes system calls" cold "$(client peek ip 192.0.2.2)"
	assert_eq "$1: it is the release's client" "$programs/long_client" "$(readlink "/proc/$client_pid/exe")"
	for call in 'ip 192.0.2.2' 'legacy 192.0.2.1 192.0.2.2' "mac 0x0002000000000011 $mac" \
		'gid fe80::2:0:0:21'; do
		assert_eq "$1: $call" '12 0' "$(client ask "$call")"
		wait_until "$1: and from the table, with no system call" prints '12 0' ask_then_peek "$call"
	done
	on h1 ibatctl restart >/dev/null
	assert_eq "$1: its connection and its table come through a restart" '12 0' "$(client ask ip 192.0.2.2)"
	wait_until "$1: and it moves to the new table" prints '12 0' ask_then_peek 'ip 192.0.2.2'
	assert_eq "$1: a queue takes lookups" ok "$(client submit 2000 192.0.2.1 2)"
	assert_eq "$1: and answers them" ok:2 "$(client collect 2)"
	assert_eq "$1: an error keeps its number" "$off_link" "$(client ask ip 203.0.113.1)"
	client_stop
	rm "$scratch"/{commands,answers}
}

# Reports

# Each field, as "COMMAND: PATH TYPE". Commands that report a fault exit with 1.
fields() { # IBATCTL ARGUMENT...
	{ on h1 "$@" --json 2>/dev/null || (($? == 1)); } | jq -r --arg command "${*:2}" '
		if $command == "stats" then map({(.scope): .}) else . end | paths as $path |
		"\($command): \($path | map(strings) | join(".")) \(getpath($path) | type)"'
}

reported_names() { # IBATCTL
	local command words
	on h1 "$1" resolve 192.0.2.2 >/dev/null
	for command in ports neighbours groups stats doctor audit 'resolve 192.0.2.2' \
		'resolve --explain --from sa 192.0.2.2' 'resolve --gid fe80::2:0:0:21' \
		'resolve 192.0.2.2 203.0.113.1' "mac-to-gid $mac" "mac-to-path $mac" 'reg list' \
		'reg get Link --adapter 0' 'reg set SaRetries 10'; do
		read -ra words <<<"$command"
		fields "$1" "${words[@]}"
	done
	on h1 "$1" stats --prometheus | sed -n 's/^\(ibat_[^=]*\)=.*/metric \1/p'
	json '.[] | "setting " + .name' on h1 "$1" reg list --json
	json '.[] | "adapter setting " + .name' on h1 "$1" reg list --json --adapter 0
}

# This covers the kinds of adapter that the lab does not have, too.
declared_counters() { # SOURCE-DIRECTORY
	grep -rhoP '\bX\(\K\w+(?=,)' "$1/provider"
}

check_settings
assert_kept "declared counters" 90 "$(declared_counters "$release/source")" \
	"$(declared_counters "$source_dir")"

lab_up --partitions partitions.conf --qos qos-policy.conf
wait_until "h2 answers" reaches h1 192.0.2.2
mac=$(resolved h1 192.0.2.2 .mac)
# So that the doctor has something to say.
set_on h1 CmEnabled 1 2>/dev/null

ibat-lab stop "$lab" h1
ibat-lab umad "$lab" h1 env "IBAT_RUNTIME_DIR=$(realpath "$lab/h1/run")" "$release/bin/ibatd" \
	--config "$lab/h1/ibat.reg" 2>"$scratch/old.log" &
old_daemon=$!
wait_until "the release's ibatd carries traffic to today's" reaches h1 192.0.2.2
assert_eq "it cannot hand over, and an upgrade is told so" 3 "$(on h1 ibatctl restart || echo $?)"
assert_match "--fresh still answers, and says what it cannot do" 'too old to send ARP.*fe80::2:0:0:21' \
	"$(on h1 ibatctl resolve --fresh 192.0.2.2 2>&1)"
assert_match "so does --explain" 'too old to give the age.*fe80::2:0:0:21' \
	"$(on h1 ibatctl resolve --explain 192.0.2.2 2>&1)"
assert_json "the doctor does not vouch for a host that it could not ask" host-untested,host-route \
	'map(select(.host).check) | join(",")' "$(on h1 ibatctl doctor --json 192.0.2.2 203.0.113.1 || true)"
old_names=$(reported_names "$old_ibatctl")
off_link=$(on h1 "$release/static/long_client" <<<'ask ip 203.0.113.1')
assert_match "an address off the link is an error" '^error [0-9]+$' "$off_link"
kill $old_daemon
wait $old_daemon

ibat-lab restart "$lab" h1
wait_until "today's ibatd is back" reaches h1 192.0.2.2
assert_eq "every command of the release gave JSON" 15 \
	"$(sed -n 's/: .*//p' <<<"$old_names" | sort -u | wc -l)"
assert_kept "fields, counters and settings" 500 "$old_names" "$(reported_names ibatctl)"
assert_kept "the same, by the release's ibatctl" 500 "$old_names" "$(reported_names "$old_ibatctl")"

check_clients "static" static
check_clients "on the release's libraries" shared "$release/lib"
check_clients "on today's libraries" shared "$build_dir/lib"
