#!/bin/bash
# SPDX-License-Identifier: MIT
# What ip link sets is honoured, across both kinds of restart, and ethtool tells the truth.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

require ethtool socat
lab_up --set Link=soft

link_of() { # INTERFACE: its MAC, its MTU, and whether it is set up
	json '.[0] | "\(.address) \(.mtu) \(.flags | index("UP") != null)"' on h1 ip -j link show "$1"
}

speed() {
	on h1 ethtool ibe0 | awk '$1 == "Speed:" { print $2 }'
}

hand_over() { on h1 ibatctl restart >/dev/null; }
stop_and_start() { ibat-lab restart "$lab" h1 &>/dev/null; }

assert_eq "the speed is the port's" "$(adapter_of h1 ibe0 '.rate_gbps * 1000')Mb/s" "$(speed)"

mac=02:aa:00:00:00:01
set_on h1 Guests 0
on h1 ip link set ibe0 address $mac mtu 1500
wait_until "a new MAC is adopted" prints $mac adapter_of h1 ibe0 .mac
wait_until "and carries traffic" reaches h2 192.0.2.1
for restart in hand_over stop_and_start; do
	$restart
	assert_eq "$restart keeps the MAC and the MTU" "$mac 1500 true" "$(link_of ibe0)"
	wait_until "and the traffic" reaches h1 192.0.2.2
done
on h1 ip link set ibe0 down
stop_and_start
assert_eq "a link that was set down stays so" "$mac 1500 false" "$(link_of ibe0)"
wait_until "and says so" prints interface-down link_state h1
on h1 ip link set ibe0 mtu 2044 up
set_on h1 PayloadMtu 1800
wait_until "PayloadMtu lowers the MTU" prints "$mac 1800 true" link_of ibe0
set_on h1 PayloadMtu 2044
set_on h1 NetworkAddress 02bb00000001
wait_until "and raises it, and NetworkAddress replaces the MAC" \
	prints "02:bb:00:00:00:01 2044 true" link_of ibe0
on h1 ip link set ibe0 alias mine address $mac mtu 1400
stop_and_start
assert_eq "with an alias of one's own, NetworkAddress counts and the MTU stays" \
	"02:bb:00:00:00:01 1400 true" "$(link_of ibe0)"
assert_eq "as does the alias" mine "$(json '.[0].ifalias' on h1 ip -j link show ibe0)"
on h1 ip link set ibe0 alias ''

names() {
	json 'map("\(.adapter):\(.interface)") | join(" ")' on h1 ibatctl ports --json
}
findings_of() { # CHECK
	{ on h1 ibatctl doctor --json || true; } | jq "map(select(.check == \"$1\")) | length"
}
on h1 ibatctl reg set Link soft --adapter 5 &>/dev/null
on h1 ip address add 198.51.100.1/24 dev ibe1
on h1 ibatctl reg set Link soft --adapter 3 &>/dev/null
for restart in true hand_over stop_and_start; do
	$restart
	assert_eq "an interface keeps its name when an adapter is added ($restart)" \
		"0:ibe0 3:ibe2 5:ibe1" "$(names)"
done
assert_match "and its address" 198.51.100.1 "$(on h1 ip address show ibe1)"
assert_eq "the doctor tells of the next reboot" 2 "$(findings_of name-not-set)"
on h1 ibatctl reg set Interface ibe1 --adapter 5 &>/dev/null
assert_eq "until the name is set" 0 "$(findings_of name-not-set)"
assert_match "which costs no address" 198.51.100.1 "$(on h1 ip address show ibe1)"
on h1 ip link set ibe2 down
on h1 ip link set ibe2 name storage
wait_until "a new name is adopted" prints "0:ibe0 3:storage 5:ibe1" names
stop_and_start
assert_eq "and kept" "0:ibe0 3:storage 5:ibe1" "$(names)"

set_on h1 AutoUp 0
on h1 ibatctl reg set Link soft --adapter 7 &>/dev/null
wait_until "with AutoUp=0 a new interface stays down" prints interface-down adapter_of h1 ibe2 .state

send_tagged() {
	basenc --base16 -d <<<"FFFFFFFFFFFF02BB000000018100000588B5$(printf %092d 0)" |
		on h1 socat -u - INTERFACE:ibe0
}
log_lines() {
	grep -c 'VLAN tag are being dropped' "$lab/h1/ibatd.log" || true
}
keeps_dropping() {
	send_tagged && (($(log_lines)))
}
send_tagged
wait_until "a tagged frame is dropped" counter_reaches h1 tx_vlan_tagged 1
assert_eq "one is not worth a line" 0 "$(log_lines)"
wait_until "but more are" keeps_dropping
assert_eq "and a finding" 1 "$(findings_of frames-dropped)"
send_tagged
assert_eq "there is only one line" 1 "$(log_lines)"

ibsim_console 'Unlink "h1"'
wait_until "a port that is down has no speed" prints 'Unknown!' speed
