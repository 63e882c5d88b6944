# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What every test script shares: the built programs on PATH, a scratch directory, assertions and
# clean-up. A test ends at its first failure.
set -Eeuo pipefail
shopt -s inherit_errexit

source_dir=$(realpath -- "$(dirname "${BASH_SOURCE[0]}")/../..")
build_dir=$(realpath -m -- "${IBAT_BUILD_DIR:-$source_dir/build}")
export PATH=$build_dir/bin:$build_dir/test/bin:$PATH:/usr/sbin:/sbin LC_ALL=C.UTF-8

scratch=$(mktemp -d)
exit_commands=()

at_exit() { # COMMAND...: these run last to first, and find the test's status in $exit_status
	exit_commands=("$(printf '%q ' "$@")" "${exit_commands[@]}")
}

clean_up() {
	local exit_status=$? command jobs
	trap - ERR
	set +e
	mapfile -t jobs < <(jobs -pr)
	((${#jobs[@]} == 0)) || kill "${jobs[@]}" 2>/dev/null
	for command in "${exit_commands[@]}"; do
		eval "$command"
	done
	rm -rf "$scratch"
	exit "$exit_status"
}
trap clean_up EXIT
trap '((BASH_SUBSHELL)) || fail "status $? from: $BASH_COMMAND"' ERR

fail() { # MESSAGE...
	printf 'FAIL %s:%s: %s\n' "${0##*/}" "${BASH_LINENO[-2]}" "$*" >&2
	exit 1
}

skip() { # REASON...
	printf 'SKIP: %s\n' "$*" >&2
	exit 77
}

# The rest of the test goes on. ctest lists what is in $IBAT_REPORTS/skipped after its summary.
skip_check() { # WHAT REASON
	local name=${0%.sh}
	printf 'SKIP: %s: %s\n' "$1" "$2" >&2
	[[ -z ${IBAT_REPORTS-} ]] ||
		printf 'skipped check: %s: %s (%s)\n' "${name##*/test/}" "$1" "$2" >>"$IBAT_REPORTS/skipped"
}

pass() { # WHAT
	printf 'ok: %s\n' "$1" >&2
}

require() { # PROGRAM...: skips the test without them
	local program
	for program; do
		type -P "$program" >/dev/null || skip "$program is not installed"
	done
}

mismatch() { # WHAT EXPECTED ACTUAL
	fail "$1"$'\n'"  expected: $2"$'\n'"  actual:   $3"
}

assert_eq() { # WHAT EXPECTED ACTUAL
	[[ $3 == "$2" ]] || mismatch "$@"
	pass "$1"
}

# An empty value is refused too, since a command that failed gives one.
assert_ne() { # WHAT UNWANTED ACTUAL
	[[ -n $3 && $3 != "$2" ]] || mismatch "$1" "a value other than '$2'" "$3"
	pass "$1"
}

assert_match() { # WHAT REGEX ACTUAL
	[[ $3 =~ $2 ]] || mismatch "$1" "a match of $2" "$3"
	pass "$1"
}

assert_le() { # WHAT LIMIT ACTUAL
	[[ $3 =~ ^-?[0-9]+$ && $3 -le $2 ]] || mismatch "$1" "at most $2" "$3"
	pass "$1"
}

assert_ge() { # WHAT LIMIT ACTUAL
	[[ $3 =~ ^-?[0-9]+$ && $3 -ge $2 ]] || mismatch "$1" "at least $2" "$3"
	pass "$1"
}

assert_json() { # WHAT EXPECTED JQ-FILTER JSON: strings are compared bare, the rest compact
	local actual
	actual=$(jq -rc "$3" <<<"$4") || actual=$4
	assert_eq "$1" "$2" "$actual"
}

assert_ok() { # WHAT COMMAND...
	local output
	output=$("${@:2}" 2>&1) || mismatch "$1" "success of ${*:2}" "status $?: $output"
	pass "$1"
}

assert_silent() { # WHAT COMMAND...: it succeeds, and prints nothing on standard output
	local output
	output=$("${@:2}") || mismatch "$1" "success of ${*:2}" "status $?: $output"
	assert_eq "$1" '' "$output"
}

assert_fails() { # WHAT REGEX COMMAND...: it fails, and says so on standard error
	local errors
	if errors=$("${@:3}" 2>&1 >/dev/null); then
		mismatch "$1" "failure of ${*:3}" "success"
	fi
	assert_match "$1" "$2" "$errors"
}

# wait_until WHAT COMMAND...: repeats COMMAND until it succeeds, for $wait_limit seconds at most.
wait_until() {
	local end=$((SECONDS + ${wait_limit:-60})) output=$scratch/wait.$BASHPID
	until "${@:2}" >"$output" 2>&1; do
		((SECONDS < end)) || mismatch "$1" "success of ${*:2} in ${wait_limit:-60} s" "$(<"$output")"
		sleep "${pause:-0.1}"
	done
	pass "$1"
}

# prints EXPECTED COMMAND...: a condition for wait_until.
prints() {
	local actual
	actual=$("${@:2}") || return
	echo "'$actual', not '$1'"
	[[ $actual == "$1" ]]
}

# json JQ-FILTER COMMAND...: filters what COMMAND prints.
json() {
	"${@:2}" | jq -rc "$1"
}

limits_found() { # [WRAPPER...]: the names of the limits that the doctor reports
	{ "$@" ibatctl doctor --json 2>/dev/null || true; } | jq -r 'map(.limit // empty) | unique | join(" ")'
}

recipe() { # HEADING: the first block under it in docs/bridging.md
	awk -v heading="$1" '
		/^#+ / && !inside { sub(/^#+ /, ""); wanted = $0 == heading }
		wanted && /^```/ { if (inside++) exit; next }
		inside' "$source_dir/docs/bridging.md" | grep .
}

threads_stopped() { # PID
	awk '$1 == "State:" && $2 != "T" { exit 1 }' "/proc/$1"/task/*/status
}

# kill returns at once, and a process's threads may run on for a while.
suspend_process() { # PID
	kill -STOP "$1"
	pause=0.01 wait_until "process $1 has stopped" threads_stopped "$1"
}

# Naming the component spares install_manifest.txt, which lists the user's own installation and,
# after "sudo cmake --install", is root's.
install_into() { # PREFIX
	cmake --install "$build_dir" --component Unspecified --prefix "$1" >/dev/null
}

sanitized() {
	grep -q '^IBAT_SANITIZE:STRING=.' "$build_dir/CMakeCache.txt"
}
