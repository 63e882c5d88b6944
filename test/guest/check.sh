#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-check between two of Linux's IPoIB interfaces, with the steps that need a verbs device.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

# The doctor would object to OpenSM's 2K group.
echo 'Default=0x7fff, ipoib, mtu=5 : ALL=full;' >"$scratch/partitions.conf"
fabric_up -P "$scratch/partitions.conf"
ip netns add peer
ip link set ib1 netns peer
ip address add 192.0.2.1/24 dev ib0
ip link set ib0 up
ip -n peer address add 192.0.2.2/24 dev ib1
ip -n peer link set ib1 up

peer=(ip netns exec peer env IBAT_RUNTIME_DIR=/run/peer)
IBAT_RUNTIME_DIR=/run/peer serve ip netns exec peer
IBAT_RUNTIME_DIR=/run/peer becomes ib1 up
serve
becomes ib0 up

ibat-check --remote "${peer[*]} sh -c" --seconds 1 192.0.2.2 | tee "$scratch/report" >&2
for step in 'saquery gives' 'a verbs datagram' "ibat's datapath on verbs: "{bandwidth,latency}; do
	assert_ok "$step passed" grep "^ok *$step" "$scratch/report"
done
