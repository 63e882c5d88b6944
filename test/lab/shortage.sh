#!/bin/bash
# SPDX-License-Identifier: MIT
# A daemon gets no descriptor, or no memory, for a while. Its traffic goes on, and the rest heals.
# shellcheck source=test/support/faults.sh
source "$(dirname "$0")/../support/faults.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require prlimit socat
# They open files in /proc as they go.
! sanitized || skip "the sanitizers need descriptors of their own"
lab_up --no-sm --hosts h1,h2,h3
wait_until "h1 reaches h2" reaches h1 192.0.2.2

pid=$(daemon_pid h1)
usual=$(prlimit --pid "$pid" --nofile --noheadings --raw --output SOFT)
# The limit is on a descriptor's number, not on how many are open. The first eight never close.
first_free=0
while ((first_free < 8)) && [[ -e /proc/$pid/fd/$first_free ]]; do
	((++first_free))
done
prlimit --pid "$pid" --nofile="$first_free:"

start_on h1 ibatctl ports >"$scratch/ports"
client=$!
wait_until "the log tells of the shortage" grep -q 'have to wait' "$lab/h1/ibatd.log"
ibat-lab restart "$lab" h3
on h1 ip address add 2001:db8::77/64 dev ibe0 nodad
wait_until "traffic goes on" reaches h1 192.0.2.2
wait_until "and a new address works" reaches h2 2001:db8::77

prlimit --pid "$pid" --nofile="$usual:"
wait "$client" || true # it gives up after 10 s
wait_until "the doctor tells afterwards" prints system limits_found on h1
wait_until "a peer that came meanwhile is reached" reaches h1 192.0.2.3
assert_multicast h3 ibe0 h1 ibe0 239.1.2.3
assert_eq "by the same daemon" "$pid" "$(daemon_pid h1)"

# The limit is below what it has, so it gets no more, and a sweep uses up what was free.
pid=$(daemon_pid h2)
printf '2001:db8::1:%x\n' {1..30000} >"$scratch/absent"
prlimit --pid "$pid" --data=1:
assert_fails "a sweep fails" . on h2 ibatctl resolve --timeout 500 --hosts "$scratch/absent"
wait_until "the log tells of the lack of memory" grep -qE 'enough memory|out of memory' "$lab/h2/ibatd.log"
ibat-lab restart "$lab" h3
on h2 ip address add 2001:db8::78/64 dev ibe0 nodad
wait_until "traffic goes on" reaches h1 192.0.2.2

prlimit --pid "$pid" --data=unlimited:
assert_match "the doctor tells afterwards" system "$(limits_found on h2)"
wait_until "an address that came meanwhile works" reaches h1 2001:db8::78
wait_until "and so does a peer" reaches h2 192.0.2.3
assert_ok "and lookups" on h2 ibatctl resolve 192.0.2.3
assert_multicast h3 ibe0 h2 ibe0 239.1.2.4
assert_eq "by the same daemon" "$pid" "$(daemon_pid h2)"
