# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests that harm a lab's daemons while clients go on looking up.

# shellcheck source=test/support/recovery.sh
source "$(dirname "${BASH_SOURCE[0]}")/recovery.sh"

declare -A client_pid

daemon_pid() { # HOST
	cat "$lab/$1/ibatd.pid"
}

crash() { # HOST: kills its daemon, and starts another
	kill -KILL "$(daemon_pid "$1")"
	ibat-lab restart "$lab" "$1"
}

client_start() { # FROM TO PAUSE-MS [DLID]
	start_on "$1" steady_lookups "$3" "192.0.2.${2#h}" "$(gid_of "$2")" "${4:-0}" >"$scratch/$1$2"
	client_pid[$1$2]=$!
	wait_until "$1 is looking up $2" grep -q ready "$scratch/$1$2"
}

client_stop() { # FROM TO
	kill "${client_pid[$1$2]}" || true
	wait "${client_pid[$1$2]}" || fail "$1's client ended with status $?"
	pass "$1's client never crashed, hung or got a wrong record: $(tail -n 1 "$scratch/$1$2")"
}

# In kB. Shared tables and rings are left out: they have a fixed size, and are touched by degrees.
private_memory() { # HOST
	awk '$1 == "RssAnon:" { print $2 }' "/proc/$(daemon_pid "$1")/status"
}

descriptors() { # HOST
	find "/proc/$(daemon_pid "$1")/fd" -mindepth 1 | wc -l
}
