# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For lab tests: one long_client on h1, which keeps its connection and its table between commands.

# shellcheck source=test/support/recovery.sh
source "$(dirname "${BASH_SOURCE[0]}")/recovery.sh"

client_start() {
	mkfifo "$scratch/commands" "$scratch/answers"
	ibat-lab exec "$lab" h1 long_client <"$scratch/commands" >"$scratch/answers" &
	client_pid=$!
	exec {commands}>"$scratch/commands" {answers}<"$scratch/answers"
}

client_stop() {
	kill "$client_pid"
	wait "$client_pid" || true
}

client() { # WORD...
	local answer
	echo "$*" >&"$commands"
	read -r -t 60 -u "$answers" answer || fail "long_client did not answer: $*"
	echo "$answer"
}

signal_daemon() { # SIGNAL
	kill "-$1" "$(<"$lab/h1/ibatd.pid")"
}
