# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $seconds is bench's
# The datapath and the soft link alone, without the host's IP stack.

declare -A options=([ibat]='' ['bare ring']=--bare ['ibat at 2044']='--size 2044')

bandwidth() { # CONTENDER
	local words
	read -ra words <<<"${options[$1]}"
	ibat-bw "${words[@]}" --seconds "$seconds" --json 2>/dev/null | jq ".${field:-gbps}"
}

peak() { # CONTENDER
	field=peak_gbps bandwidth "$1"
}

round_trip() {
	ibat-bw --latency --seconds "$seconds" --json 2>/dev/null | jq .median_us
}

compare "ibat-bw, 4092 bytes" Gb/s bandwidth ibat 'bare ring>=0.7' 'ibat at 2044'
compare "ibat-bw, best tenth of a second" Gb/s peak ibat 'bare ring>=0.7'
compare "ibat-bw round trip, 64 bytes" µs round_trip ibat
