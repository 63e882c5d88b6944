# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For guest tests of Link=kernel. They avoid jq, which takes seconds to start when emulated.

# shellcheck source=test/support/guest.sh
source "$(dirname "${BASH_SOURCE[0]}")/guest.sh"

ibatd_log=/run/ibatd.log
ibatd_config=/run/ibat.reg

show_log_on_failure() {
	((exit_status == 0)) || tail -v -n 30 $ibatd_log >&2
}
at_exit show_log_on_failure

# serve [WRAPPER...]: starts ibatd, at first with no settings, whatever the host's /etc has.
serve() {
	[[ -e $ibatd_config ]] || echo REGEDIT4 >$ibatd_config
	"$@" ibatd --config $ibatd_config >>$ibatd_log 2>&1 &
	ibatd_pid=$!
	wait_until "ibatd answers" ibatctl ports
}

stop_serving() {
	kill "$ibatd_pid"
	wait "$ibatd_pid" || fail "ibatd ended with status $?"
}

# fields 'KEY...' COMMAND...: those values of the flat JSON object that COMMAND prints.
fields() {
	local object key values=()
	object=$("${@:2}") || return
	for key in $1; do
		if [[ $object =~ \"$key\":\ *\"?([^\",\}[:space:]]*) ]]; then
			values+=("${BASH_REMATCH[1]}")
		else
			values+=(-)
		fi
	done
	echo "${values[*]}"
}

resolve() { # 'KEY...' ARGUMENT...
	fields "$1" ibatctl resolve --json "${@:2}"
}

# entry_of NAME REPORT: the report from that interface's entry on.
entry_of() {
	local report
	report=$(ibatctl "$2" --json) || return
	[[ ! $report =~ \"(interface|name)\":\ *\"$1\".* ]] || echo "${BASH_REMATCH[0]}"
}

# becomes INTERFACE STATE: the state of an interface that is not served is "-".
becomes() {
	wait_until "$1 is $2" prints "$2" fields state entry_of "$1" ports
}

counter() { # INTERFACE NAME
	fields "$2" entry_of "$1" stats
}
