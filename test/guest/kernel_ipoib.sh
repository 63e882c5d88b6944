#!/bin/bash
# SPDX-License-Identifier: MIT
# With no configuration, Linux's IPoIB interfaces get the paths that rdma_cm and the SA give, and
# neither they nor their peers notice us.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

our_gid=fe80::200:0:0:11 peer_gid=fe80::200:0:0:21
path_keys='sgid dgid slid dlid pkey sl mtu rate_gbps'

cat >/run/partitions.conf <<'END'
Default=0x7fff, ipoib, rate=3, mtu=4 : ALL=full ;
blue=0x0001, ipoib, rate=2, mtu=3 : ALL=full ;
limited=0x0123, ipoib : 0x0200000000000011=limited, 0x0200000000000021=full ;
END

path_queries() { # from our port, the kernel's included
	grep -c 'osm_pr_rcv_process: Requester port GUID 0x200000000000011' $opensm_log || true
}

# As a full member: Linux lets its send-only memberships lapse by itself.
memberships() {
	saquery -C simib0 --smkey 1 MCMR | grep -E 'MGID|PortGid|JoinState' | paste - - - | grep '0x1$'
}

peers_entry() {
	ip -n peer neighbour show 198.51.100.1 dev ib1 | cut -d ' ' -f 3
}

# sa_values 'NAME...' SAQUERY-ARGUMENT...: those fields of the first record, in decimal.
sa_values() {
	local record name values=()
	record=$(saquery -C simib0 "${@:2}")
	for name in $1; do
		[[ $record =~ [[:space:]]$name\.+([0-9A-Fa-fx]+) ]] || fail "no $name in: $record"
		values+=($((BASH_REMATCH[1])))
	done
	echo "${values[*]}"
}

