#!/bin/bash
# SPDX-License-Identifier: MIT
# A flood of forged ARP fills the table of peers, and costs the true ones nothing.

# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$(dirname "$0")/../support/ipoib.sh"

lab_up --no-sm --hosts h1,h2,h3 --set PathCacheTimeout=1
daemon=$(<"$lab/h1/ibatd.pid")
wait_until "h1 reaches h2" reaches h1 192.0.2.2
mac=$(resolved h1 192.0.2.2 .mac)
start_on h1 ping -q -i 0.05 192.0.2.2 >/dev/null

forge_arp "$(on h1 ibatctl reg get SoftFabric)" 11 "$(adapter_of h1 ibe0 .qpn)" &
forger=$!
wait_limit=300 wait_until "the table has been overrun twice" counter_reaches h1 peers_evicted 131072
assert_ok "the peer in use is still known by its MAC" on h1 ibatctl mac-to-gid "$mac"
assert_ok "and answers" on h1 ping -c 3 -i 0.2 -w 30 192.0.2.2
for host in 1 2 3 4 5; do
	on h3 ip address add "192.0.2.10$host/24" dev ibe0
	assert_eq "a new address is found amid the flood" 13 "$(resolved h1 "192.0.2.10$host" .dlid)"
done
end_job $forger

assert_le "the table holds no more than its limit" 65536 \
	$(($(counter h1 peers_learned) - $(counter h1 peers_evicted)))
if sanitized; then
	skip_check "the daemon's size" "a sanitizer holds on to freed memory"
else
	assert_le "and the daemon less than 128 MB" 131072 \
		"$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$daemon/status")"
fi
