# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $seconds and $work are bench's
# What guests get, and what they cost the host. h1 has a bridge with a container, and h2 has neither.

declare -A address=([container]=192.0.2.50 [host]=192.0.2.1)

in_container() { # COMMAND...
	on h1 nsenter --target "$(<"$work/container")" --net "$@"
}

server_listens() {
	[[ $(on h2 ss -Hltn) ]]
}

stream() { # host|container IPERF3-OPTION...: between that and h2
	local enter=(on h1)
	[[ $1 == host ]] || enter=(in_container)
	on h2 iperf3 --server --one-off --idle-timeout 30 >/dev/null &
	wait_until server_listens
	"${enter[@]}" iperf3 --client 192.0.2.2 --time "$seconds" --json "${@:2}" |
		jq -r '.error // .end.sum_received.bits_per_second / 1e9'
	wait $!
}

# Only the container's turn has ibe0 in the bridge, so that the host's stream owes nothing to that.
take_turn() { # CONTENDER IPERF3-OPTION...
	local who=host guests=1 host
	[[ $1 != *container* ]] || who=container
	[[ $1 != *'Guests=0' ]] || guests=0
	for host in h1 h2; do
		on $host ibatctl reg set Guests $guests &>/dev/null
	done
	if [[ $who == host ]]; then
		on h1 ip link set ibe0 nomaster
	else
		on h1 ip link set ibe0 master br0
	fi
	wait_until on h2 ping -c 1 -W 1 "${address[$who]}"
	stream $who "${@:2}"
}

reversed() { # CONTENDER
	take_turn "$1" --reverse
}

lab_up --no-sm
mtu=$(on h1 ibatctl ports --json | jq '.[0].mtu')
# shellcheck disable=SC2016
start_on h1 unshare --net sh -c 'echo $$ >"$1" && exec sleep infinity' - "$work/container"
wait_until test -s "$work/container"
on h1 ip -batch - <<END
link add br0 up type bridge
link add port mtu $mtu master br0 up type veth peer name eth0 mtu $mtu netns $(<"$work/container")
END
in_container ip address add "${address[container]}/24" dev eth0
in_container ip link set eth0 up

compare "iperf3 from a bridged container" Gb/s take_turn 'ibat, container' 'ibat, host>=0.85'
compare "iperf3 to a bridged container" Gb/s reversed 'ibat, container' 'ibat, host'
compare "iperf3 between the hosts" Gb/s reversed ibat 'ibat, Guests=0>=0.97'