# record_values 'NAME...' MAC: likewise, from the bytes that IOCTL_IBAT_MAC_TO_PATH returns.
record_values() {
	local -A digits=([dlid]=80:4 [slid]=84:4 [tclass]=96:2 [pkey]=100:4 [sl]=107:1 [mtu]=108:2
		[rate]=110:2 [pkt_life]=112:2)
	local record name values=()
	record=$(device_ask 0x222014 "05000000000000000200000000000011${2//:/}0000" 64)
	[[ ${#record} == 128 ]] || fail "MAC_TO_PATH: $record"
	for name in $1; do
		values+=($((16#${record:${digits[$name]%:*}:${digits[$name]#*:}})))
	done
	echo "${values[*]}"
}

# legacy_path SOURCE DESTINATION: the path_keys, by SendARP and MAC_TO_PATH.
legacy_path() {
	local name value values=()
	while read -r name value _; do
		[[ $name != pkey: ]] || value=$((value))
		[[ $name == mac: ]] || values+=("$value")
	done < <(ibat-legacy-resolve "$@")
	echo "${values[*]}"
}

check_broadcast() { # IP PKEY
	local mac before
	# The kernel's own ARP may make it ask for a path.
	wait_until "the kernel reaches $1" ping -c 1 -W 1 "$1"
	before=$(path_queries)
	mac=$(resolve mac "$1")
	assert_eq "$2: Broadcast has the group's values" \
		"$(sa_values 'TClass pkey SL mtu rate pkt_life' MCMR --mgid "ff12:401b:${2#0x}::ffff:ffff")" \
		"$(record_values 'tclass pkey sl mtu rate pkt_life' "$mac")"
	assert_eq "$2: and the peer's LID" "broadcast $peer_gid $peer_lid" \
		"$(resolve 'source dgid dlid' "$1")"
	assert_eq "$2: with no path query" "$before" "$(path_queries)"
}

check_sa() { # IP PKEY SOURCE
	local names='dlid slid tclass pkey sl mtu rate pkt_life' mac
	mac=$(resolve mac "$1")
	assert_eq "$2: SA agrees with rdma_cm" "$(fields "$path_keys" cm_route "$1")" \
		"$(legacy_path "$3" "$1")"
	assert_eq "$2: and says so" sa "$(fields source ibatctl mac-to-path --json "$mac")"
	assert_eq "$2: and with saquery" \
		"$(sa_values "$names" PR --sgid $our_gid --dgid $peer_gid --pkey "$2")" \
		"$(record_values "$names" "$mac")"
}

fabric_up -D 0x0b -P /run/partitions.conf
peer_lid=$(($(</sys/class/infiniband/simib1/ports/1/lid)))
echo 0 >/proc/sys/net/ipv6/conf/ib0/accept_dad
ip netns add peer
for pkey in 8001 8123; do
	echo 0x$pkey | tee /sys/class/net/ib{0,1}/create_child >/dev/null
done
ip -batch - <<'END'
link set ib1.8001 netns peer
link set ib1.8123 netns peer
link set ib1 netns peer
address add 198.51.100.1/24 dev ib0
address add 2001:db8:1::1/64 dev ib0
address add 203.0.113.1/25 dev ib0.8001
address add 203.0.113.129/25 dev ib0.8123
link set ib0 up
link set ib0.8001 up
link set ib0.8123 up
route add 192.0.2.0/24 via 198.51.100.2
END
ip -n peer -batch - <<'END'
address add 198.51.100.2/24 dev ib1
address add 198.51.100.3/24 dev ib1
address add 2001:db8:1::2/64 dev ib1 nodad
address add fe80::2/64 dev ib1 nodad
address add 203.0.113.2/25 dev ib1.8001
address add 203.0.113.130/25 dev ib1.8123
link set ib1 up
link set ib1.8001 up
link set ib1.8123 up
END
for interface in ib1 ib1.8001 ib1.8123; do
	wait_until "$interface has joined" \
		prints 1 ip netns exec peer cat /sys/class/net/$interface/carrier
done

serve
becomes ib0 up
becomes ib0.8001 up
becomes ib0.8123 up
ibatctl reg set ArpProbes 1

check_broadcast 198.51.100.2 0xffff
check_broadcast 203.0.113.2 0x8001
assert_eq "a probe leaves the peer's entry as the kernel made it" "$(</sys/class/net/ib0/address)" \
	"$(peers_entry)"
assert_eq "a limited member's path has the table's P_Key" "$((0x0123)) $peer_lid" \
	"$(resolve 'pkey dlid' 203.0.113.130)"
assert_eq "a peer's second address has the same MAC" "$(resolve mac 198.51.100.2)" \
	"$(resolve mac 198.51.100.3)"
assert_fails "the gateway's path is not given" "not on" ibatctl resolve 192.0.2.9
assert_fails "nor by IbatResolve" "IbatResolve: 0x8" legacy_dgid 198.51.100.1 192.0.2.9
assert_eq "which finds a peer on the link" $peer_gid "$(legacy_dgid 198.51.100.1 198.51.100.2)"
assert_fails "a dead address fails" "did not answer" ibatctl resolve 198.51.100.99
assert_eq "our own address is a loopback" "$our_gid true" "$(resolve 'dgid loopback' 198.51.100.1)"
for address in 2001:db8:1::2 fe80::2%ib0; do
	assert_eq "$address resolves" "$peer_gid $peer_lid" "$(resolve 'dgid dlid' $address)"
done

ip netns exec peer sysctl -qw net.ipv4.ip_forward=1 net.ipv4.neigh.ib1.proxy_delay=0
ip -n peer route add 198.51.100.50 dev ib1.8001
ip -n peer neighbour add proxy 198.51.100.50 dev ib1
assert_eq "the kernel finds what ignores probes" "$peer_gid $peer_lid" \
	"$(resolve 'dgid dlid' 198.51.100.50)"

ibatctl reg set PathRecordSource SA
probes=$(counter ib0 probes_sent)
ip -n peer address add 198.51.100.4/24 dev ib1
assert_eq "SA finds a new address" "sa $peer_gid" "$(resolve 'source dgid' 198.51.100.4)"
assert_eq "with no probe" "$probes" "$(counter ib0 probes_sent)"
check_sa 198.51.100.2 0xffff 198.51.100.1
check_sa 203.0.113.2 0x8001 203.0.113.1
assert_eq "IPv6 agrees with rdma_cm" "$(fields "$path_keys" cm_route 2001:db8:1::2)" \
	"$(resolve "$path_keys" 2001:db8:1::2)"
assert_eq "the SA serves a limited member" "sa $((0x0123))" "$(resolve 'source pkey' 203.0.113.130)"
ibatctl reg delete PathRecordSource

wait_until "the peer reaches ib0" ip netns exec peer ping -c 1 -W 1 198.51.100.1
joined=$(memberships)
assert_match "the kernel is in the broadcast group" "ffff::ffff:ffff[[:space:]]+PortGid\.+$our_gid" "$joined"
ibatctl reg set PathCacheTimeout 0
probes=$(counter ib0 probes_sent)
mac=$(resolve mac 198.51.100.2)
assert_ge "with no cache a lookup probes" $((probes + 1)) "$(counter ib0 probes_sent)"
assert_eq "the peer's entry still names the kernel's queue pair" "$(</sys/class/net/ib0/address)" \
	"$(peers_entry)"
ibatctl reg delete PathCacheTimeout
stop_serving
assert_eq "stopping leaves the kernel's memberships" "$joined" "$(memberships)"

# A lookup by MAC may probe any of the peer's addresses, and the proxied one would not answer.
ip neighbour flush 198.51.100.50 dev ib0
serve
becomes ib0 up
before=$(path_queries)
assert_eq "the kernel's entries make a peer known, under the same MAC" $peer_gid \
	"$(fields dgid ibatctl mac-to-gid --json "$mac")"
assert_eq "with no probe" 0 "$(counter ib0 probes_sent)"
assert_eq "its path takes a probe" $peer_lid "$(fields dlid ibatctl mac-to-path --json "$mac")"
assert_eq "and no path query" "$before" "$(path_queries)"
ibatctl reg delete ArpProbes
stop_serving

serve
becomes ib0 up
assert_eq "by default a peer is found all the same" "broadcast $peer_lid" \
	"$(resolve 'source dlid' 198.51.100.2)"
assert_eq "with no probe" 0 "$(counter ib0 probes_sent)"

# With an interface's last address Linux deletes its entries, and they never count as failed.
solicits=$(counter ib0 kernel_solicits)
ip -batch - <<'END'
address delete 198.51.100.1/24 dev ib0
address add 198.51.100.1/24 dev ib0
END
assert_eq "a peer whose entry was deleted is found" $peer_gid "$(resolve dgid 198.51.100.2)"
assert_ge "by asking the kernel again" $((solicits + 1)) "$(counter ib0 kernel_solicits)"
stop_serving

# A control group that allows no verbs objects, and so no queue pair.
mount -t cgroup -o rdma none /sys/fs/cgroup
mkdir /sys/fs/cgroup/poor
echo simib0 hca_object=0 >/sys/fs/cgroup/poor/rdma.max
echo $$ >/sys/fs/cgroup/poor/cgroup.procs
serve
becomes ib0 up
assert_match "the lack of a queue pair is reported" "ib0: each peer's LID will cost an SA query" \
	"$(<$ibatd_log)"
before=$(path_queries)
for address in 198.51.100.2 198.51.100.2 2001:db8:1::2; do
	assert_eq "the SA supplies the LID" "broadcast $peer_lid" "$(resolve 'source dlid' $address)"
done
assert_eq "once for the peer" $((before + 1)) "$(path_queries)"
stop_serving
