# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $seconds and $baselines are bench's
# IP traffic between two lab hosts. Every contender joins the same two namespaces, at one MTU.

declare -A network=([ibat]=192.0.2 [veth]=198.51.100 [socat]=203.0.113 [relay]=198.18.0)

# connect CONTENDER: takes the interfaces CONTENDER1 and CONTENDER2 of h1, and gives one to h2.
connect() {
	local n
	wait_until on h1 ip link set "${1}2" netns "$(on h2 ibatctl reg get NetNamespace)"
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

start_ibat() { # IBAT-LAB-OPTION...
	lab_up "$@"
	wait_until on h1 ping -c 1 -W 1 "${network[ibat]}.2"
}

start_baselines() {
	local contender
	on h1 ip link add veth1 type veth peer name veth2
	connect veth
	start_on h1 socat TUN,tun-type=tap,iff-no-pi,tun-name=socat{1,2}
	connect socat
	start_on h1 ibat-tap-relay relay1 relay2
	connect relay
	for contender in "${!network[@]}"; do
		wait_until on h1 ping -c 1 -W 1 "${network[$contender]}.2"
	done
}

set_up() { # IBAT-LAB-OPTION...
	with_each_build start_ibat "$@"
	mtu=$(on h1 ibatctl ports --json | jq '.[0].mtu')
	! $baselines || start_baselines
}

# A server that stayed would turn the next client away while it finished with the last.
iperf() { # CONTENDER IPERF3-OPTION...
	on h2 iperf3 --server --one-off --idle-timeout 30 >/dev/null &
	wait_until server_listens
	on h1 iperf3 --client "${network[$1]}.2" --time "$seconds" --json "${@:2}" |
		jq -r '.error // ([.end | .sum_received, .sum_received_bidir_reverse | .bits_per_second] | add / 1e9)'
	wait $!
}

set_mtu() { # BYTES: of ibat's interfaces
	on h1 ip link set ibe0 mtu "$1"
	on h2 ip link set ibe0 mtu "$1"
}

ibat_with() { # LOAD
	case $1 in
	*'four streams') iperf ibat --parallel 4 ;;
	*'both directions') iperf ibat --bidir ;;
	*'at 2044') set_mtu 2044 && iperf ibat && set_mtu "$mtu" ;;
	*) iperf ibat ;;
	esac
}

round_trip() { # CONTENDER
	on h1 ping -q -c 300 -i 0.002 "${network[$1]}.2" | awk -F/ '/^rtt/ { print $5 * 1000 }'
}

set_up
compare_builds "iperf3, one stream, MTU $mtu" Gb/s iperf 'ibat>=10' 'veth>=0.55' relay 'socat>=8'

set_up --no-sm
compare_builds "iperf3, one stream, MTU $mtu" Gb/s iperf 'ibat>=10' 'veth>=0.65' relay 'socat>=8'
compare_builds "iperf3, four streams" Gb/s ibat_with 'ibat, four streams' 'ibat, one stream>=0.9'
compare_builds "iperf3, both directions" Gb/s ibat_with 'ibat, both directions' 'ibat, one stream>=0.9'
compare "iperf3, 4K against 2K" Gb/s ibat_with ibat 'ibat at 2044'
compare_builds "Ping round trip" µs round_trip ibat veth relay 'socat<=1'
