#!/bin/bash
# SPDX-License-Identifier: MIT
# ServeKernel: Linux's rdma_cm and ib_ipoib get the SA's paths from us, QoS and all.
# shellcheck source=test/support/ibacm.sh
source "$(dirname "$0")/../support/ibacm.sh"

every_field='sgid dgid slid dlid pkey sl traffic_class hop_limit mtu rate_gbps'

given() {
	counter ibatd kernel_paths_given
}

# The count covers all of the kernel's users, and ib_ipoib asks for paths when it likes.
assert_given() { # WHAT LEAST-GIVEN SA-QUERIES
	assert_ge "$1" "$2" "$(given)"
	assert_eq "$1: the SA was not asked" "$3" "$(path_queries)"
}

routes() {
	route "$every_field" && route "$every_field" 32 && route "$every_field" 0 7471
}

findings() {
	ibatctl doctor || true
}

# The SA may be late on a busy machine, and the path is then ready for the next request.
is_given() { # COMMAND...
	local before
	before=$(given)
	"$@" && (($(given) > before))
}

ping_with_new_paths() {
	ip link set ib0 down
	ip link set ib0 up
	becomes ib0 up
	ping -c 1 -w 10 198.51.100.2
}

use_qos_policy
two_hosts_up
serve
becomes ib0 up
assert_silent "we do not listen unasked" kernel_listeners
from_sa=$(routes)
assert_match "the policy has its effect" '65535 0 .*65535 3 .*65535 5 ' "$from_sa"

ibatctl reg set ServeKernel 1
assert_eq "rdma_cm gets what the SA gave it" "$from_sa" "$(routes)"
assert_match "a gauge says that we serve" 'ibat_kernel_paths_serving[^ ]* 1' "$(ibatctl stats --prometheus)"
before=$(given) queries=$(path_queries)
assert_eq "and again" "$from_sa" "$(routes)"
assert_given "from us alone" $((before + 3)) "$queries"

ibatctl reg set ServeIbacm 1
assert_eq "librdmacm keeps its QoS when it finds our socket" "$from_sa" "$(routes)"
assert_given "by asking the kernel" $((before + 6)) "$queries"
wait_until "ib_acme is still answered" acme

ours=$(kernel_listeners) queries=$(path_queries)
ibatctl restart
assert_eq "a restart keeps the socket" "$ours" "$(kernel_listeners)"
assert_eq "and the paths" "$from_sa" "$(routes)"
assert_given "which still come from us" 3 "$queries"

ibatctl reg set IgnoreServiceId 1
queries=$(path_queries)
assert_eq "IgnoreServiceId gives 100 ports the plain path" "100 $queries" \
	"$(cm_route 198.51.100.2 '' 0 {7400..7499} | grep -c '"sl": 0') $(path_queries)"
assert_eq "but heeds the ToS" 3 "$(route sl 32 7471)"
ibatctl reg delete IgnoreServiceId

wait_until "ib_ipoib reaches the peer by our path" is_given ping_with_new_paths

sm_returns_with_peer_at 33
wait_until "it follows the peer to a new LID" ping -c 1 -w 5 198.51.100.2
assert_eq "and so does rdma_cm" 33 "$(route dlid)"
becomes ib0 up
wait_until "by our path" is_given prints 33 route dlid

# The kernel's own query is delayed as much as ours.
before=$(counter ibatd kernel_paths_late)
sa_delay 3000
assert_eq "a slow SA costs no connection" 33 "$(route dlid 0 9000)"
sa_delay 0
assert_ge "we declined when it was late" $((before + 1)) "$(counter ibatd kernel_paths_late)"

# A request for an address, which we would decline if the kernel had sent it.
before=$(counter ibatd kernel_paths_declined)
port_id=$(printf %08x "$(kernel_listeners)" | fold -w 2 | tac | tr -d '\n')
printf '\20\0\0\0\2\20\1\0\1\0\0\0\0\0\0\0' | socat -u - "SOCKET-SENDTO:16:3:20:x0000${port_id}00000000"
wait_until "another process's request is ignored" prints 1 counter ibatd kernel_messages_ignored
assert_eq "and gets no reply" "$before" "$(counter ibatd kernel_paths_declined)"

ibatctl reg set ServeIbacm 0
ours=$(kernel_listeners)
wait_until "ibacm answers" ibacm_answers
wait_until "we give way to it" grep "not answering the kernel's path queries: ibacm" $ibatd_log
assert_eq "and no longer listen" "" "$(kernel_listeners | grep -x "$ours" || true)"
assert_match "the doctor says so" 'kernel-not-served' "$(findings)"
kill -KILL "$ibacm_pid"
wait_until "we return when it has gone" is_given route sl

ibatctl reg set ServeKernel 0
assert_silent "turned off, we do not listen" kernel_listeners
ibatctl reg set ServeKernel 1

# A new daemon has no path cached.
ibatctl reg set ServeIbacm 1
ibatctl reg set SaTimeout 60000
stop_serving
serve
becomes ib0 up
assert_match "a prefetch through the kernel's RMPP" '"method": "table"' "$(ibatctl prefetch --json)"
ibatctl prefetch --service-id 0x1061d2f --qos-class 0
queries=$(counter ibatd sa_path_queries)
wait_until "serves ib_ipoib" is_given ping_with_new_paths
wait_until "ib_acme" acme
wait_until "rdma_cm, on the port that it was for" is_given prints 5 route sl 0 7471
ibatctl reg set IgnoreServiceId 1
wait_until "and on any with IgnoreServiceId" is_given prints 0 route sl 0 7500
assert_eq "with no further query" "$queries" "$(counter ibatd sa_path_queries)"
stop_serving
serve ip netns exec peer
assert_match "in another namespace nothing would come" 'initial network namespace' "$(findings)"
stop_serving
