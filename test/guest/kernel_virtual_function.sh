#!/bin/bash
# SPDX-License-Identifier: MIT
# With our paths, through ServeIbacm, an unmodified librdmacm program works on an SR-IOV virtual
# function and with one.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

require udaddy
ours=198.51.100.1 peers=198.51.100.2

on() { # node|peer COMMAND...
	if [[ $1 == node ]]; then "${@:2}"; else ip netns exec "$@"; fi
}

is_listening() { # HOST
	[[ $(on "$1" rdma resource show cm_id) == *LISTEN* ]]
}

# exchange CLIENT SERVER ADDRESS: datagrams there and back. udaddy spins while it waits for them.
exchange() {
	local server status=0
	on "$2" timeout 60 nice udaddy -b "$3" -C 2 &
	server=$!
	wait_until "udaddy listens" is_listening "$2"
	on "$1" timeout 60 nice udaddy -s "$3" -C 2 || status=$?
	wait $server && return $status
}

# A service level that neither the SA nor the group has shows whose path a program was given.
uses_our_path() {
	assert_eq "$1: librdmacm has our path" 5 "$(fields sl cm_route $peers)"
	assert_ok "$1: udaddy reaches the peer" exchange node peer $peers
}

arrange() { # OUR-INTERFACE PEER-INTERFACE
	ip -batch - <<-END
		link set $2 netns peer
		address add $ours/24 dev $1
		link set $1 up
	END
	ip -n peer -batch - <<-END
		address add $peers/24 dev $2
		link set $2 up
	END
	wait_until "the peer has joined" prints 1 on peer cat "/sys/class/net/$2/carrier"
	interface=$1
}

# restart SOURCE [ARP-PROBES]: neither ibatd nor a kernel knows any neighbour afterwards.
restart() {
	[[ -z ${ibatd_pid-} ]] || stop_serving
	printf '%s\n' REGEDIT4 \
		'[HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Services\ipoib\Parameters]' \
		'"ServeIbacm"="1"' '"ServiceLevel"="5"' \
		"\"PathRecordSource\"=\"$1\"" "\"IbacmPathSource\"=\"$1\"" \
		"\"ArpProbes\"=\"${2-0}\"" >$ibatd_config
	ip -n peer neighbour flush all
	ip neighbour flush all
	serve
	becomes "$interface" up
}

peer_speaks_first() { # WHAT
	assert_ok "$1: the peer pings first" on peer ping -c 1 -w 60 $ours
}

# Linux's ib2 is on a virtual function of simib1.
simib_load virtual_functions=1
fabric_up --sweep 0
ip netns add peer

arrange ib0 ib2
restart Broadcast
uses_our_path "the peer on a virtual function"
assert_ok "and the peer's udaddy reaches us" exchange peer node $ours
restart SA
peer_speaks_first "with SA"
uses_our_path "with SA"
restart Broadcast 1
peer_speaks_first "with probes"
assert_eq "with probes: the path has a GRH" 1 "$(fields hop_limit cm_route $peers)"
uses_our_path "with probes"
ip -n peer link set ib2 netns 1
ip address flush dev ib0

arrange ib2 ib0
restart Broadcast
uses_our_path "on a virtual function"
assert_ok "and the peer's udaddy reaches us" exchange peer node $ours

# Linux's own IPoIB then gets no ARP reply, so the neighbour must be permanent.
sa_sets_hop_limit off
ip neighbour replace $peers dev ib2 lladdr "$(on peer cat /sys/class/net/ib0/address)"
for source in Broadcast SA; do
	restart $source
	uses_our_path "$source, with no hop limit from the SA"
done
stop_serving
assert_eq "the kernel's own path has no GRH" 0 "$(fields hop_limit cm_route $peers)"
