#!/bin/bash
# SPDX-License-Identifier: MIT
# An SR-IOV virtual function sends and receives only with a GRH, SA requests included. Link=verbs
# works on one and with one, whichever side speaks first.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

physical=simib0 virtual=simib2 its_port=simib1

pings() { # NAMESPACE ADDRESS
	inside "$1" ping -c 1 -w 60 "$2"
}

# start ADAPTER...: with nothing known of any peer.
start() {
	configure "$@"
	daemon_start
	ip address add 198.51.100.1/24 dev ibe0
	ip address add 2001:db8::1/64 dev ibe0 nodad
}

# The TAP outlives ibatd, and would keep its neighbours.
stop() {
	daemon_stop
	ip link delete ibe0
}

give_peer_addresses() { # INTERFACE
	ip -n peer -batch - <<-END
		address replace 198.51.100.2/24 dev $1
		address replace 2001:db8::2/64 dev $1 nodad
		neighbour flush all
	END
}

we_speak_first() { # WHAT
	assert_ok "$1: we ping first" pings '' 198.51.100.2
	assert_ok "$1: then the peer" pings peer 2001:db8::1
}

peer_speaks_first() { # WHAT
	assert_ok "$1: the peer pings first" pings peer 198.51.100.1
	assert_ok "$1: then we" pings '' 2001:db8::2
}

linux_peer_on() { # INTERFACE
	ip link set "$1" netns peer
	ip -n peer link set "$1" up
	wait_until "Linux's $1 has joined" has_carrier peer "$1"
}

# against_linux WHAT OUR-ADAPTER PEER-INTERFACE STEP
against_linux() {
	start "$2"
	give_peer_addresses "$3"
	"$4" "$1"
	stop
}

# against_ourselves WHAT OUR-ADAPTER PEER-ADAPTER STEP
against_ourselves() {
	start "$2" "$3 NetNamespace=peer Interface=ibe1"
	give_peer_addresses ibe1
	"$4" "$1"
	stop
	ip -n peer link delete ibe1
}

simib_load virtual_functions=1
fabric_up --sweep 0
ip netns add peer
assert_fails "a request without a GRH is refused" "Invalid argument" saquery -C $virtual MCMR

# Linux's IPoIB works with virtual functions only if the SA gives their paths a hop limit.
linux_peer_on ib0
against_linux "on a virtual function" Device=$virtual ib0 peer_speaks_first
start "Device=$virtual PathRecordSource=SA"
give_peer_addresses ib0
we_speak_first "on a virtual function, with SA"
assert_json "the SA gives the path" sa .source "$(ibatctl resolve --json 198.51.100.2)"
assert_fails "rdma_cm cannot use the TAP's address" "rdma_resolve_addr: No such device" \
	cm_route 198.51.100.2
stop
ip -n peer link set ib0 netns 1

linux_peer_on ib2
against_linux "Linux on a virtual function" Device=$physical ib2 we_speak_first
against_linux "Linux on a virtual function" Device=$physical ib2 peer_speaks_first
ip -n peer link set ib2 netns 1

sa_sets_hop_limit off
for source in Broadcast SA; do
	for step in we_speak_first peer_speaks_first; do
		against_ourselves "$source, with no hop limit from the SA" \
			"Device=$physical PathRecordSource=$source" \
			"Device=$virtual PathRecordSource=$source" $step
	done
done
against_ourselves "a port and its own virtual function" Device=$its_port Device=$virtual \
	peer_speaks_first
