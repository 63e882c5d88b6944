#!/bin/bash
# SPDX-License-Identifier: MIT
# On Soft-RoCE, with no configuration, our paths are rdma_cm's; and the overrides do their jobs.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

agrees() { # DESTINATION [SOURCE [TOS]]
	local keys='device sgid dgid pkey sl traffic_class mtu'
	assert_eq "as rdma_cm: $*" "$(fields "$keys" cm_route "$@")" \
		"$(resolve "$keys" "$1" ${2:+--source "$2"} ${3:+--traffic-class "$3"})"
}

index_of() { # IPV4-ADDRESS: by sysfs
	local octets file
	IFS=. read -ra octets <<<"$1"
	file=$(grep -ls "ffff:$(printf %02x%02x:%02x%02x "${octets[@]}")" \
		/sys/class/infiniband/rxe0/ports/1/gids/{?,??}) || [[ -n $file ]] || return
	echo "${file##*/}"
}

has_no_gid() { # IPV4-ADDRESS
	! index_of "$1"
}

roce_up
serve
becomes veth0 up
becomes veth1 up
assert_eq "another port of this host is no loopback" "rxe0 02:00:00:00:00:02 -" \
	"$(resolve 'device mac loopback' 192.0.2.2 --source 192.0.2.1)"
assert_eq "our own port is" true "$(resolve loopback 192.0.2.1)"

ip netns add peer
ip -batch - <<'END'
link set veth1 netns peer
address add 192.0.2.11/24 dev veth0
link add link veth0 name veth0.100 mtu 1500 type vlan id 100 egress-qos-map 2:3 4:5 6:1
address add 198.51.100.1/24 dev veth0.100
address add 2001:db8:100::1/64 dev veth0.100
link set veth0.100 up
END
ip -n peer -batch - <<'END'
link set veth1 up
address add 192.0.2.2/24 dev veth1
address add 192.0.2.3/24 dev veth1
address add 2001:db8::2/64 dev veth1 nodad
address add fe80::2/64 dev veth1 nodad
link add link veth1 name veth1.100 type vlan id 100
address add 198.51.100.2/24 dev veth1.100
address add 2001:db8:100::2/64 dev veth1.100 nodad
link set veth1.100 up
END
becomes veth1 -
becomes veth0.100 up
ip route add 203.0.113.0/24 via 192.0.2.2
ip route add 2001:db8:ff::/64 via 2001:db8::2

# Ours first, so that it has to wait for ARP and ND.
assert_eq "RoCE has no LIDs" "roce 0 0 02:00:00:00:00:02 $(index_of 192.0.2.1) null" \
	"$(resolve 'source slid dlid mac gid_index vlan' 192.0.2.2)"
assert_match "the gauges count its next hop" 'ibat_table_entries\{adapter="veth0",table="next_hops"\} [1-9]' \
	"$(ibatctl stats --prometheus)"
assert_eq "a link-local peer has a link-local source" fe80::ff:fe00:1 "$(resolve sgid fe80::2%veth0)"
agrees 192.0.2.2
agrees 192.0.2.3 192.0.2.11 106
agrees 2001:db8::2
agrees 203.0.113.9
agrees 2001:db8:ff::9
agrees 198.51.100.2
for tos in 106 16 184; do
	agrees 198.51.100.2 '' $tos
done
agrees 2001:db8:100::2 '' 106
assert_fails "a dead address fails" "did not answer" ibatctl resolve 192.0.2.99
assert_eq "a MAC leads to a GID" ::ffff:192.0.2.2 \
	"$(fields dgid ibatctl mac-to-gid --json --adapter veth0 02:00:00:00:00:02)"
assert_match "neighbours are listed" '192\.0\.2\.3' "$(ibatctl neighbours)"
assert_eq "IbatResolve gives a second address its own GID" ::ffff:192.0.2.3 \
	"$(legacy_dgid 192.0.2.1 192.0.2.3)"
assert_eq "and a routed peer too" ::ffff:203.0.113.9 "$(legacy_dgid 192.0.2.1 203.0.113.9)"

marks='vlan sl pcp dscp'
assert_eq "ToS 106 under the egress map 2:3" "100 3 3 26" \
	"$(resolve "$marks" 198.51.100.2 --traffic-class 106)"
ip link set veth0.100 type vlan egress-qos-map 2:0
wait_until "and with no map" prints "100 0 0 26" resolve "$marks" 198.51.100.2 --traffic-class 106

hole=$(index_of 192.0.2.11)
ip address del 192.0.2.11/24 dev veth0
wait_until "a deleted address leaves a hole" has_no_gid 192.0.2.11
agrees 198.51.100.2
assert_eq "the index past the hole" "$(index_of 198.51.100.1)" "$(resolve gid_index 198.51.100.2)"
assert_fails "the hole cannot be chosen" "GID table" ibatctl resolve 192.0.2.2 --gid-index "$hole"
ip address replace 198.51.100.7/24 dev veth0.100
wait_until "a new address fills it" prints "$hole" resolve gid_index 198.51.100.2 --source 198.51.100.7
agrees 198.51.100.2 198.51.100.7

mount -t configfs none /sys/kernel/config
mkdir /sys/kernel/config/rdma_cm/rxe0
echo 184 >/sys/kernel/config/rdma_cm/rxe0/ports/1/default_roce_tos
agrees 198.51.100.2

ibatctl reg set ServiceLevel 11
assert_eq "ServiceLevel=11 on VLAN 100" "100 11 3" "$(resolve 'vlan sl pcp' 198.51.100.2)"
assert_eq "a call's SL outranks it" "100 5 5" "$(resolve 'vlan sl pcp' 198.51.100.2 --sl 5)"
assert_match "it is reported where it has no effect" "veth0: ServiceLevel gives no VLAN" "$(<$ibatd_log)"
ibatctl reg set GidIndex "$hole" --adapter veth0
becomes veth0 up
assert_eq "GidIndex fixes the VLAN" "::ffff:198.51.100.7 100 3" \
	"$(resolve 'sgid vlan pcp' 192.0.2.2)"
ibatctl reg set GidIndex 200 --adapter veth0
becomes veth0 no-gid
stop_serving
rm "$ibatd_config"

# A container sees the host's entries in the same table.
ip netns add pod
ip link add link veth0 name net1 netns pod type macvlan
ip -n pod address add 192.0.2.50/24 dev net1
ip -n pod link set net1 up
serve ip netns exec pod
becomes net1 up
assert_eq "a container gets its own index" "::ffff:192.0.2.50 $(ip netns exec pod bash -c \
	"$(declare -f index_of); index_of 192.0.2.50")" "$(resolve 'sgid gid_index' 192.0.2.2)"
assert_fails "and cannot choose the host's" "GID table" \
	ibatctl resolve 192.0.2.2 --gid-index "$(index_of 192.0.2.1)"
stop_serving
