#!/bin/bash
# SPDX-License-Identifier: MIT
# 250 namespaces behind one adapter all answer.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

lab_up
bridge_up h1
on h2 ip address add 198.51.100.254/24 dev ibe0

# All namespaces share one limit on neighbours, and other tests need theirs. So the guests have no
# IPv6 and a permanent entry, and h2 keeps few.
cat >"$scratch/crowd" <<'END'
mount -t tmpfs crowd "$1"
for n in $(seq 250); do
	touch "$1/$n"
	unshare --net="$1/$n" true
	echo "link add port$n master br0 type veth peer name eth0 netns $1/$n"
	echo "link set port$n up"
done >"$1/ports"
sysctl -qw net.ipv6.conf.default.disable_ipv6=1
ip -batch "$1/ports"
for n in $(seq 250); do
	nsenter --net="$1/$n" sh -ec "echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6; exec ip -batch -" <<-IP
		address add 198.51.100.$n/24 dev eth0
		link set eth0 up
		neighbour add 198.51.100.254 lladdr $2 dev eth0
	IP
done
echo ready
exec sleep 600
END
mkdir "$scratch/namespaces"
start_on h1 sh -e "$scratch/crowd" "$scratch/namespaces" "$(adapter_of h2 ibe0 .mac)" >"$scratch/ready"
wait_limit=300 wait_until "the namespaces are there" grep -q ready "$scratch/ready"

# ping gives up when ARP does, after three seconds, which a busy machine can exceed.
# shellcheck disable=SC2016
assert_ok "each answers" on h2 sh -ec 'for n in $(seq 250); do
	tries=20
	until ping -q -c 1 -w 5 198.51.100.$n >/dev/null; do
		[ $((tries -= 1)) != 0 ]
	done
	[ $((n % 25)) != 0 ] || ip neighbour flush dev ibe0
done'
assert_json "and is listed under a MAC of its own" 250 'map(.mac) | unique | length' \
	"$(on h1 ibatctl guests --json)"
