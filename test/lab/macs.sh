#!/bin/bash
# SPDX-License-Identifier: MIT
# The MACs that a host sees: made from GUIDs, never shared, and kept when a peer moves.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

# The GUIDs of h2 and h3 differ only in a byte that the mask 0xe7 drops.
sed -e 's/^caguid=0x0002000000000010/caguid=0x0002c90200112232/' \
	-e 's/^caguid=0x0002000000000020/caguid=0xf452140300123455/' \
	-e 's/^caguid=0x0002000000000030/caguid=0xf452140400123455/' \
	"$source_dir/tools/lab/mixed6.topo" >"$scratch/topology"
lab_up --topology "$scratch/topology" --hosts h1,h2,h3

seen_by_h1() { # ADDRESS
	json '.[0].lladdr' on h1 ip -j neighbour show "$1"
}

all_reach_each_other() {
	wait_until "h1 reaches h2" reaches h1 192.0.2.2
	wait_until "h1 reaches h3" reaches h1 192.0.2.3
	wait_until "h2 reaches h3, whose own MAC is the same as its own" reaches h2 192.0.2.3
}

assert_eq "a Mellanox GUID" 00:02:c9:11:22:33 "$(adapter_of h1 ibe0 .mac)"
all_reach_each_other
second=$(seen_by_h1 192.0.2.2) third=$(seen_by_h1 192.0.2.3)
assert_ne "two GUIDs that collide get different MACs" "$second" "$third"
assert_match "one of them the usual one" f4:52:14:12:34:56 "$second $third"

set_on h1 Enabled 0
set_on h1 Enabled 1
adapter_up h1 ibe0
assert_eq "ours is the same after disabling and enabling" 00:02:c9:11:22:33 "$(adapter_of h1 ibe0 .mac)"
ibat-lab restart "$lab" h1
all_reach_each_other

place_of_h3() {
	json '.[] | select(.ip == "192.0.2.3") | [.lid, .qpn]' on h1 ibatctl neighbours --json
}

third=$(seen_by_h1 192.0.2.3)
ibat-lab stop "$lab" h3
sm stop
sed -i 's/^\(0xf452140400123456\) .*/\1 0x002c 0x002c/' "$lab/opensm.cache/guid2lid"
sm start
ibat-lab restart "$lab" h3
wait_until "h1 reaches h3 at its new LID and QPN" reaches h1 192.0.2.3
assert_eq "which it has learned" "[44,$(adapter_of h3 ibe0 .qpn)]" "$(place_of_h3)"
on h1 ip neighbour flush dev ibe0
wait_until "h1's host asks for h3 again" reaches h1 192.0.2.3
assert_eq "and is given the same MAC" "$third" "$(seen_by_h1 192.0.2.3)"
