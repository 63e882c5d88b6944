# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The part of lab/wine.sh that is about settings. Wine and the relay run on h1.
# shellcheck disable=SC2154 # $scratch and $lab are the test's

control_set='HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet'
service_key=$control_set'\Services\ipoib\Parameters'
class_key=$control_set'\Control\Class\{4D36E972-E325-11CE-BFC1-08002BE10318}'
relay_log=$scratch/relay.log

relay_start() { # COMMAND...
	start_on h1 "$@" 2>>"$relay_log"
	relay=$!
	wait_until "the relay listens" listening h1 7079
}

relay_stop() {
	kill "$relay"
	wait "$relay" || true
}

wine_reg() { # ACTION KEY ARGUMENT...
	on h1 wine reg.exe "$@" /f >/dev/null
}

in_wine() { # KEY NAME: its data, or nothing
	{ on h1 wine reg.exe query "$1" /v "$2" 2>/dev/null || true; } | tr -d '\r' |
		awk '/ REG_/ { print $3 }'
}

in_ibatd() { # NAME [OPTION...]
	on h1 ibatctl reg get "$@"
}

is_put_back() { # WHAT REASON KEY NAME DATA-AFTERWARDS
	wait_until "$1 is logged" grep "refused and put back: .*$2" "$relay_log"
	pause=0.3 wait_until "and put back" prints "$5" in_wine "$3" "$4"
}

record_from() { # SOURCE
	json .record on h1 ibatctl resolve --from "$1" --json 192.0.2.2
}

add_disabled_adapter() {
	printf '%s\n' REGEDIT4 "[$class_key\\0009]" '"Enabled"="0"' '"Link"="soft"' | on h1 ibatctl reg import -
	pause=0.3 wait_until "a new key appears" prints soft in_wine "$class_key\\0009" Link
}

lacks_adapter() { # NUMBER
	[[ $(in_ibatd Link --adapter "$1" 2>&1) == *"there is no adapter"* ]]
}

check_wine_settings() {
	local source first
	pause=0.3 wait_until "Wine has ibatd's settings" prints soft in_wine "$class_key\\0000" Link
	assert_eq "which win over what the prefix held before" 1000 "$(in_ibatd SaTimeout)"
	assert_eq "and replace it" "" "$(in_wine "$service_key" SaTimeout)"

	set_on h1 PathRecordSource Auto
	pause=0.3 wait_until "a change by ibatctl reaches Wine" prints Auto in_wine "$service_key" PathRecordSource
	for source in SA Broadcast; do
		wine_reg add "$service_key" /v PathRecordSource /d $source
		first=$(ask "$MAC_TO_PATH" "$(by_mac "$mac2")" 64)
		assert_eq "after reg.exe add, the next lookup uses $source" "$(record_from "${source,,}")" "$first"
	done
	assert_ne "and the two differ" "$(record_from sa)" "$(record_from broadcast)"

	wine_reg add "$class_key\\0000" /v SaRetries /t REG_DWORD /d 17
	wait_until "an adapter's value is carried with no lookup" prints 17 in_ibatd SaRetries --adapter 0
	wine_reg add "$class_key\\0000" /v SaRetries /t REG_DWORD /d 0
	is_put_back "a value out of range" 'SaRetries must be' "$class_key\\0000" SaRetries 0x11
	wine_reg delete "$class_key\\0000" /v SaRetries
	wait_until "a deletion is carried" prints 10 in_ibatd SaRetries --adapter 0
	wine_reg add "$service_key" /v Long /d "$(repeat x 3000)"
	is_put_back "a value that is too long" 'limit is 4096' "$service_key" Long ""

	wine_reg add "$class_key\\0042" /v DriverDesc /d Ethernet
	wine_reg add "$class_key\\0042" /v PathRecordSource /d SA
	is_put_back "a setting for no adapter" 'no adapter has that key' "$class_key\\0042" PathRecordSource ""
	assert_eq "another card's values are left alone" Ethernet "$(in_wine "$class_key\\0042" DriverDesc)"

	add_disabled_adapter
	wine_reg delete "$class_key\\0009"
	wait_until "a key's deletion is carried" lacks_adapter 9
	add_disabled_adapter
	printf '%s\n' REGEDIT4 "[-$class_key\\0009]" | on h1 ibatctl reg import -
	pause=0.3 wait_until "and goes" prints "" in_wine "$class_key\\0009" Link

	relay_stop
	wine_reg add "$service_key" /v SaTimeout /d 1500
	set_on h1 BCJoinRetry 40
	on h1 wineserver --kill
	on h1 wineserver --wait
	relay_start ibat-wine-relay
	on h1 wineserver --persistent
	pause=0.3 wait_until "a new Wine catches up" prints 40 in_wine "$service_key" BCJoinRetry
	wait_until "a change waits for the relay" prints 1500 in_ibatd SaTimeout
	assert_eq "and undoes no other" 40 "$(in_ibatd BCJoinRetry)"
}

# A second prefix would take long to make, so the other user says what its driver would.
deletion_by() { # WRAPPER...: prints the Win32 error
	local name=SaTimeout request
	request=0200a71b17010000$(le32 $((48 + ${#service_key} + ${#name})))$(zeros 4)
	request+=$(le32 ${#service_key})$(le32 ${#name})$(zeros 40)
	# shellcheck disable=SC2001,SC2016 # the inner shell expands them
	on h1 "$@" bash -c 'exec 3<>/dev/tcp/127.0.0.1/7079; printf %b%s "$1" "$2" >&3; od -An -N4 -tu4 <&3' \
		- "$(sed 's/../\\x&/g' <<<"$request")" "$service_key$name" | xargs
}

check_wine_privilege() {
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	if ! on h1 "${nobody[@]}" true; then
		skip_check "settings from another user's Wine" "only root can become another user"
		return
	fi
	set_on h1 SaTimeout 1200
	assert_eq "root's relay refuses another user" "5 1200" "$(deletion_by "${nobody[@]}") $(in_ibatd SaTimeout)"
	assert_ok "by number" grep 'refused and put back: user 65534 deleted Parameters.SaTimeout: only root' "$relay_log"
	assert_eq "the same from root is carried" "0 1000" "$(deletion_by env) $(in_ibatd SaTimeout)"

	set_on h1 SaTimeout 1300
	pause=0.3 wait_until "Wine is in step" prints 1300 in_wine "$service_key" SaTimeout
	relay_stop
	chmod a+x "$scratch" "$lab" "$lab/h1"
	install -m 755 "$(type -P ibat-wine-relay)" "$scratch"
	relay_start "${nobody[@]}" "$scratch/ibat-wine-relay"
	wine_reg add "$service_key" /v SaTimeout /d 1400
	is_put_back "a change through another user's relay" 'the relay itself' "$service_key" SaTimeout 1300
	wine_reg delete "$service_key"
	is_put_back "a key's deletion" 'user 0 deleted Parameters' "$service_key" SaTimeout 1300
	assert_eq "ibatd has neither" 1300 "$(in_ibatd SaTimeout)"
}
