# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The promised times of recovery. A test's own checks count against them, so on an overloaded machine
# or under a sanitizer a missed one is a skipped check, not a failure, unless IBAT_BOUNDS=strict.

bounds_mode() {
	local load
	read -r load _ </proc/loadavg
	if [[ -n ${IBAT_BOUNDS-} ]]; then
		echo "$IBAT_BOUNDS"
	elif sanitized || ((${load%.*} > $(nproc))); then
		echo lenient
	else
		echo strict
	fi
}

within_bound() { # WHAT SECONDS MILLISECONDS-TAKEN
	(($3 > $2 * 1000)) || return 0
	[[ $(bounds_mode) == lenient ]] || fail "$1: $3 ms, and the bound is $2 s"
	echo "$1: $3 ms" >&2
	skip_check "recovery within $2 s" "it took longer, on a machine too slow to tell"
}

now_ms() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

subnet_up_ms() { # OPENSM-LOG: when it last said so
	date +%s%3N -d "$(awk '/SUBNET UP/ { stamp = sprintf("%s %s %s.%06d", $1, $2, $3, $4) }
		END { print stamp }' "$1")"
}
