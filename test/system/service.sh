#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatd as a service: readiness, reloading on SIGHUP, and a log fit for the journal.
# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

require socat
log=$scratch/journal

logged() { # REGEX
	grep -E "$1" "$log"
}

reload_until_limited() {
	kill -HUP "$daemon_pid"
	logged '^<4>[0-9]+ more lines of this level were left out$'
}

service_file >"$config"
: >"$log"
journal=$(stat -c %d:%i "$log")
for notify in "$scratch/notify" "@$scratch"; do
	address=UNIX-RECV:$notify
	[[ $notify != @* ]] || address=ABSTRACT-RECV:${notify#@}
	socat -u "$address" - >"$scratch/state" &
	wait_until "the manager listens on $notify" grep -qF " $notify" /proc/net/unix
	[[ -z ${daemon_pid-} ]] || daemon_stop
	NOTIFY_SOCKET=$notify JOURNAL_STREAM=$journal ibatd --config "$config" 2>>"$log" &
	daemon_pid=$!
	wait_until "ibatd says that it is ready" prints READY=1 cat "$scratch/state"
	assert_eq "and by then it answers" 1000 "$(json .value ibatctl reg get SaTimeout --json)"
done

service_file '"SaTimeout"="2500"' >"$config"
kill -HUP "$daemon_pid"
wait_until "SIGHUP is logged at level 6" logged '^<6>the settings have been reloaded$'
assert_eq "the new value is in effect" 2500 "$(json .value ibatctl reg get SaTimeout --json)"

service_file '"SaTimeout"="3000"' 'nonsense' >"$config"
kill -HUP "$daemon_pid"
wait_until "a broken file is an error, with its line" logged '^<3>the settings stay.*ibat.reg:6'
assert_eq "the old value stays" 2500 "$(json .value ibatctl reg get SaTimeout --json)"

assert_fails "another stream gets words, not numbers" '^ibatd: error: ' \
	env "JOURNAL_STREAM=$journal" ibatd --check --config "$config"

for key in {1..100}; do
	printf '%s\n' "[HKEY_LOCAL_MACHINE\\SOFTWARE\\$key]" '"PathRecordSource"="SA"'
done | cat <(service_file) - >"$config"
wait_until "a flood of warnings is cut short, and counted" reload_until_limited
assert_eq "after 200 of them" 200 "$(sed '/left out$/,$d' "$log" | grep -c '^<4>')"
assert_ge "other levels go on meanwhile" 4 "$(sed '/left out$/,$d' "$log" | grep -c '^<6>.*reloaded')"
kill -HUP "$daemon_pid"
wait_until "warnings come again" awk '/left out$/ { again = 1 } again && /^<4>.*ibat.reg/ { n++ }
	END { exit !n }' "$log"
daemon_stop
