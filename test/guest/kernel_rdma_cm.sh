#!/bin/bash
# SPDX-License-Identifier: MIT
# Over seeded arrangements of three hosts on three ports, one ibatd gives rdma_cm's paths: every
# field from the SA, and the same device, source address, GIDs, LIDs and P_Key from the group.
# Neither has a path behind a gateway. They differ by design in these ways:
#   - For a limited member, rdma_cm sets the P_Key's top bit, and we give the table's value.
#   - For an IPv6 source whose best route leaves by another port, rdma_cm gives that port's SGID
#     with the source's device. We give a path from the source's port, or an error.
#   - The SA has no path from a limited member to itself, and the group gives one. It is not asked.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

# Host, port and partition. ibatd is on host n.
interfaces=(n0.ffff n2.ffff n0.8001 n1.8001 n0.8123
	a0.ffff a1.ffff a2.ffff a1.8001 a2.8001 a1.8123
	b1.ffff b2.8001 b2.8123)

cat >/run/partitions.conf <<'END'
Default=0x7fff, ipoib, rate=3, mtu=4 : ALL=full ;
blue=0x0001, ipoib, rate=2, mtu=4, sl=1 : ALL=full ;
limited=0x0123, ipoib : 0x0200000000000011=limited, 0x0200000000000021=full, 0x0200000000000031=full ;
END

on() { # HOST COMMAND...
	if [[ $1 == n ]]; then "${@:2}"; else ip netns exec "$@"; fi
}

create_interfaces() {
	local name
	for name in "${interfaces[@]}"; do
		echo "link add link ib${name:1:1} name $name type ipoib pkey 0x${name#*.}"
		[[ $name == n* ]] || echo "link set $name netns ${name:0:1}"
	done | ip -batch -
}

# The link-local addresses keep each interface in the one solicited-node group that is used.
# Of two answers to an ARP request Linux keeps the first, unless the second is later than locktime.
bring_up() { # HOST
	local name number=0 settings=() commands=('link set lo up')
	for name in "${interfaces[@]}"; do
		((++number))
		[[ $name == "$1"* ]] || continue
		settings+=("net/ipv6/conf/$name/"{accept_dad=0,router_solicitations=0,addr_gen_mode=1}
			"net/ipv"{4,6}"/neigh/$name/"{retrans_time_ms=200,mcast_solicit=10}
			"net/ipv4/neigh/$name/locktime=6000")
		commands+=("link set $name up" "address add fe80::$number:0:1/64 dev $name")
	done
	on "$1" sysctl -qw "${settings[@]}"
	printf '%s\n' "${commands[@]}" | on "$1" ip -batch -
}

has_joined() { # HOST
	! on "$1" ip -oneline link show up | grep NO-CARRIER
}

declare -A total
seed=0

compare() { # ARRANGEMENTS
	local result key
	result=$(cm_compare $seed "$1" "${interfaces[@]}")
	echo "$result, after $SECONDS s"
	seed=$((seed + $1))
	for key in arrangements equal ipv6 with_source ibat_first gateway limited different; do
		total[$key]=$((${total[$key]-0} + $(fields $key echo "$result")))
	done
}

simib_load ports=3
fabric_up -P /run/partitions.conf --lmc 2 --sweep 0
ip netns add a
ip netns add b
create_interfaces
for host in n a b; do
	bring_up $host
done
for host in n a b; do
	wait_until "host $host has joined" has_joined $host
done
serve
for name in "${interfaces[@]}"; do
	[[ $name != n* ]] || becomes "$name" up
done

compare 70
assert_eq "nothing was probed" 0 "$(counter n0.ffff probes_sent)"
ibatctl reg set ArpProbes 1
compare 70
# A port that has answered a probe gets no other while its LID is cached.
ibatctl reg set PathCacheTimeout 0
compare 40
assert_ge "probes were used" 20 "$(counter n0.ffff probes_sent)"
ibatctl reg set ArpProbes 0
compare 30
stop_serving

assert_eq "no path differs" 0 "${total[different]}"
assert_ge "arrangements with paths to compare" 200 "${total[arrangements]}"
assert_ge "equal paths" 700 "${total[equal]}"
for key in ipv6 with_source ibat_first; do
	assert_ge "of those, $key" 250 "${total[$key]}"
	assert_ge "and not $key" 250 $((total[equal] - total[$key]))
done
assert_ge "destinations behind a gateway, which neither resolves" 10 "${total[gateway]}"
assert_ge "paths of a limited member" 50 "${total[limited]}"
