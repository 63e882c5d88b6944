#!/bin/bash
# SPDX-License-Identifier: MIT
# The demo and the benchmark run, and show what they claim to.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

require_lab
require iperf3 socat

output=$(ibat-demo 2> >(tee "$scratch/errors" >&2))
assert_fails "ibatctl's notes stay out of the demo" '' grep 'ibatctl: note' "$scratch/errors"
assert_match "the demo says what is simulated" 'simulator' "$output"
assert_match "it shows both rates" 'rate +10 Gb/s +100 Gb/s' "$output"
assert_match "both service levels" 'service level +0 +2 ' "$output"
assert_match "the queries" "OpenSM's log +0 +1"$'\n' "$output"
assert_match "TCP on the group's path, and no faster" \
	'arrived at ([0-9](\.[0-9])?|10) Gb/s[^:]* 2044 bytes[^:]*: 0\..*BulkPathQuery=1' "$output"
assert_match "then with the bulk query" 'BulkPathQuery=1.*arrived at [0-9.]+ Gb/s' "$output"
assert_match "and which congestion control that was" 'TCP used ' "$output"

output=$("$source_dir/tools/bench/bench" --rounds 1 --seconds 1 tcp)
for row in 'MTU 2044 \| ibat' 'MTU 4092 \| ibat' '\| veth' '\| socat'; do
	assert_match "the benchmark has a row for ${row//\\| /}" "$row \| [0-9.]+ Gb/s" "$output"
done
for unit in % 'Gb/s per core' 'of the sum' MiB; do
	assert_match "and a figure in $unit" "\| ibat \| [0-9.]+ $unit \|" "$output"
done
