# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $seconds, $baselines, $round, $lab and $work are bench's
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

servers_listen() { # HOST COUNT
	(($(on "$1" ss -Hltn | wc -l) >= $2))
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

# A run gives more figures than its speed. They are kept, for the samplers below.
note() { # NAME VALUE
	echo "$2" >"$work/noted.${lab##*/}.$round.$1"
}

noted() { # NAME
	cat "$work/noted.${lab##*/}.$round.$1"
}

retransmitted() { noted retransmitted; }
per_sending_core() { noted h1; }
per_receiving_core() { noted h2; }
least_share() { noted share; }

ticks_used() { # HOST: by its ibatd
	awk '{ print $14 + $15 }' "/proc/$(<"$lab/$1/ibatd.pid")/stat"
}

# A server that stayed would turn the next client away while it finished with the last.
iperf() { # CONTENDER IPERF3-OPTION...: leaves iperf3's report in $work/report
	on h2 iperf3 --server --one-off --idle-timeout 30 >/dev/null &
	wait_until servers_listen h2 1
	on h1 iperf3 --client "${network[$1]}.2" --time "$seconds" --congestion "$congestion" \
		--json "${@:2}" | tee "$work/report" |
		jq -r '.error // ([.end | .sum_received, .sum_received_bidir_reverse | .bits_per_second] | add / 1e9)'
	wait $!
}

one_stream() { # CONTENDER
	local host
	local -A before=([h1]=$(ticks_used h1) [h2]=$(ticks_used h2))
	iperf "$1"
	[[ $1 == ibat ]] || return 0
	# A segment has the MTU less IP's header, TCP's, and a timestamp.
	note retransmitted "$(jq ".end.sum_sent | 100 * .retransmits * ($mtu - 52) / .bytes" "$work/report")"
	for host in h1 h2; do
		note $host "$(jq --argjson ticks $(($(ticks_used $host) - before[$host])) \
			".end.sum_received.bytes * 8e-9 * $(getconf CLK_TCK) / ([\$ticks, 1] | max)" "$work/report")"
	done
}

# compare_one_stream CONGESTION-CONTROL CONTENDER...
compare_one_stream() {
	local congestion=$1 name="${1^^}, MTU $mtu"
	if ! grep -qw "$1" /proc/sys/net/ipv4/tcp_available_congestion_control; then
		echo "bench: $name is left out: the kernel has not loaded tcp_$1" >&2
		return
	fi
	compare_builds "One stream, $name" Gb/s one_stream "${@:2}"
	compare_builds "Retransmitted segments, $name" % retransmitted 'ibat<=0.1'
	[[ $1 == cubic ]] || return 0
	compare_builds "Sending ibatd, $name" 'Gb/s per core' per_sending_core ibat
	compare_builds "Receiving ibatd, $name" 'Gb/s per core' per_receiving_core ibat
}

three_senders() {
	local n
	for n in 2 3 4; do
		on h1 iperf3 --server --one-off --idle-timeout 30 --port 520$n >/dev/null &
	done
	wait_until servers_listen h1 3
	for n in 2 3 4; do
		on h$n iperf3 --client "${network[ibat]}.1" --port 520$n --time "$seconds" \
			--congestion "$congestion" --json >"$work/sender.$n" &
	done
	wait
	jq -s 'map(.end.sum_received.bits_per_second // error(.error))' "$work"/sender.? >"$work/senders"
	note share "$(jq 'min / add' "$work/senders")"
	jq 'add / 1e9' "$work/senders"
}

ibat_with() { # LOAD
	case $1 in
	*'four streams') iperf ibat --parallel 4 ;;
	*'both directions') iperf ibat --bidir ;;
	*'three senders') three_senders ;;
	*) iperf ibat ;;
	esac
}

# A sender gives a ring's memory back a second after its last datagram.
idle_memory() {
	((round > 1)) || sleep 3
	awk '$1 == "VmRSS:" { print $2 / 1024 }' "/proc/$(<"$lab/h1/ibatd.pid")/status"
}

round_trip() { # CONTENDER
	on h1 ping -q -c 300 -i 0.002 "${network[$1]}.2" | awk -F/ '/^rtt/ { print $5 * 1000 }'
}

congestion=cubic

set_up --hosts h1,h2,h3,h4
compare_one_stream cubic 'ibat>=15' 'veth>=0.9' relay socat
compare_one_stream bbr 'ibat>=10' 'veth>=0.7'
compare_builds "Three senders into one, CUBIC, MTU $mtu" Gb/s ibat_with 'ibat, three senders' \
	'ibat, one stream>=0.8'
compare_builds "The slowest of the three" 'of the sum' least_share 'ibat>=0.2'
compare_builds "Their receiver's ibatd, idle again" MiB idle_memory 'ibat<=32'

set_up --no-sm
compare_one_stream cubic 'ibat>=20' 'veth>=0.7' relay socat
compare_builds "Four streams, CUBIC, MTU $mtu" Gb/s ibat_with 'ibat, four streams' 'ibat, one stream>=0.9'
compare_builds "Both directions, CUBIC, MTU $mtu" Gb/s ibat_with 'ibat, both directions' 'ibat, one stream>=0.9'
compare_builds "Ping round trip" µs round_trip ibat veth relay 'socat<=1'
