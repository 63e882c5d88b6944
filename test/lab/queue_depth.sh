#!/bin/bash
# SPDX-License-Identifier: MIT
# The port's rate, or else RqDepth and RecvRatio, decide how many datagrams wait for a receiver that is not running.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require socat
lab_up --no-sm
receiver=$(<"$lab/h2/ibatd.pid")
at_exit kill -CONT "$receiver"
# Nothing else may take a buffer.
for host in h1 h2; do
	on $host sysctl -qw net.ipv6.conf.ibe0.disable_ipv6=1
done
on h1 ip neighbour replace 192.0.2.2 lladdr "$(adapter_of h2 ibe0 .mac)" dev ibe0 nud permanent

overflows() { # DROPS-BEFORE
	head -c 1600 /dev/zero | on h1 socat -u -b 8 - UDP-DATAGRAM:192.0.2.2:5002
	counter_reaches h1 tx_undeliverable $(($1 + 1))
}

assert_holds() { # BUFFERS [SETTING=VALUE...]
	local sent setting buffers=$1
	for setting in "${@:2}"; do
		set_on h2 "${setting%=*}" "${setting#*=}"
	done
	adapter_up h2 ibe0
	wait_until "h1 reaches h2" reaches h1 192.0.2.2
	suspend_process "$receiver"
	sent=$(counter h1 tx_datagrams)
	wait_until "h2's queue fills" overflows "$(counter h1 tx_undeliverable)"
	sent=$(($(counter h1 tx_datagrams) - sent))
	kill -CONT "$receiver"
	# The ping may not have been given back yet, and h1 may still be announcing itself.
	assert_ge "$buffers datagrams are held (${*:2})" $((buffers - 8)) "$sent"
	assert_le "and no more" $((buffers + 8)) "$sent"
}

assert_holds 1526 # 500 us at 100 Gb/s and 4096 bytes
assert_holds 512 RqDepth=512
assert_holds 128 RqDepth=128
assert_holds 768 RqDepth=256 RecvRatio=3
assert_eq "no sender has waited" 0 "$(counter h1 soft_tx_waits)"

set_on h1 SoftLossless 1
adapter_up h1 ibe0
assert_holds 768
assert_ge "unless SoftLossless is set" 1 "$(counter h1 soft_tx_waits)"
