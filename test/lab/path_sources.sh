#!/bin/bash
# SPDX-License-Identifier: MIT
# What each PathRecordSource answers, on a subnet where the group and the path differ.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

lab_up --partitions partitions.conf --qos qos-policy.conf --hosts h1,h2,h3,h4,h5
summary='[.source, .dgid, .slid, .dlid, .pkey, .mtu, .rate_gbps, .sl]'

assert_eq "Broadcast gives the group's rate and SL" \
	'["broadcast","fe80::2:0:0:21",11,12,65535,2048,10,0]' "$(resolved h1 192.0.2.2 "$summary")"
assert_eq "and so does the device" $'0xffff\t11\t12\t0x84\t0x83\t0x92\t0x0' \
	"$(on h1 device_lookup 192.0.2.2)"

set_on h1 PathRecordSource SA
assert_eq "SA gives the path's" \
	'["sa","fe80::2:0:0:21",11,12,65535,2048,100,2]' "$(resolved h1 192.0.2.2 "$summary")"

set_on h1 PathRecordSource Broadcast
assert_eq "going back forgets the SA's answer" '["broadcast",10,0]' \
	"$(resolved h1 192.0.2.2 '[.source, .rate_gbps, .sl]')"

set_on h1 PathRecordSource Auto
suspend_process "$(<"$lab/opensm.pid")"
assert_eq "Auto does not wait for the SA" '["broadcast",14,10,0]' \
	"$(resolved h1 192.0.2.4 '[.source, .dlid, .rate_gbps, .sl]')"
kill -CONT "$(<"$lab/opensm.pid")"
wait_until "and takes its answer when it comes" \
	prints '["sa",14,40,2]' resolved h1 192.0.2.4 '[.source, .dlid, .rate_gbps, .sl]'

for host in h{1..5}; do
	set_on "$host" PathRecordSource 1
done
rows=0
while read -r from to expected; do
	assert_eq "MAC_TO_PATH from $from to $to" "$expected" \
		"$(on "$from" device_lookup "192.0.2.${to#h}")"
	rows=$((rows + 1))
done < <(grep -v '^#' "$source_dir/test/data/default_partition_paths.tsv")
assert_eq "every pair was tried" 25 $rows
