#!/bin/bash
# SPDX-License-Identifier: MIT
# A monitor that has missed something says so, once, and goes on with its watches.
# shellcheck source=test/support/monitor.sh
source "$(dirname "$0")/../support/monitor.sh"

has_sl() { # WHAT SL
	reports "$1" ".event == \"path-changed\" and .sl == $2"
}

gaps() {
	matching '.event | test("look-again|provider-lost")' | jq -rs 'map(.event) | join(" ")'
}

lab_up --hosts h1,h2,h3
assert_ok "the functions" on h1 monitor_calls
assert_match "the doctor tells of the limit that they crossed" watches "$(limits_found on h1)"
assert_fails "there is no timeout to give" 'not for monitor' on h1 ibatctl monitor --timeout 5 192.0.2.2

monitor_start 192.0.2.2
has_sl "the path is watched" 0

# More events than the socket and the daemon hold for one reader. Each address comes and goes.
suspend_process "$monitor_pid"
rounds=$(($(</proc/sys/net/core/wmem_default) / 240 / 250 + 4))
for ((round = 0; round < rounds; round++)); do
	for action in add delete; do
		seq -f "address $action 198.51.100.%.0f/32 dev ibe0" 250 | on h1 ip -batch -
		on h1 ibatctl ports >/dev/null
	done
done
set_on h1 ServiceLevel 1
kill -CONT "$monitor_pid"
has_sl "a slow reader learns of the path that changed in the gap" 1
assert_eq "after one look-again" look-again "$(gaps)"

from_now_on
on h1 ibatctl restart
set_on h1 ServiceLevel 3
has_sl "the watch outlives a restart" 3
assert_eq "which gives one look-again" look-again "$(gaps)"

from_now_on
suspend_process "$monitor_pid"
on h1 ip address add 192.0.2.60/24 dev ibe0
on h1 ibatctl restart
set_on h1 ServiceLevel 4
kill -CONT "$monitor_pid"
has_sl "also if the reader sleeps through it" 4
assert_eq "and that too gives one" look-again "$(gaps)"
on h1 ip address delete 192.0.2.60/24 dev ibe0
reports "addresses are reported again" '.event == "address-removed" and .address == "192.0.2.60/24"'

from_now_on
kill -KILL "$(daemon_pid h1)"
reports "a crash is reported" '.event == "provider-lost" and (.error | test("ibatd"))'
assert_fails "no monitor starts meanwhile" 'not running' on h1 ibatctl monitor
ibat-lab restart "$lab" h1
set_on h1 ServiceLevel 2
has_sl "the next daemon has the watch" 2
assert_eq "and there is one look-again" "provider-lost look-again" "$(gaps)"
monitor_stop

# With nothing cached, each answer of the SA invalidates the other watch's path.
set_on h1 PathCacheTimeout 0
no_sa_retries h1
start_on h1 ibatctl monitor --from sa --service-id 1 192.0.2.2 >"$scratch/other"
wait_until "another monitor has its path" grep -q path-changed "$scratch/other"
monitor_start --from sa --service-id 2 192.0.2.2
has_sl "so has this one" 2
queries=$(path_queries h1) since=$SECONDS
sleep 1
queries=$(($(path_queries h1) - queries))
assert_le "they do not keep each other asking" $((SECONDS - since + 3)) "$queries"
