# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $here, $seconds, $lab and $work are bench's
# The paths to 647 hosts, from one table or from single queries. The table's other 55 paths, to the
# switches and to the host itself, are paid for and not counted.

mapfile -t gids < <(seq 33 16 $((648 * 16 + 1)) | xargs printf 'fe80::2:0:0:%x\n')

# Prints the paths a second.
fetch() { # CONTENDER
	local call=bulk
	case $1 in
	libibumad*)
		ibat-lab umad "$lab" h1 ibat-sa-serial "$seconds" "${gids[@]}"
		return
		;;
	prefetch) call=prefetch ;;
	esac
	on h1 ibat-rate --json --seconds "$seconds" --call $call --gid "${gids[@]}" | jq .per_second
}

paths_per_second() { # CONTENDER: in thousands
	fetch "$1" | jq '. / 1000'
}

# ibsim counts what crosses the switch port that h1 is on. The query about it comes from elsewhere.
packets_so_far() {
	ibat-lab umad "$lab" h648 perfquery -G 0x0002000200000100 1 |
		awk -F '[.:]+' '/^Port(Xmit|Rcv)Pkts/ { n += $2 } END { print n }'
}

fetch_once() { # CONTENDER
	if [[ $1 == prefetch ]]; then
		on h1 ibatctl prefetch --fresh
	else
		on h1 ibatctl resolve --from sa --fresh --gid "${gids[@]}"
	fi >/dev/null
}

packets() { # CONTENDER
	local before
	before=$(packets_so_far)
	fetch_once "$1"
	echo $(($(packets_so_far) - before))
}

sm_nanoseconds() {
	awk '{ n += $1 } END { printf "%.0f\n", n }' "/proc/$(<"$lab/opensm.pid")"/task/*/schedstat
}

# Each contender runs for at least $seconds, and at most one pass longer.
sm_milliseconds() { # CONTENDER: for all the paths once
	local before rate
	before=$(sm_nanoseconds)
	rate=$(fetch "$1")
	jq -n "($(sm_nanoseconds) - $before) / 1e6 / ($rate * $seconds / ${#gids[@]})"
}

"$here/fat-tree" >"$work/fat-tree.topo"
lab_up --topology "$work/fat-tree.topo" --hosts h1
# OpenSM's default: writing each request to the log would be all that we measured.
ibat-lab sm "$lab" 'loglevel 0x03' >/dev/null

compare "Packets for the paths to 647 hosts" packets packets prefetch 'single queries<=0.4'
compare "Paths to 647 hosts" thousand/s paths_per_second prefetch 'libibumad, one at a time>=10' \
	'single queries, all at once'
compare "OpenSM's processor time for those paths" ms sm_milliseconds prefetch \
	'libibumad, one at a time' 'single queries, all at once'
