#!/bin/bash
# SPDX-License-Identifier: MIT
# An interface that is moved into a container works there, and comes back.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

require socat
lab_up
# shellcheck disable=SC2016 # for the inner shell
start_on h1 sh -c 'echo $$ && exec sleep 600' >"$scratch/host.pid"
wait_until "a process marks the host's namespace" test -s "$scratch/host.pid"

move_in() { # CONTAINER MAC
	container_make "$1" h1
	on h1 ip link set ibe0 netns "${container_pid[$1]}" name eth0
	on "$1" ip link set eth0 address "$2" up
	container_number "$1" 50
	wait_until "the adapter says that it has moved" prints true json '.[0].moved' \
		on h1 ibatctl ports --json
	wait_until "and knows its MAC" prints "$2" adapter_of h1 ibe0 .mac
	wait_until "the peer reaches it" reaches h2 192.0.2.50
}

works_at_home() {
	on h1 ip address replace 192.0.2.1/24 dev ibe0
	wait_until "it carries the host's traffic again" reaches h1 192.0.2.2
	wait_until "and its lookups" prints 12 resolved h1 192.0.2.2 .dlid
}

move_in first 02:cc:00:00:00:01
wait_until "by IPv6 too" reaches h2 2001:db8::50
assert_tcp "TCP from the container" first h2 192.0.2.2 300000
assert_multicast h2 ibe0 first eth0 239.1.2.3
on h1 ibatctl restart >/dev/null
wait_until "it works after a handover" reaches h2 192.0.2.50
assert_fails "and there is no second one" 'does not exist' on h1 ip link show ibe0

end_job "${container_pid[first]}"
wait_until "it comes back when the container ends" on h1 ip link show ibe0
works_at_home

set_on h1 Guests 0
move_in second 02:cc:00:00:00:02
on second ip link set eth0 down
on second ip link set eth0 netns "$(<"$scratch/host.pid")" name ibe0
on h1 ip link set ibe0 up
works_at_home
