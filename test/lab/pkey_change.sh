#!/bin/bash
# SPDX-License-Identifier: MIT
# The administrator changes who is in a partition.
# shellcheck source=test/support/recovery.sh
source "$(dirname "$0")/../support/recovery.sh"

# partition H2-MEMBERSHIP: h1 is a full member and h3 a limited one.
partition() {
	echo 'Default=0x7fff, ipoib : ALL=full ;'
	echo "blue=0x0001, ipoib : 0x0002000000000011=full, 0x0002000000000031=limited" \
		"${1:+, 0x0002000000000021=$1} ;"
}

repartition() { # H2-MEMBERSHIP
	partition "$1" >"$lab/lab.partitions"
	sm reload
	recovery_start=$(now_ms)
}

partition full >"$scratch/partitions"
lab_up --partitions "$scratch/partitions" --hosts h1,h2,h3 --set PartitionKey=0x8001
assert_eq "a full member's record has the bit" $((0x8001)) "$(resolved h2 192.0.2.3 .pkey)"
wait_until "and it reaches a limited one" reaches h2 192.0.2.3

repartition ''
in_time "h2 notices that it is out" prints no-pkey link_state h2
assert_fails "and gives no path" 'down' on h2 ibatctl resolve 192.0.2.1

repartition limited
in_time "back as a limited member, its record lacks the bit" prints 1 resolved h2 192.0.2.1 .pkey
in_time "it reaches the full member" reaches h2 192.0.2.1
assert_unreachable "but not the other limited one" h2 192.0.2.3

repartition full
in_time "as a full member again, it does" reaches h2 192.0.2.3
assert_eq "and the bit is back" $((0x8001)) "$(resolved h2 192.0.2.3 .pkey)"
