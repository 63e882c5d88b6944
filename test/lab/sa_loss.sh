#!/bin/bash
# SPDX-License-Identifier: MIT
# With 30% of SA packets lost, 1,500 lookups that are under way at once all succeed.

# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$(dirname "$0")/../support/ipoib.sh"

lab_up --hosts h1,h2,h3,h4,h5 --set PathRecordSource=SA --set PathCacheTimeout=0
for ((i = 0; i < 1500; i++)); do
	echo "192.0.2.$((2 + i % 4))"
done >"$scratch/hosts"
for host in 2 3 4 5; do
	wait_until "h1 reaches h$host" reaches h1 "192.0.2.$host"
done

ibsim_console 'Error "s1"[1] 30'
before=$(counter h1 sa_retries)
for ((round = 1; round <= 3 || $(counter h1 sa_retries) == before; round++)); do
	assert_le "the loss is felt" 30 $round
	assert_json "each has its peer's path" '[[12,375],[13,375],[14,375],[15,375]]' \
		'map(select(.source == "sa")) | group_by(.dlid) | map([.[0].dlid, length])' \
		"$(on h1 ibatctl resolve --json --hosts "$scratch/hosts")"
done
