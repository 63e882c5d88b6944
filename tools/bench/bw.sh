# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $seconds and $lab are bench's
# Programs on <ibat/frames.h>, beside one TCP stream through the TAPs of two lab hosts.

run_bw() { # OPTION...
	ibat-bw --seconds "$seconds" --json "$@" 2>>"$work/background.log"
}

listens() { # exec | umad
	[[ $(ibat-lab "$1" "$lab" h2 ss -Hltn) ]]
}

between_nodes() {
	local bw=(ibat-bw --fabric "$lab/live/fabric")
	ibat-lab umad "$lab" h2 "${bw[@]}" --listen 2>>"$work/background.log" &
	wait_until listens umad
	ibat-lab umad "$lab" h1 "${bw[@]}" --seconds "$seconds" --json 127.0.0.1 \
		2>>"$work/background.log" | jq .gbps
	wait $!
}

through_taps() {
	on h2 iperf3 --server --one-off --idle-timeout 30 >/dev/null &
	wait_until listens exec
	on h1 iperf3 --client 192.0.2.2 --congestion cubic --time "$seconds" --json |
		jq -r '.error // .end.sum_received.bits_per_second / 1e9'
	wait $!
}

bandwidth() { # CONTENDER
	case $1 in
	TCP*) through_taps ;;
	*'lab hosts') between_nodes ;;
	*'at 4092') run_bw | jq .gbps ;;
	*) run_bw --size 2044 | jq .gbps ;;
	esac
}

round_trip() {
	run_bw --latency | jq .median_us
}

lab_up
wait_until on h1 ping -c 1 -W 1 192.0.2.2
compare "ibat-bw, MTU 2044" Gb/s bandwidth 'ibat-bw>=30' 'TCP through the TAPs, CUBIC>=2' \
	'ibat-bw between lab hosts' 'ibat-bw at 4092'
compare "ibat-bw round trip, 64 bytes" µs round_trip ibat-bw
