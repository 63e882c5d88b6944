#!/bin/bash
# SPDX-License-Identifier: MIT
# The daemon keeps few capabilities, runs with none, and refuses what is past its limits.

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

status_of() { # FIELD: each different value among the daemon's threads
	awk -v field="$1:" '$1 == field { print $2 }' "/proc/$daemon_pid/task/"*/status | sort -u
}

((EUID == 0)) || skip "only root has privileges to drop"
# CHOWN, DAC_OVERRIDE, FOWNER, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_PTRACE and SYS_ADMIN
kept=0x28700b
own=0x$(awk '$1 == "CapPrm:" { print $2 }' /proc/self/status)
sanitized || ulimit -v $((1 << 20))
service_file >"$config"
chown 65534:65534 "$config" "$scratch/etc"
chmod 600 "$config"
daemon_start

for field in CapPrm CapEff CapBnd; do
	assert_eq "$field" "$(printf %016x $((kept & own)))" "$(status_of $field)"
done
assert_eq "nothing is inherited" 0000000000000000 "$(status_of CapInh)"
assert_eq "nor can be gained" 1 "$(status_of NoNewPrivs)"
assert_ok "another user's file is still saved" ibatctl reg set SaTimeout 700
assert_eq "as theirs" '65534 600' "$(stat -c '%u %a' "$config")"

padded_to() { # BYTES
	service_file
	head -c $(($1 - $(service_file | wc -c) - 1)) /dev/zero | tr '\0' ';'
	echo
}
padded_to $((8 << 20)) >"$scratch/largest.reg"
padded_to $(((8 << 20) + 1)) >"$scratch/over.reg"
assert_ok "the largest file is read" ibatd --check --config "$scratch/largest.reg"
assert_fails "one byte more is not" 'limit.* 8 MiB' ibatd --check --config "$scratch/over.reg"
assert_fails "nor imported" 'limit.* 8 MiB' ibatctl reg import "$scratch/over.reg"
assert_fails "nor an endless one" 'limit.* 8 MiB' ibatctl reg import /dev/zero

for capture in 1 2 3 4; do
	ibatctl capture "$scratch/$capture.pcap" 2>"$scratch/$capture.log" &
	wait_until "capture $capture runs" grep -q capturing "$scratch/$capture.log"
done
assert_fails "a fifth does not" '4 captures.*limit' ibatctl capture "$scratch/5.pcap"
daemon_stop

setpriv --bounding-set -all ibatd --config <(service_file) &
daemon_pid=$!
wait_until "it starts with no capability at all" ibatctl reg get Discover
assert_eq "and has none" 0000000000000000 "$(status_of CapPrm)"
daemon_stop
