#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl doctor on Linux's own IPoIB interfaces, whose faults all show there as a missing carrier.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

checks() {
	{ ibatctl doctor --json || true; } | jq -r 'map("\(.interface) \(.check)") | sort | join(", ")'
}

# The ports have 40 Gb/s.
cat >"$scratch/partitions.conf" <<'END'
Default=0x7fff, ipoib, mtu=5 : ALL=full;
Fast=0x0001, ipoib, mtu=5, rate=16 : ALL=full;
Bare=0x0002 : ALL=full;
Limited=0x0003, ipoib, mtu=5 : ALL=limited;
END
fabric_up -P "$scratch/partitions.conf"
ip link set ib0 up
ip address add 192.0.2.1/24 dev ib0
for pkey in 1 2 3 4; do
	ip link add link ib0 name ib0.800$pkey up type ipoib pkey 0x800$pkey
	ip address add "198.51.100.$pkey/32" dev ib0.800$pkey
done

serve
wait_until "each has its own cause, and ib0 has none" prints "ib0.8001 rate-mismatch, \
ib0.8002 no-group, ib0.8003 limited-member, ib0.8004 no-pkey, ib1 interface-down" checks
assert_json "a port that nobody has configured is only advice" advice \
	'.[] | select(.interface == "ib1").severity' "$(ibatctl doctor --json || true)"
assert_match "the slow port gets the line that admits it" \
	"40 Gb/s.* 100 Gb/s.*=0x0001, ipoib, mtu=5, rate=7" "$(ibatctl doctor || true)"
