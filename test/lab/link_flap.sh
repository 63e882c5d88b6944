#!/bin/bash
# SPDX-License-Identifier: MIT
# A cable is pulled and put back.
# shellcheck source=test/support/recovery.sh
source "$(dirname "$0")/../support/recovery.sh"

carrier() { # HOST
	json '.[0].flags | index("LOWER_UP") != null' on "$1" ip -json link show ibe0
}

port_active() { # HOST
	[[ $(sa_path h1 "$1") == *"$(gid_of "$1")"* ]]
}

three_hosts_up

ibsim_console 'Unlink "h3"'
wait_until "h3 sees its port go down" prints port-down link_state h3
wait_until "and so does its interface" prints false carrier h3
assert_fails "its lookups fail" 'down' on h3 ibatctl resolve 192.0.2.1
assert_reaches "the others carry on" h1 192.0.2.2
ibsim_console 'ReLink "h3"'
wait_until "OpenSM finds h3 again" port_active h3
recovers "a pulled cable" h1 h2 h3

# Probably between two of h2's looks at its port.
ibsim_console 'Unlink "h2"'
ibsim_console 'ReLink "h2"'
sm resweep heavy
wait_until "OpenSM finds h2 again" port_active h2
recovers "a brief flap" h1 h2 h3
