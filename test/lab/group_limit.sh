#!/bin/bash
# SPDX-License-Identifier: MIT
# A program joins more groups than an adapter takes, and what worked before goes on working.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require socat
lab_up --no-sm --hosts h1,h2

listen_to h1 ibe0 239.1.1.1
listener=$!
wait_until "h1 is in a group" prints joined group_of h1 ff12:401b:ffff::f01:101 .state
start_on h1 join_groups 192.0.2.1 1100 >"$scratch/joined"
greedy=$!
wait_until "a program joins 1,100 more" grep -q joined "$scratch/joined"
wait_until "the doctor names the limit" prints groups limits_found on h1
assert_eq "and the log does, once" 1 "$(grep -c 'ibe0: .*limit of 1024 multicast' "$lab/h1/ibatd.log")"

wait_until "the older group is still heard" hears h1 h2 ibe0 239.1.1.1
on h1 ip -6 neighbour flush dev ibe0
on h2 ip -6 neighbour flush dev ibe0
wait_until "the host is still found by IPv6" reaches h2 2001:db8::1
on h1 ip address add 2001:db8::77/64 dev ibe0 nodad
wait_until "and so is an address that it gets now" reaches h2 2001:db8::77
assert_multicast h1 ibe0 h2 ibe0 239.2.2.2

listen_to h1 ibe0 239.3.3.3
latecomer=$!
end_job "$greedy"
wait_until "a latecomer is joined once there is room" hears h1 h2 ibe0 239.3.3.3
end_job "$latecomer"
end_job "$listener"
