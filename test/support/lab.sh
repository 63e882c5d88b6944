# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests in test/lab: a lab in $lab that is taken down when the test ends.

# shellcheck source=test/support/assert.sh
source "$(dirname "${BASH_SOURCE[0]}")/assert.sh"
# shellcheck source=tools/lab/cache.sh
source "$source_dir/tools/lab/cache.sh"

lab=$scratch/lab

require_lab() {
	require ibsim saquery jq ip ping
	find_opensm >/dev/null || skip "OpenSM is missing"
	unshare --net true || unshare --map-root-user --net true || skip "no network namespaces"
	(: <>/dev/net/tun) || skip "/dev/net/tun cannot be opened"
}

lab_finish() { # DIR
	local log
	if ((exit_status != 0 && exit_status != 77)); then
		for log in "$1"/*/ibatd.log; do
			[[ ! -s $log ]] || tail -v -n 25 "$log" >&2
		done
	fi
	ibat-lab down "$1"
}

lab_up() { # IBAT-LAB-OPTION...
	require_lab
	at_exit lab_finish "$lab"
	ibat-lab up "$lab" "$@"
}

lab_down() {
	ibat-lab down "$lab"
}

on() { # HOST COMMAND...
	ibat-lab exec "$lab" "$@"
}

# start_on HOST COMMAND...: in the background, with the command's own pid in $!.
start_on() {
	ibat-lab exec "$lab" "$@" &
}

umad_on() { # NODE COMMAND...
	ibat-lab umad "$lab" "$@"
}

sm() { # start | stop | kill | reload | LINE
	ibat-lab sm "$lab" "$@"
}

ibsim_console() { # LINE
	ibat-lab console "$lab" "$1"
}

listening() { # HOST TCP-PORT
	[[ -n $(on "$1" ss -Hltn "sport = :$2") ]]
}

reaches() { # HOST ADDRESS
	on "$1" ping -c 1 -W 1 "$2"
}

assert_reaches() { # WHAT HOST ADDRESS: at the first try, however long the answer takes
	assert_ok "$1" on "$2" ping -c 1 -W 60 "$3"
}

assert_unreachable() { # WHAT HOST ADDRESS
	assert_match "$1" '1 packets transmitted, 0 received' "$(reaches "$2" "$3" 2>&1)"
}

link_state() { # HOST: of its first adapter
	json '.[0].state' on "$1" ibatctl ports --json
}

# path_queries [HOST]: how many PathRecord requests OpenSM has logged, from mixed6.topo's HOST or all.
path_queries() {
	local guid=${1:+0x20000000000${1#h}1}
	awk -v guid="$guid" '/osm_pr_rcv_process: Requester port GUID/ && (!guid || $NF == guid) { n++ }
		END { print n + 0 }' "$lab/opensm.log"
}

# For tests that count a host's SA requests: it sends none again because OpenSM was slow.
no_sa_retries() { # HOST
	set_on "$1" SaTimeout 60000
}

set_on() { # HOST NAME VALUE
	on "$1" ibatctl reg set "$2" "$3" >/dev/null
}

resolved() { # HOST ADDRESS JQ-FILTER
	json "$3" on "$1" ibatctl resolve "$2" --json
}

echo_counts() { # HOST: the echo requests that its kernel has sent, and the replies
	on "$1" nstat -asz IcmpOutEchos IcmpInEchoReps |
		awk '{ n[$1] = $2 } END { print n["IcmpOutEchos"], n["IcmpInEchoReps"] }'
}

unanswered_echoes() { # HOST
	echo_counts "$1" | awk '{ print $1 - $2 }'
}

echo_replies_reach() { # HOST COUNT
	(($(echo_counts "$1" | cut -d' ' -f2) >= $2))
}

declare -A flood_pid flood_excused

flood_start() { # HOST ADDRESS
	flood_excused[$1]=$(unanswered_echoes "$1")
	start_on "$1" nice ping -q -f "$2" >/dev/null
	flood_pid[$1]=$!
	flood_flows "$1"
}

flood_flows() { # HOST
	wait_until "$1's flood flows" \
		echo_replies_reach "$1" $(($(echo_counts "$1" | cut -d' ' -f2) + 200))
}

# flood_stop WHAT HOST: asserts that nothing was lost. ping's own count would miss a reply on its way.
flood_stop() {
	flood_flows "$2"
	kill "${flood_pid[$2]}"
	wait "${flood_pid[$2]}" || true
	wait_limit=10 wait_until "$1" prints "${flood_excused[$2]}" unanswered_echoes "$2"
}
