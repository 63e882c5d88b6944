#!/bin/bash
# SPDX-License-Identifier: MIT
# What reaches the SA, by OpenSM's own log.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

lab_up --partitions partitions.conf --qos qos-policy.conf --hosts h1,h2,h3,h4
no_sa_retries h1
# Five seconds after a ping, a host would probe its neighbour by unicast, which needs a path too.
for host in h1 h2 h3; do
	on $host sysctl -qw net.ipv4.neigh.ibe0.delay_first_probe_time=3600
done

on h1 device_lookup -n 100 192.0.2.2 >/dev/null
wait_until "Broadcast carries a ping" reaches h1 192.0.2.2
assert_eq "Broadcast makes no path query" 0 "$(path_queries)"

set_on h1 PathRecordSource SA
assert_eq "100 lookups at once all get the SA's path" $'100 0xffff\t11\t13\t0x84\t0x86\t0x92\t0x2' \
	"$(on h1 device_lookup -n 100 192.0.2.3 | uniq -c | sed 's/^ *//')"
assert_eq "and cost one query" 1 "$(path_queries h1)"
wait_until "SA carries a ping" reaches h1 192.0.2.3
assert_eq "which uses the same path" 1 "$(path_queries h1)"

set_on h1 PathCacheTimeout 0
for _ in 1 2 3; do
	on h1 device_lookup 192.0.2.3 >/dev/null
done
assert_eq "with no cache, every lookup asks" 4 "$(path_queries h1)"

set_on h1 SaTimeout 250
sm kill
assert_fails "without an SA, SA mode does not fall back" '^MAC_TO_PATH: error 121$' \
	on h1 device_lookup 192.0.2.3
set_on h1 PathRecordSource Broadcast
assert_eq "but Broadcast resolves a peer never seen before" \
	$'0xffff\t11\t14\t0x84\t0x83\t0x92\t0x0' "$(on h1 device_lookup 192.0.2.4)"
wait_until "and reaches it" reaches h1 192.0.2.4
