#!/bin/bash
# SPDX-License-Identifier: MIT
# Partitions that go wrong on real subnets, with Linux's ib_ipoib at the other end.
# shellcheck source=test/support/linux_peer.sh
source "$(dirname "$0")/../support/linux_peer.sh"

require tshark

cat >"$scratch/partitions" <<END
Default=0x7fff : ALL=full ;
mixed=0x0001, ipoib, sl=1 : 0x0200000000000011=full, 0x0200000000000021=limited ;
limited=0x0002, ipoib : ALL=limited ;
END
cat >"$scratch/policy" <<END
qos-ulps
	default          : 0
	any, pkey 0x8001 : 3
end-qos-ulps
END
fabric_up -P "$scratch/partitions" -Q -Y "$scratch/policy"

ip netns add linux
ip netns add ours
for number in 1 2 3; do
	ip link add "child$number" link ib0 type ipoib pkey "0x800$number"
	ip link set "child$number" netns linux
	ip -n linux address add "198.18.$number.1/24" dev "child$number"
done
ip link set ib0 netns linux
ip -n linux address add 198.18.0.1/24 dev ib0
for interface in ib0 child{1,2,3}; do
	ip -n linux link set "$interface" up
done
assert_eq "Linux cannot make the broadcast group that it lacks" 0 \
	"$(on linux cat /sys/class/net/ib0/carrier)"

ibatd_start '"NetNamespace"="ours"'
adapter_up ours ibe0
for number in 1 2 3; do
	add_adapter ours $number 800$number
done
for number in 0 1 2 3; do
	on ours ip address add "198.18.$number.2/24" dev "ibe$number"
done
wait_until "it joins the one that we create" reaches linux 198.18.0.2
assert_eq "at 2K" 2044 "$(on linux cat /sys/class/net/ib0/mtu)"

wait_until "as a limited member we reach a full one" reaches ours 198.18.1.1
assert_json "by the group's SL, with our true P_Key" '["broadcast",1,1]' '[.source, .sl, .pkey]' \
	"$(on ours ibatctl resolve --json 198.18.1.1)"
on ours ibatctl reg set PathRecordSource SA
assert_json "or by the policy's" '["sa",3,1]' '[.source, .sl, .pkey]' \
	"$(on ours ibatctl resolve --json 198.18.1.1)"
wait_until "with paths from the SA too" reaches ours 198.18.1.1
capture_start ours levels --adapter ibe1
assert_ok "and again" on ours ping -c 1 -W 60 198.18.1.1
capture_stop levels
assert_eq "then Linux and we both send on the policy's SL" '0 3 8 3' \
	"$(dissect levels icmp icmp.type infiniband.lrh.sl | xargs)"

adapter_up ours ibe2
assert_fails "two limited members are told why they cannot talk" limited \
	on ours ibatctl resolve 198.18.2.1

assert_eq "a partition that the SM does not know waits" no-pkey "$(adapter_of ours ibe3 .state)"
echo 'late=0x0003, ipoib : ALL=full ;' >>"$scratch/partitions"
kill -HUP "$opensm_pid"
wait_until "until the SM assigns it" reaches ours 198.18.3.1
