#!/bin/bash
# SPDX-License-Identifier: MIT
# Link=verbs uses what an adapter offers, and not what it only advertises. Linux checks each checksum.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

# shellcheck disable=SC2119
fabric_up
linux_peer_up
ip -n peer address add 2001:db8::2/64 dev ib1 nodad

start_as() { # MODEL [NAME=VALUE...]
	pass_for simib0 "$1"
	configure "Device=simib0 ${*:2}"
	daemon_spawn env "LD_PRELOAD=$build_dir/test/libmodify_cq.so" \
		"ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0"
	wait_until "our adapter is up" adapters_up
	ip address replace 198.51.100.1/24 dev ibe0
	ip address replace 2001:db8::1/64 dev ibe0 nodad
	wait_until "Linux answers" ping -c 1 -W 2 198.51.100.2
}

# Nothing listens at the discard port, so Linux counts each datagram whose checksum is right.
discards_udp() {
	echo datagram >/dev/udp/198.51.100.2/9
	(($(peer_count UdpNoPorts)))
}

peer_count() { # NAME
	inside peer nstat -asz "$1" | awk 'NR == 2 { print $2 }'
}

start_as mlx5
wait_until "40 Gb/s call for 500 us of receive buffers" prints 1221 device_count simib0 receives_posted
assert_transfer "TCP on mlx5, which would ignore a request for checksums" '' peer 198.51.100.2
assert_ge "small datagrams went inline" 1 "$(device_count simib0 inline_sends)"
assert_ge "and completions were moderated" 1 "$(device_count simib0 events_moderated)"
daemon_stop

moderated=$(device_count simib0 events_moderated)
set -f
start_as mlx4 '*InterruptModeration=0' RqDepth=512
set +f
wait_until "RqDepth outranks the rate" prints 512 device_count simib0 receives_posted
wait_until "UDP on mlx4" discards_udp
assert_transfer "TCP on mlx4" '' peer 198.51.100.2
assert_ge "the adapter filled in the checksums" 500 "$(device_count simib0 checksums_filled)"
assert_ge "and verified Linux's" 500 "$(device_count simib0 checksums_verified)"
assert_transfer "TCP over IPv6, which it cannot sum" '' peer '[2001:db8::2]'
assert_eq "Linux found no checksum wrong" "0 0" \
	"$(peer_count TcpInCsumErrors) $(peer_count UdpInCsumErrors)"
assert_eq "*InterruptModeration=0 moderates nothing" "$moderated" \
	"$(device_count simib0 events_moderated)"
daemon_stop
