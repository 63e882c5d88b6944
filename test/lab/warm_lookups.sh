#!/bin/bash
# SPDX-License-Identifier: MIT
# A warm lookup makes no system call, and an answer that may be wrong is never warm.
# shellcheck source=test/support/long_client.sh
source "$(dirname "$0")/../support/long_client.sh"
pause=0.1

# A change of an adapter's addresses empties the table, so a wait for warmth asks each time.
ask_then_peek() { # CALL [SECONDS-BETWEEN]
	client ask "$1" >/dev/null
	sleep "${2:-0}"
	client peek "$1"
}

peek_after_ibatctl() { # IP
	on h1 ibatctl resolve "$1" >/dev/null
	client peek ip "$1"
}

all_warm() { # WHAT 'DLID SL'
	local call
	for call in "${calls[@]}"; do
		wait_until "$1: $call is warm" prints "$2" ask_then_peek "$call"
	done
}

all_cold() { # WHAT
	local call
	for call in "${calls[@]}"; do
		assert_eq "$1: $call is cold" cold "$(client peek "$call")"
	done
}

wakeups() {
	awk '/^voluntary_ctxt_switches/ { print $2 }' "/proc/$(<"$lab/h1/ibatd.pid")/status"
}

sleeps_through_a_second() {
	local before
	before=$(wakeups)
	sleep 1
	prints "$before" wakeups
}

lab_up --partitions partitions.conf --qos qos-policy.conf
client_start
mac=$(resolved h1 192.0.2.2 .mac)
calls=('ip 192.0.2.2' 'legacy 192.0.2.1 192.0.2.2' "mac 0x0002000000000011 $mac" 'gid fe80::2:0:0:21')

all_cold "at first"
all_warm "once asked" '12 0'
wait_until "the lease is renewed with no asking" prints '12 0' ask_then_peek "${calls[0]}" 1.5
wait_until "another program's answer is warm" prints '12 0' peek_after_ibatctl 2001:db8::2

set_on h1 PathRecordSource SA
all_cold "after a change of source"
all_warm "from the SA" '12 2'
wait_until "a GID that was never heard is warm" prints '13 2' ask_then_peek 'gid fe80::2:0:0:31'
on h1 ibatctl resolve --fresh --gid fe80::2:0:0:31 >/dev/null
assert_eq "until the SA speaks of it again" cold "$(client peek gid fe80::2:0:0:31)"
set_on h1 PathRecordSource Auto
all_warm "under Auto" '12 2'
set_on h1 PathRecordSource Broadcast
all_warm "from the group again" '12 0'

assert_eq "the peer is forgotten" '0 0' "$(client ask forget 0x0002000000000011 "$mac")"
all_cold "after that"
all_warm "learned again" '12 0'

on h1 ip address del 192.0.2.1/24 dev ibe0
wait_until "a removed address is no source" prints cold client peek "${calls[1]}"
assert_match "and fails" '^error' "$(client ask "${calls[1]}")"
assert_match "as does its subnet" '^error' "$(client ask "${calls[0]}")"
on h1 ip address add 192.0.2.1/24 broadcast + dev ibe0
all_warm "with the address back" '12 0'

sm stop
assign_lid h2 42
sm start
wait_until "the old LID is withdrawn" prints cold client peek "${calls[0]}"
all_warm "at a new LID" '42 0'

suspend_process "$(<"$lab/h1/ibatd.pid")"
sleep 1
all_cold "a second after a stop"
signal_daemon CONT
all_warm "once it goes on" '42 0'
client_stop
lab_down
rm "$scratch"/{commands,answers}

lab_up --no-sm
client_start
calls=('ip 192.0.2.2' 'legacy 192.0.2.1 192.0.2.2')

set_on h1 PathCacheTimeout 2
all_warm "with a short life" '12 0'
sleep 2
all_cold "once that is over"
set_on h1 PathCacheTimeout 0
assert_eq "PathCacheTimeout=0 still answers" '12 0' "$(client ask "${calls[0]}")"
all_cold "but every lookup asks"
set_on h1 PathCacheTimeout 300

all_warm "before a kill" '12 0'
signal_daemon KILL
sleep 1
all_cold "a second after it"
assert_eq "the provider is missed" "error 111" "$(client ask "${calls[0]}")"
ibat-lab restart "$lab" h1
all_warm "from a new provider" '12 0'
ibat-lab stop "$lab" h1
all_cold "at once after a clean end"
ibat-lab restart "$lab" h1
all_warm "from a third" '12 0'

client_stop
wait_until "with no client, nothing renews the lease" sleeps_through_a_second
