#!/bin/bash
# SPDX-License-Identifier: MIT
# Unmodified librdmacm and ib_acme get our paths, and the real ibacm is left alone.
# shellcheck source=test/support/ibacm.sh
source "$(dirname "$0")/../support/ibacm.sh"

# A busy machine can make a name take longer than a request may wait.
acme_says() { # REGEX IB_ACME-OPTION...
	[[ $(ib_acme "${@:2}" 2>&1) =~ $1 ]]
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

# The peer's name has an address off the link too, and ours has only that kind.
printf '%s\n' '192.0.2.2 peer' '198.51.100.2 peer' '198.51.100.1 guest-ib' '127.0.1.1 guest' >/etc/hosts
echo 'multi on' >/etc/host.conf
peer_lid=$(lid_of simib1)
while read -ra options; do
	wait_until "ib_acme ${options[*]}" acme_says "dgid: fe80::200:0:0:21.*dlid: $peer_lid.*mtu: 5" \
		"${options[@]}"
done <<END
-f n -d peer
-f n -s guest-ib -d peer -c
-f n -s guest -d peer -C 3
-f l -d $peer_lid
-f l -s $(lid_of simib0) -d $peer_lid -c
-f g -s fe80::200:0:0:11 -d fe80::200:0:0:21
-d 198.51.100.[2] -S /run/ibacm.sock
END
wait_until "a name that nobody has" acme_says 'Cannot assign requested address' -f n -d nobody
endpoint=0x0200000000000010,1,0xffff,1,ibat
assert_match "ib_acme -e" "addresses.[^,]*,$endpoint,[^/]*198\.51\.100\.1[^/]*$" "$(ib_acme -e)"
assert_match "ib_acme -e 2" 'Endpoint 2 is not available' "$(ib_acme -e 2)"
assert_match "ib_acme -P col" 'Error Count : [1-9].*Route Query Count : [3-9]' "$(ib_acme -P col)"
counters=$(ib_acme -P 1)
assert_match "ib_acme -P 1" 'Route Cache Count.[^,]*,[0-9],[1-9][0-9]+,0(,[1-9][0-9]*){4}' "$counters"
assert_eq "ib_acme -P all" "$counters" "$(ib_acme -P all)"
assert_eq "ib_acme -P s" "$counters" "$(ib_acme -P s -s 198.51.100.1)"
wait_until "and by name" prints "$counters" ib_acme -P s -f n -s guest-ib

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
