#!/bin/bash
# SPDX-License-Identifier: MIT
# Link=verbs with an adapter that falls behind or fails, and what its address handles ask of it.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

# A burst overfills our send queue, but fits the 256 buffers of ib_ipoib's receive queue, which
# drops the rest if Linux is slow to refill it.
depth=128 burst=200
peer=198.51.100.2

echo 'Default=0x7fff, ipoib, sl=1, rate=3 : ALL=full;' >"$scratch/partitions.conf"
cat >"$scratch/policy" <<'END'
qos-levels
	qos-level
		name: default
		sl: 5
		rate-limit: 6
	end-qos-level
end-qos-levels
END
sysctl -qw net.ipv6.conf.default.disable_ipv6=1
fabric_up -P "$scratch/partitions.conf" -Q -Y "$scratch/policy"
linux_peer_up
inside peer sysctl -qw net.ipv6.conf.ib1.disable_ipv6=1
configure "Device=simib0 SqDepth=$depth RqDepth=$depth"
daemon_start
ip address add 198.51.100.1/24 dev ibe0

counter() { # NAME
	[[ $(ibatctl stats --json) =~ \"$1\":\ *([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

has_counted() { # NAME LEAST
	(($(counter "$1") >= $2))
}

answers() {
	ping -c 1 -W 2 $peer
}

sends_with() { # 'sl=N rate_mbps=N'
	answers && address_handles simib0 | grep "^dlid=$(lid_of simib1) $1 .*sends=[1-9]"
}

# Nothing listens at the discard port, so Linux counts each datagram that arrives.
discarded_by_peer() {
	inside peer cat /proc/net/snmp | awk '$1 == "Udp:" && $3 ~ /^[0-9]/ { print $3 }'
}

send_burst() { # NAMESPACE ADDRESS
	head -c $((burst * 100)) /dev/zero >"$scratch/burst"
	inside "$1" socat -u -b 100 "OPEN:$scratch/burst" "UDP-SENDTO:$2:9,sndbuf=4000000"
}

wait_until "unicast has the group's SL and rate" sends_with 'sl=1 rate_mbps=10000'
assert_match "so has broadcast" "dlid=$((0xc000)) sl=1 rate_mbps=10000 .* dgid=$broadcast_mgid" \
	"$(address_handles simib0)"
ibatctl reg set PathRecordSource SA
wait_until "or those of the SA's path" sends_with 'sl=5 rate_mbps=20000'

# From here on no ARP may take a fault that is meant for another packet, or repair one.
ip neighbour change $peer dev ibe0 nud permanent
address=$(ip -n peer neighbour show 198.51.100.1 | awk '{ print $5 }')
ip -n peer neighbour replace 198.51.100.1 lladdr "$address" dev ib1 nud permanent

stall_sends simib0
send_burst '' $peer
wait_until "a stalled adapter fills the send queue" has_counted link_send_queue_full 1
assert_eq "and sends nothing" 0 "$(discarded_by_peer)"
resume_sends simib0
wait_until "afterwards every datagram arrives" prints $burst discarded_by_peer
assert_eq "with no error" "0 0" "$(counter link_send_errors) $(counter link_recoveries)"

fail_sends simib0 1
echo lost >/dev/udp/$peer/9
wait_until "an idle link notices a failed send" prints 1 counter link_recoveries
assert_eq "and counts it" 1 "$(counter link_send_errors)"
assert_ok "the next one is sent" ping -c 1 -W 100 $peer

stall_sends simib0
full=$(counter link_send_queue_full)
send_burst '' $peer
wait_until "the queue is full again" has_counted link_send_queue_full $((full + 1))
fail_sends simib0 1
resume_sends simib0
arrived_or_failed() { echo $(($(discarded_by_peer) + $(counter link_send_errors))); }
wait_until "after a failure, each datagram has arrived or is counted" \
	prints $((2 * burst + 1)) arrived_or_failed
assert_le "and only those that were posted are lost" $((1 + depth)) "$(counter link_send_errors)"

fail_queue_pairs simib0
wait_until "a failed queue pair is restarted" prints 3 counter link_recoveries
assert_ok "at the address that Linux knows" inside peer ping -c 1 -W 100 198.51.100.1
ip -n peer neighbour flush dev ib1 nud all
assert_ok "and still in the broadcast group" inside peer ping -c 1 -W 100 198.51.100.1

# Both queues are full, and then flushed, while nothing polls.
stall_sends simib0
full=$(counter link_send_queue_full)
send_burst '' $peer
wait_until "the queue is full once more" has_counted link_send_queue_full $((full + 1))
kill -STOP "$daemon_pid"
send_burst peer 198.51.100.1
fail_queue_pairs simib0
resume_sends simib0
kill -CONT "$daemon_pid"
wait_until "a queue pair that fails with full queues is restarted" prints 4 counter link_recoveries
assert_transfer "and carries TCP" '' peer $peer
assert_eq "no completion queue has overrun" 0 "$(completion_queue_overruns simib0)"
daemon_stop
