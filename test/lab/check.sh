#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-check between two hosts of a lab.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

require iperf3 ss

# Stands in for ssh.
mkdir "$scratch/bin"
# shellcheck disable=SC2016 # the new script expands it
printf '#!/bin/sh\nexec ibat-lab exec "%s" h2 sh -c "$1"\n' "$lab" >"$scratch/bin/to-h2"
chmod +x "$scratch/bin/to-h2"

check() { # OPTION...
	on h1 ibat-check --remote "$scratch/bin/to-h2" --seconds 1 "$@" >"$scratch/report" || echo failed
	cat "$scratch/report" >&2
}

reported() { # REGEX
	assert_match "the report has: $1" "$1" "$(<"$scratch/report")"
}

lab_up
assert_eq "a healthy pair passes" "" "$(check --load-sa 192.0.2.2)"
reported 'ok +paths from the SA mirror each other.{1,20}SL 0, MTU 2048, 100 Gb/s'
reported 'fe80::2:0:0:11 11 to fe80::2:0:0:21 12'
reported 'ok +TCP, over Link=soft[[:space:]]+[0-9.]+ .bits/sec'
reported 'ok +lookups that ask the SA[[:space:]]+[0-9]+ a second'
reported 'skip +a verbs datagram'
reported "ok +192.0.2.2 is where the kernel's neighbour entry says[[:space:]]+MAC: 00:02:00:00:00:21"
reported "skip +192.0.2.2 has rdma_cm's path[[:space:]]+not checked: rdma_cm cannot use"
reported "skip +a virtual function's path"
reported 'ok +the SA answers in time'
reported 'note +ibatd on the peer.*adapter 0:.*Link=soft'

# Each answer names another peer's MAC, and has no packet lifetime.
cat >"$scratch/wrong.sh" <<'END'
ibatctl() {
	command ibatctl "$@" | sed -E 's/("mac": *"00:02:00:00:00:)21/\131/; s/("record": *".{112})../\180/'
}
END
assert_eq "wrong answers fail" failed "$(BASH_ENV=$scratch/wrong.sh check --no-measure 192.0.2.2)"
reported "FAIL +192.0.2.2 is where.{1,80}:31[[:space:]]+but the other says: 00:02:00:00:00:21"
reported 'FAIL +a path from the group has a packet lifetime'
assert_eq "--no-measure leaves out TCP" "" "$(sed -n '/TCP, over/p' "$scratch/report")"

assert_eq "a peer that is not there fails" failed "$(check 192.0.2.99)"
reported 'FAIL +the path to the peer'
ibat-lab stop "$lab" h2
assert_eq "so does one with no ibatd" failed "$(check 192.0.2.2)"
reported 'FAIL +the peer[[:space:]]+kernel: Linux.*rdma-core: .*note +ibatd on this node.*ibat_.*_total'
assert_fails "a wrong option is named" 'no option --fast' ibat-check --fast 192.0.2.2
