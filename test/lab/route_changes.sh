#!/bin/bash
# SPDX-License-Identifier: MIT
# Answers, waiting or published, follow the routes that they rest on and no others.
# shellcheck source=test/support/long_client.sh
source "$(dirname "$0")/../support/long_client.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"
pause=0.1

# A request makes sure that ibatd has read the events from before it.
peek() {
	on h1 ibatctl ports >/dev/null
	client peek ip 192.0.2.2
}

# The pause outlasts the review of adapters that follows a change of any interface.
stays_warm() {
	client ask ip 192.0.2.2 >/dev/null
	sleep 0.5
	peek
}

sa_queries() {
	json '[.[].counters.sa_path_queries | numbers] | add' on h1 ibatctl stats --json
}

sa_asked_since() { # COUNT
	(($(sa_queries) > $1))
}

lab_up --partitions partitions.conf --qos qos-policy.conf --set PathRecordSource=SA
for host in h1 h2; do
	add_adapter $host 1 8001
	adapter_up $host ibe1
done
# The end of duplicate address detection is a change of an adapter's address too.
wait_until "h1's addresses have settled" prints "" on h1 ip -6 -o address show tentative
client_start
wait_until "an answer is published" prints '12 2' stays_warm

on h1 ip -batch - <<'END'
link add name pod up type veth peer name inside
link set inside up
address add 198.18.0.1/24 dev pod
address add 2001:db8:7::1/64 dev pod nodad
route add 198.19.0.0/16 via 198.18.0.2
END
sleep 0.5
assert_eq "it outlasts a container's coming" '12 2' "$(peek)"
on h1 ip link del pod
sleep 0.5
assert_eq "and its going" '12 2' "$(peek)"

on h1 ip link add name pod up type veth peer name inside
on h1 ip address add 192.0.2.2/32 dev pod
assert_eq "but not the capture of its destination" cold "$(peek)"
on h1 ip link del pod

on h1 ibatctl resolve --fresh 192.0.2.2 >/dev/null
queries=$(sa_queries)
kill -STOP "$(<"$lab/opensm.pid")"
on h1 ibatctl resolve --fresh --json 192.0.2.2 >"$scratch/waited" &
waiting=$!
wait_until "a lookup waits for the SA" sa_asked_since "$queries"
for n in 1 2; do
	on "h$n" ip address del "192.0.2.$n/24" dev ibe0
	on "h$n" ip address add "192.0.2.$n/24" dev ibe1
done
kill -CONT "$(<"$lab/opensm.pid")"
wait "$waiting"
assert_eq "it ends in the partition that its subnet has moved to" $((0x8001)) \
	"$(jq .pkey "$scratch/waited")"
client_stop
