#!/bin/bash
# SPDX-License-Identifier: MIT
# The ibat-message sample: the paths that we answer with carry verbs traffic, on both link layers.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

listening() { # NAMESPACE
	[[ -n $(inside "$1" ss -Hltn 'sport = :18519') ]]
}

# assert_exchange WHAT ADDRESS CALLER-DEVICE LISTENER-DEVICE [LISTENER-NAMESPACE]
assert_exchange() {
	local namespace=${5-} listener
	IBAT_RUNTIME_DIR=/run/ibat$namespace inside "$namespace" ibat-message pong >"$scratch/heard" &
	listener=$!
	wait_until "$1: the listener is ready" listening "$namespace"
	assert_eq "$1: the caller hears" "received on $3: pong" "$(ibat-message ping "$2")"
	wait $listener
	assert_eq "$1: the listener hears" "received on $4: ping" "$(<"$scratch/heard")"
}

# The second partition's key has index 1, which the queue pair must be given.
cat >"$scratch/partitions.conf" <<'END'
Default=0x7fff, ipoib : ALL=full;
Child=0x0001, ipoib : ALL=full;
END
fabric_up -P "$scratch/partitions.conf"
ip link add link ib1 name ib1.8001 type ipoib pkey 0x8001
ip netns add peer
ip link set ib1.8001 netns peer
ip link set ib1 up
ip -n peer address add 198.51.100.2/24 dev ib1.8001
ip -n peer link set ib1.8001 up
wait_until "Linux's interface has joined" has_carrier peer ib1.8001

# The listener's host has Linux's IPoIB, and the caller's has ours.
: >"$scratch/none.reg"
IBAT_RUNTIME_DIR=/run/ibatpeer inside peer ibatd --config "$scratch/none.reg" >>"$daemon_log" 2>&1 &
IBAT_RUNTIME_DIR=/run/ibatpeer wait_until "the listener's provider is up" adapters_up
configure "Device=simib0 PartitionKey=8001"
daemon_start
ip address add 198.51.100.1/24 dev ibe0
for source in Broadcast SA; do
	ibatctl reg set PathRecordSource $source
	assert_exchange "InfiniBand, $source" 198.51.100.2 simib0 simib1 peer
done
daemon_stop

# Both ends share a namespace here, and a link-local address keeps each on its own device.
roce_up
configure "Link=kernel Interface=veth0" "Link=kernel Interface=veth1"
daemon_start
assert_exchange "RoCE, IPv6" fe80::ff:fe00:2%veth0 rxe0 rxe1
assert_exchange "RoCE, IPv4 within one port" 192.0.2.2 rxe1 rxe1

assert_fails "a long message is refused" 'at most 256 bytes' ibat-message "$(printf '%257s' x)"
daemon_stop
