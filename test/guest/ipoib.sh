#!/bin/bash
# SPDX-License-Identifier: MIT
# The whole of IPoIB against Linux's ib_ipoib.
# shellcheck source=test/support/linux_peer.sh
source "$(dirname "$0")/../support/linux_peer.sh"

require socat dnsmasq tshark

our_groups() { # PKEY
	saquery -C simib0 --smkey 1 MCMR --gid fe80::200:0:0:21 |
		awk -F'[.]+' -v pkey=":$1:" '/MGID/ { mgid = $2 } /JoinState/ && index(mgid, pkey) { print mgid, $2 }'
}

is_ours() { # PKEY MGID JOIN-STATE
	our_groups "$1" | grep -x "$2 $3"
}

cat >"$scratch/partitions" <<END
Default=0x7fff, ipoib, mtu=4 : ALL=full ;
large=0x0001, ipoib, mtu=5 : ALL=full ;
END
fabric_up -P "$scratch/partitions"

# With no other network namespace, it is certain that the kernel is not in this partition.
ibatd_start '"PartitionKey"="8001"'
for mgid in ff12:401b:8001::{ffff:ffff,1} ff12:601b:8001::1; do
	wait_until "the SA lists us as a full member of $mgid" is_ours 8001 "$mgid" 0x1
done
ibatd_stop
assert_silent "and in no group after we stop" our_groups 8001
ip link del ibe0

ip link add ib0.8001 link ib0 type ipoib pkey 0x8001
ip netns add linux
ip netns add ours
ip link set ib0 netns linux
ip link set ib0.8001 netns linux
ip -n linux -batch - <<END
link set ib0 up
link set ib0.8001 up
address add 192.0.2.1/24 dev ib0
address add 2001:db8::1/64 dev ib0 nodad
address add 198.51.100.1/24 dev ib0.8001
END

ibatd_start '"NetNamespace"="ours"'
adapter_up ours ibe0
capture_start ours all

dhcp_serve linux ib0 192.0.2.100 192.0.2.199
lease=$(dhcp_lease ours ibe0)
assert_eq "a stock client gets a lease from a server on ib0" \
	ff:00:00:00:00:00:02:00:00:02:c9:00:02:00:00:00:00:00:00:21 "$(leased_id "$lease")"
on ours ip address add "$lease/24" dev ibe0
on ours ip address add 2001:db8::2/64 dev ibe0 nodad

wait_until "Linux pings us by IPv6" reaches linux 2001:db8::2
wait_until "and we it" reaches ours 2001:db8::1
wait_until "Linux has a link-local address" link_local linux ib0
assert_json "which a lookup finds" fe80::200:0:0:11 .dgid \
	"$(on ours ibatctl resolve --json "$(link_local linux ib0)%ibe0")"
assert_tcp "TCP over IPv6 to Linux" ours linux '[2001:db8::1]' 200000
assert_tcp "and from it" linux ours '[2001:db8::2]' 200000
wait_until "a fragmented 60 KB ping to Linux" reaches ours -s 60000 192.0.2.1
wait_until "and one from it" reaches linux -s 60000 2001:db8::2

on ours ip address add 2001:db8::1/64 dev ibe0
wait_until "Linux defends its address" \
	prints 2001:db8::1 json '.[].addr_info[].local // empty' on ours ip -j address show dadfailed
on ours ip address del 2001:db8::1/64 dev ibe0

assert_multicast linux ib0 ours ibe0 239.129.2.3
assert_multicast linux ib0 ours ibe0 ff05::1:2:3
assert_multicast ours ibe0 linux ib0 239.129.2.4
assert_multicast ours ibe0 linux ib0 ff05::1:2:4

add_adapter ours 1 8001
adapter_up ours ibe1
on ours ip address add 198.51.100.2/24 dev ibe1
assert_eq "the second partition's 4K group gives an MTU of 4092" 4092 "$(adapter_of ours ibe1 .mtu)"
wait_until "which Linux fills" reaches linux -M "do" -s 4064 198.51.100.2
assert_json "a record has that partition's P_Key" '[32769,4096]' '[.pkey, .mtu]' \
	"$(on ours ibatctl resolve --json 198.51.100.1)"
assert_multicast linux ib0.8001 ours ibe1 239.129.2.5

capture_stop all
assert_dissects all arp dhcp icmp icmpv6 tcp udp

# The kernel's ib1 is in the default partition of our port, so there we are a non-member.
assert_ok "the SA lists us beside the kernel" is_ours ffff ff12:401b:ffff::ffff:ffff 0x2
assert_ok "in the host's groups too" is_ours ffff ff12:601b:ffff::1 0x2
ibatd_stop
our_groups ffff >"$scratch/groups"
assert_silent "a clean stop keeps only what the kernel may share" \
	sed '/ 0x1$/d' "$scratch/groups"
assert_silent "which is nothing in a group that we did not create" \
	sed -n '/^ff12:401b:ffff::ffff:ffff /p' "$scratch/groups"
