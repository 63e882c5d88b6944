# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $seconds is bench's
# IP traffic between two lab hosts. Every contender joins the same two namespaces, at one MTU.

declare -A network=([ibat]=192.0.2 [veth]=198.51.100 [socat]=203.0.113)

# connect CONTENDER: takes the interfaces CONTENDER1 and CONTENDER2 of h1, and gives one to h2.
connect() {
	local n
	wait_until on h1 ip link set "${1}2" netns "$h2_pid"
	for n in 1 2; do
		# A relay would stop at the first packet for a peer that is still down.
		on h$n sh -c "echo 1 >/proc/sys/net/ipv6/conf/$1$n/disable_ipv6" || true
		on h$n ip address add "${network[$1]}.$n/24" dev "$1$n"
		on h$n ip link set "$1$n" mtu "$mtu" up
	done
}

server_listens() {
	[[ $(on h2 ss -Hltn) ]]
}

set_up() { # IBAT-LAB-OPTION...
	local contender
	lab_up "$@"
	mtu=$(on h1 ibatctl ports --json | jq '.[0].mtu')
	start_on h2 iperf3 --server
	h2_pid=$!
	wait_until server_listens

	on h1 ip link add veth1 type veth peer name veth2
	connect veth
	start_on h1 socat TUN,tun-type=tap,iff-no-pi,tun-name=socat{1,2}
	connect socat
	for contender in "${!network[@]}"; do
		wait_until on h1 ping -c 1 -W 1 "${network[$contender]}.2"
	done
}

iperf() { # CONTENDER IPERF3-OPTION...
	# The server closes its socket for a moment between clients.
	wait_until server_listens
	on h1 iperf3 --client "${network[$1]}.2" --time "$seconds" --json "${@:2}" |
		jq -r '.error // .end.sum_received.bits_per_second / 1e9'
}

round_trip() { # CONTENDER
	on h1 ping -q -c 300 -i 0.002 "${network[$1]}.2" | awk -F/ '/^rtt/ { print $5 * 1000 }'
}

set_up
compare "iperf3, one stream, MTU $mtu" Gb/s iperf ibat 'veth>=0.45' 'socat>=8'

set_up --no-sm
compare "iperf3, one stream, MTU $mtu" Gb/s iperf 'ibat>=10' 'veth>=0.45' 'socat>=8'
compare "Ping round trip" µs round_trip ibat veth 'socat<=1'
