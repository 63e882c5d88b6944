#!/bin/bash
# SPDX-License-Identifier: MIT
# What doctor HOST, resolve --fresh and --explain say of live, dead and duplicate peers.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

found() { # NODE FILTER [ARGUMENT...]
	{ on "$1" ibatctl doctor --json "${@:3}" 2>/dev/null || true; } | jq -r "[.[] | $2] | join(\", \")"
}

steps() { # HOST...
	found h1 'select(.host) | "\(.host) \(.check)"' "$@"
}

duplicates() { # NODE [HOST...]
	found "$1" 'select(.check == "duplicate-address") | "\(.ip) \(.severity)"' "${@:2}"
}

explained() { # FILTER ARGUMENT...
	on h1 ibatctl resolve --explain --json "${@:2}" | jq -c "$1"
}

lab_up --hosts h1,h2,h3
for peer in 192.0.2.2 192.0.2.3 2001:db8::2; do
	wait_until "$peer answers" reaches h1 $peer
done
assert_match "live hosts, and the node itself" "Every step works for 4 hosts" \
	"$(on h1 ibatctl doctor '192.0.2.[1-3]' 2001:db8::2)"
assert_eq "each host's first step that fails" \
	"198.51.100.1 host-route, 192.0.2.99 host-silent, n[1 host-name" \
	"$(steps 198.51.100.1 192.0.2.2 192.0.2.99 --hosts - <<<'n[1')"
assert_fails "a file cannot be tested against hosts" "running ibatd" \
	on h1 ibatctl doctor --config "$lab/h1/ibat.reg" 192.0.2.2

wait_until "the SA's path has an age" prints true explained '.cached_s.path > 0.2' --from sa 192.0.2.2
wait_until "as have the address and the LID" prints true \
	explained '.cached_s | .address > 0.2 and .lid > 0.2' 192.0.2.2
assert_match "the steps show it" "IP to MAC.* s ago" "$(on h1 ibatctl resolve --explain 192.0.2.2)"
assert_eq "--fresh takes nothing from a cache" '{} {}' \
	"$(explained .cached_s --fresh 192.0.2.2) $(explained .cached_s --fresh --from sa 192.0.2.2)"

assert_eq "no address is a duplicate yet" "" "$(duplicates h1)$(duplicates h2)"
on h3 ip address add 192.0.2.2/32 dev ibe0
wait_until "two answers for a named host" prints "192.0.2.2 error" duplicates h1 192.0.2.2
assert_eq "are only advice to a bystander" "192.0.2.2 advice" "$(duplicates h1)"
assert_match "with both ports" "fe80::2:0:0:[23]1 and fe80::2:0:0:[23]1" "$(found h1 .cause)"
wait_until "on request, the address's owner finds a rival that sends nothing" \
	prints "192.0.2.2 error" duplicates h2 --duplicates
on h2 ip address del 192.0.2.2/24 dev ibe0
wait_until "until it gives the address up" prints "" duplicates h2

ibsim_console 'Unlink "h2"'
wait_until "h2 loses its link" prints port-down link_state h2
assert_eq "a pulled cable" "2001:db8::2 host-silent" "$(steps 192.0.2.3 2001:db8::2)"
wait_until "it shows without a host too" prints advice found h1 'select(.check == "peers-lost").severity'

ibsim_console 'Unlink "h3"'
wait_until "h3 loses its link" prints port-down link_state h3
assert_fails "--fresh asks the neighbour again" "cannot resolve 192.0.2.3" \
	on h1 ibatctl resolve --fresh --explain 192.0.2.3
