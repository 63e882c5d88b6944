#!/bin/bash
# SPDX-License-Identifier: MIT
# The soft link keeps to a path's rate, and bulk traffic gets the SA's path. A slow machine can only
# lower a speed, so the only bound on one here is from above.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require socat

stream_start() {
	start_on h2 socat -u -b 262144 TCP-LISTEN:5001,reuseaddr /dev/null
	wait_until "h2 listens" listening h2 5001
	wait_until "h1 reaches it" reaches h1 192.0.2.2
	start_on h1 socat -u -b 262144 /dev/zero TCP:192.0.2.2:5001
	stream=$!
}

assert_within_rate() { # WHAT GBPS: over at least 200 MB
	local start=${EPOCHREALTIME/./} before after
	before=$(counter h2 rx_bytes)
	wait_until "the stream flows" counter_reaches h2 rx_bytes $((before + 200000000))
	after=$(counter h2 rx_bytes)
	# The receive buffers and the sender's queue may have been full at the start.
	assert_le "$1" $((($2 * 125 * (${EPOCHREALTIME/./} - start)) + 16000000)) $((after - before))
}

holds_nothing_back() {
	local paced bytes
	paced=$(counter h1 soft_tx_paced) bytes=$(counter h1 tx_bytes)
	wait_until "the stream flows" counter_reaches h1 tx_bytes $((bytes + 50000000))
	prints "$paced" counter h1 soft_tx_paced
}

shared_memory_below() { # HOST KIB
	(($(awk '$1 == "RssShmem:" { print $2 }' "/proc/$(<"$lab/$1/ibatd.pid")/status") < $2))
}

echo 'Default=0x7fff, ipoib, rate=2 : ALL=full ;' >"$scratch/partitions"
lab_up --partitions "$scratch/partitions" --set BulkPathQuery=0
no_sa_retries h1
stream_start
assert_within_rate "the group's 2.5 Gb/s hold" 3
assert_eq "and cost the SA nothing" 0 "$(path_queries)"

set_on h1 BulkPathQuery 1
wait_until "bulk traffic asks the SA" prints 1 path_queries h1
wait_until "and is no longer paced" holds_nothing_back
assert_eq "a lookup still has the group's rate" 2.5 "$(resolved h1 192.0.2.2 .rate_gbps)"
assert_eq "there was one query, and none for the acknowledgements" 1 "$(path_queries)"

# A burst for a stopped receiver makes the ring as large as it gets.
receiver=$(<"$lab/h2/ibatd.pid")
end_job "$stream"
at_exit kill -CONT "$receiver"
suspend_process "$receiver"
dropped=$(counter h1 soft_tx_no_buffer)
start_on h1 socat -u -b 2000 /dev/zero UDP-SENDTO:192.0.2.2:9
stream=$!
wait_until "h2's buffers fill" counter_reaches h1 soft_tx_no_buffer $((dropped + 1))
end_job "$stream"
kill -CONT "$receiver"
start_on h1 ping -q -i 0.2 192.0.2.2 >/dev/null
stream=$!
wait_until "a sender of light traffic gives the ring's memory back" shared_memory_below h1 6000
wait_until "and so does its receiver" shared_memory_below h2 6000
end_job "$stream"
lab_down

lab_up --no-sm
stream_start
assert_ok "with no subnet manager nothing is paced" holds_nothing_back
end_job "$stream"
set_on h1 GroupRate 5
adapter_up h1 ibe0
stream_start
assert_within_rate "unless GroupRate is set" 5
end_job "$stream"
