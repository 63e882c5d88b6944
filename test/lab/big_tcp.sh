#!/bin/bash
# SPDX-License-Identifier: MIT
# Linux takes our frames beyond 64 KiB, for its own sockets and to forward them.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

linux_at_least() { # VERSION
	printf '%s\n' "$1" "$(uname -r)" | sort -VC
}

require socat taskset
linux_at_least 6.6.9 || skip "Linux $(uname -r) is too old for frames beyond 64 KiB"
# With no subnet manager nothing is paced, which would spread the segments out.
lab_up --no-sm --hosts h1,h2,h3 --set GroupMtu=2048

# On one processor the daemons take turns, so segments pile up however fast the machine is.
share_a_processor() {
	local host processor
	processor=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	for host in h1 h2; do
		taskset -apc "$processor" "$(<"$lab/$host/ibatd.pid")" >/dev/null
	done
}

assert_big() { # WHAT TO ADDRESS
	local before
	before=$(counter h2 rx_big_frames)
	share_a_processor
	assert_tcp "$1" h1 "$2" "$3" 30000000
	assert_ge "in big frames" $((before + 1)) "$(counter h2 rx_big_frames)"
}

assert_big "IPv4 arrives whole" h2 192.0.2.2
if linux_at_least 7.0; then
	assert_big "IPv6 arrives whole" h2 '[2001:db8::2]'
else
	skip_check "IPv6 frames beyond 64 KiB" "Linux $(uname -r) is too old"
fi

on h2 sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward && echo 0 | tee /proc/sys/net/ipv4/conf/*/send_redirects' >/dev/null
on h1 ip route add 192.0.2.3 via 192.0.2.2
assert_big "so does what h2 forwards" h3 192.0.2.3
assert_eq "which its kernel cuts to fit" 0 $(($(counter h2 tx_too_long) + $(counter h2 tx_malformed)))

set_on h2 BigTcp 0
adapter_up h2 ibe0
wait_until "h1 reaches h2" reaches h1 192.0.2.2
share_a_processor
assert_tcp "TCP with BigTcp=0" h1 h2 192.0.2.2 30000000
assert_eq "has no big frames" 0 "$(counter h2 rx_big_frames)"
