#!/bin/bash
# SPDX-License-Identifier: MIT
# PathRecordSource changes under a ping flood.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

lab_up --partitions partitions.conf --qos qos-policy.conf
wait_until "h2 answers" reaches h1 192.0.2.2

flood_start h1 192.0.2.2
# Each of the six changes that there are.
for source in SA Auto Broadcast Auto SA Broadcast; do
	set_on h1 PathRecordSource $source
	set_on h2 PathRecordSource $source
	flood_flows h1
done
flood_stop "no ping is lost" h1
assert_ge "the datapath did ask the SA" 1 "$(path_queries h1)"
