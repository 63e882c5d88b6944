# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests that read the events of "ibatctl monitor" on a lab's h1.

# shellcheck source=test/support/faults.sh
source "$(dirname "${BASH_SOURCE[0]}")/faults.sh"

events=$scratch/events
pause=0.1
lines_past=0

monitor_start() { # ARGUMENT...
	lines_past=0
	: >"$events"
	start_on h1 ibatctl monitor --json "$@" >>"$events"
	monitor_pid=$!
	reports "the monitor starts" '.event == "started"'
}

monitor_stop() {
	kill "$monitor_pid"
	wait "$monitor_pid" || true
}

from_now_on() {
	lines_past=$(wc -l <"$events")
}

matching() { # JQ-CONDITION
	tail -n +$((lines_past + 1)) "$events" | jq -Rc "fromjson? | select($1)"
}

has_event() { # JQ-CONDITION
	tail -n 12 "$events"
	[[ -n $(matching "$1") ]]
}

reports() { # WHAT JQ-CONDITION
	wait_until "$1" has_event "$2"
}
