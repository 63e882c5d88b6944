#!/bin/bash
# SPDX-License-Identifier: MIT
# Linux's ib_ipoib against containers behind Link=verbs, whose host also has a kernel IPoIB interface.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

modprobe -a bridge veth ipvlan
fabric_up
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
linux_peer_up
ip -n peer address add 2001:db8:1::2/64 dev ib1 nodad
configure Device=simib0
daemon_start

number() { # NAMESPACE NUMBER
	ip -n "$1" -batch - <<-END
		link set eth0 up
		address add 198.51.100.$2/24 dev eth0
		address add 2001:db8:1::$2/64 dev eth0 nodad
	END
}

linux_reaches() { # NUMBER
	inside peer ping -c 1 -W 2 "198.51.100.$1" && inside peer ping -c 1 -W 2 "2001:db8:1::$1"
}

is_announced() { # ADDRESS: as being at our queue pair
	local qpn
	qpn=$(json '.[0].qpn' ibatctl ports --json)
	[[ $(ip -n peer neighbour show "$1" | tr -d :) == *"lladdr 00$(printf %06x "$qpn")"* ]]
}

# Linux never asks again, so it finds the new queue pair only by an announcement.
check_restart() { # WHAT NUMBER
	wait_until "$1 is listed" prints 2 \
		json "map(select(.ip // \"\" | endswith(\"$2\"))) | length" ibatctl guests --json
	ibatctl restart >/dev/null
	wait_until "$1 is announced after a restart" is_announced "198.51.100.$2"
	wait_until "in both families" is_announced "2001:db8:1::$2"
	wait_until "and reached" linux_reaches "$2"
}
inside peer sysctl -qw net.ipv{4,6}.neigh.ib1.{base_reachable_time_ms=3600000,delay_first_probe_time=3600}

ip netns add shared
ip link add link ibe0 name eth0 netns shared type ipvlan mode l2
number shared 60
wait_until "Linux reaches an ipvlan in both families" linux_reaches 60
check_restart "the ipvlan" 60
ip -n shared link del eth0

ip netns add container
ip -batch - <<END
link add br0 type bridge
link set ibe0 master br0
link add port mtu 2044 master br0 up type veth peer name eth0 mtu 2044 netns container
link set br0 up
address add 198.51.100.1/24 dev br0
END
number container 50
wait_until "Linux reaches a container behind a bridge in both families" linux_reaches 50
assert_transfer "TCP both ways" peer container 198.51.100.50
assert_transfer "and over IPv6" container peer '[2001:db8:1::2]'
check_restart "the container" 50

counts() { # COUNTER
	json "[.[].counters.$1 // empty] | add" ibatctl stats --json
}

drops_answer() { # COUNTER ADDRESS: for which Linux asks
	local before
	before=$(counts "$1")
	ip -n peer neighbour flush to "$2"
	! inside peer ping -c 1 -W 1 "$2" && (($(counts "$1") > before))
}

# ib0 is down, so whatever answers for its addresses is not ib0.
ip address add 198.51.100.77/32 dev ib0
ip address add 2001:db8:1::77/128 dev ib0 nodad
wait_until "the host's answer for ib0's address is dropped" drops_answer tx_untranslatable 198.51.100.77
number container 77
wait_until "and so is a guest's" drops_answer tx_guest_refused 198.51.100.77
wait_until "in either family" drops_answer tx_guest_refused 2001:db8:1::77
ip -n container address del 198.51.100.77/24 dev eth0

ip neighbour flush dev br0
ip -n peer neighbour flush to 198.51.100.1
ping -c 1 -W 1 -I 198.51.100.77 198.51.100.2 >/dev/null || true
wait_until "a request from that address goes out from the bridge's" is_announced 198.51.100.1
assert_eq "and Linux has never heard of ib0's" "" \
	"$(ip -n peer neighbour show | grep '[.:]77 .*lladdr' || true)"
daemon_stop
