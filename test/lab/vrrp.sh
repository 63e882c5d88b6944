#!/bin/bash
# SPDX-License-Identifier: MIT
# keepalived with a virtual MAC, as the manual configures it.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

require socat
PATH=$PATH:$(cached keepalived || true)/usr/sbin
require keepalived
lab_up --hosts h1,h2,h3
service=192.0.2.200

keepalived_start() { # HOST PRIORITY: its pid is in $!
	recipe 'An address that fails over' | sed "s/priority 150/priority $2/" >"$scratch/$1.conf"
	start_on "$1" keepalived --dont-fork --log-console --no-syslog --vrrp -f "$scratch/$1.conf" \
		--pid "$scratch/$1.pid" --vrrp_pid "$scratch/$1.vrrp.pid" 2>>"$scratch/$1.log"
}

holders() {
	local host
	for host in h1 h3; do
		[[ -z $(on $host ip address show to $service) ]] || echo $host
	done | xargs
}

serves() { # HOST
	prints "$1" holders && reaches h2 $service &&
		prints "$(adapter_of "$1" ibe0 .mac)" json '.[0].lladdr' on h2 ip -j neighbour show $service
}

# Only an announcement can tell h2 of a move.
on h2 sysctl -qw net.ipv4.neigh.ibe0.{base_reachable_time_ms=3600000,delay_first_probe_time=3600}
keepalived_start h1 150
first=$!
keepalived_start h3 100
wait_until "the first host alone holds the address" serves h1
assert_match "on the virtual MAC" 00:00:5e:00:01:33 "$(on h1 ip link show vrrp.51)"
start_on h1 socat -u TCP-LISTEN:5001,so-bindtodevice=vrrp.51 /dev/null
wait_until "where its packets arrive" on h2 socat -u /dev/null TCP:$service:5001,connect-timeout=1

adverts_heard() {
	on h3 nstat -asz IpExtInMcastPkts | awk 'NR == 2 { print $2 }'
}
has_heard() { # COUNT
	(($(adverts_heard) >= $1))
}
wait_until "the second hears it for longer than it would wait" has_heard $(($(adverts_heard) + 5))
wait_until "and stays a backup" serves h1

end_job "$first"
wait_until "it takes over" serves h3
keepalived_start h1 150
wait_until "and gives the address back" serves h1
