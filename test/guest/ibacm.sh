#!/bin/bash
# SPDX-License-Identifier: MIT
# Unmodified librdmacm and ib_acme get our paths, and the real ibacm is left alone.
# shellcheck source=test/support/ibacm.sh
source "$(dirname "$0")/../support/ibacm.sh"

path_queries() { # from our port, the kernel's included
	grep -c 'osm_pr_rcv_process: Requester port GUID 0x200000000000011' $opensm_log || true
}

two_hosts_up
serve
becomes ib0 up
assert_eq "without a stand-in, librdmacm has no route" none "$(cm_addrinfo 198.51.100.2)"

ibatctl reg set ServeIbacm 1
before=$(path_queries)
route=$(cm_addrinfo 198.51.100.2)
assert_eq "rdma_getaddrinfo gives the SA's path" "sa $route" \
	"$(resolve 'source record' --from sa 198.51.100.2)"
assert_match "ib_acme gets the ports' MTU and rate, not the group's" 'mtu: 5.*rate: 7' "$(acme)"
assert_eq "with one SA query for all" $((before + 1)) "$(path_queries)"
assert_match "ib_acme -v agrees with the SA" 'SA verification: success' "$(acme -v)"
assert_eq "and has asked it" $((before + 2)) "$(path_queries)"
assert_match "ib_acme reads our counters" 'Resolve Count' "$(ib_acme -P col)"

# A service level that neither the SA nor the group has shows whose path the kernel was given.
ibatctl reg set ServiceLevel 5
assert_eq "rdma_resolve_route uses our path" 5 "$(fields sl cm_route 198.51.100.2)"
ibatctl reg delete ServiceLevel

ibatctl reg set IbacmPathSource Broadcast
assert_eq "the group's path on request" "broadcast $(cm_addrinfo 198.51.100.2)" \
	"$(resolve 'source record' 198.51.100.2)"
ibatctl reg delete IbacmPathSource

ibacm_launch
wait "$ibacm_pid" && fail "ibacm started in our place"
assert_eq "ibacm cannot displace us" "$route" "$(cm_addrinfo 198.51.100.2)"

ibatctl reg set ServeIbacm 0
wait_until "ibacm answers" ibacm_answers
ibatctl reg set ServeIbacm 1
assert_ok "we refuse to displace it" grep 'not standing in for ibacm' $ibatd_log
stop_serving
assert_ok "and it still answers" acme
