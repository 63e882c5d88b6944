#!/bin/bash
# SPDX-License-Identifier: MIT
# Each IPv6 address is asked for in a group of its own, which makes work for the SA and needs it.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

lab_up --hosts h1,h2,h3
for host in 2 3; do
	wait_until "h$host listens for its address" \
		prints joined group_of "h$host" "ff12:601b:ffff::1:ff00:$host" .state
done

printf '2001:db8::1:%x\n' {1..10000} >"$scratch/absent"
assert_fails "a sweep of absent addresses ends" '10000 of 10000' \
	on h1 ibatctl resolve --timeout 500 --hosts "$scratch/absent"
wait_until "the SA still gives paths" on h1 ibatctl resolve --from sa 192.0.2.2

set_on h1 PathCacheTimeout 1
sm kill

# For their first seconds the peers announce themselves, and so need not be asked.
found_by_broadcast() {
	local before
	before=$(counter h1 nd_by_broadcast)
	on h1 ip neighbour flush dev ibe0
	reaches h1 2001:db8::3 && (($(counter h1 nd_by_broadcast) > before))
}
wait_until "without the SM the host finds a peer through the broadcast group" found_by_broadcast
wait_until "and a lookup finds another" prints 12 resolved h1 2001:db8::2 .dlid
