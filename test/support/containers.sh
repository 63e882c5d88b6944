# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Containers on a lab's hosts. The name of one can stand wherever that of a host does.

# shellcheck source=test/support/lab.sh
source "$(dirname "${BASH_SOURCE[0]}")/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

declare -A container_host container_pid

entering() { # HOST|CONTAINER: sets $enter to the words that run a command there
	enter=(ibat-lab exec "$lab" "${container_host[$1]-$1}")
	[[ ! -v container_pid[$1] ]] || enter+=(nsenter --target "${container_pid[$1]}" --net)
}

on() { # HOST|CONTAINER COMMAND...
	local enter
	entering "$1"
	"${enter[@]}" "${@:2}"
}

start_on() { # HOST|CONTAINER COMMAND...
	local enter
	entering "$1"
	"${enter[@]}" "${@:2}" &
}

bridge_up() { # HOST: br0, with the host's addresses
	on "$1" sh -ec "$(recipe 'A bridge' | sed "s/192\.0\.2\.1/192.0.2.${1#h}/")"
	on "$1" ip address add "2001:db8::${1#h}/64" dev br0 nodad
}

container_make() { # NAME HOST: an empty network namespace
	start_on "$2" unshare --net sh -c 'ip link set lo up && echo ready && exec sleep 600' \
		>"$scratch/$1.ready"
	pause=0.02 wait_until "$1 has its namespace" grep -q ready "$scratch/$1.ready" 2>/dev/null
	container_host[$1]=$2 container_pid[$1]=$!
}

container_number() { # NAME NUMBER: gives eth0 that address in both families
	on "$1" ip -batch - <<-END
		address add 192.0.2.$2/24 dev eth0
		address add 2001:db8::$2/64 dev eth0 nodad
	END
}

# container_bridged NAME HOST MAC [NUMBER]: behind br0, by a port that has the container's name.
container_bridged() {
	container_make "$1" "$2"
	on "$2" ip link add "$1" mtu 2044 master br0 up type veth \
		peer name eth0 address "$3" mtu 2044 netns "${container_pid[$1]}"
	on "$1" ip link set eth0 up
	[[ -z ${4-} ]] || container_number "$1" "$4"
}

container_macvlan() { # NAME HOST MAC [NUMBER]
	container_make "$1" "$2"
	on "$2" ip link add link ibe0 name eth0 address "$3" netns "${container_pid[$1]}" \
		type macvlan mode bridge
	on "$1" ip link set eth0 up
	[[ -z ${4-} ]] || container_number "$1" "$4"
}

holder_of() { # HOST ADDRESS: the MAC of the guest that has it, if any does
	json ".[] | select(.ip == \"$2\").mac" on "$1" ibatctl guests --json
}

findings() { # HOST: the doctor's, about guests
	{ on "$1" ibatctl doctor --json 2>/dev/null || true; } |
		{ grep -o '"guest-[a-z]*"' || true; } | sort -u | xargs
}
