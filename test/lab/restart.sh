#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl restart under clients and traffic. test/guest/systemd.sh has librdmacm and a Linux peer.
# shellcheck source=test/support/recovery.sh
source "$(dirname "$0")/../support/recovery.sh"
pause=0.05

export IBAT_RUNTIME_DIR=$lab/h1/run
place=$scratch/place

host_view() {
	on h1 sh -c 'cat /sys/class/net/ibe0/carrier_changes; ip -o link show ibe0'
}

daemon_view() {
	json 'map(select(.ip | test("^fe80") | not) | [.ip, .mac, .gid, .lid, .qpn]) | sort' ibatctl neighbours --json
	ls "$place"
}

# But for sockets, which come and go with the clients. find fails if one goes while it looks.
descriptors() {
	{ find "/proc/$daemon/fd" -lname '*' ! -lname 'socket:*' 2>/dev/null || true; } | wc -l
}

descriptors_within() { # COUNT
	(($(descriptors) <= $1))
}

mkdir "$place"
lab_up --hosts h1,h2 --set PathRecordSource=SA --set PathCacheTimeout=3600 --set SaTimeout=60000
daemon=$(<"$lab/h1/ibatd.pid")
set_on h1 IbacmDirectory "$place"
set_on h1 ServeIbacm 1
for address in 192.0.2.2 2001:db8::2; do
	wait_until "h1 reaches $address" reaches h1 $address
done

steady_lookups 10 192.0.2.2 "$(gid_of h2)" 12 >"$scratch/lookups" &
lookups=$!
wait_until "lookups are running" grep -q ready "$scratch/lookups"
start_on h2 ping -q -i 0.01 192.0.2.1 >/dev/null
pinger=$!

host=$(host_view) known=$(daemon_view) queries=$(path_queries) open=$(descriptors)
assert_ge "the daemon's descriptors can be counted" 3 "$open"
for _ in {1..20}; do
	qpn=$(json '.[0].qpn' ibatctl ports --json)
	assert_match "a restart" '^ibatd [0-9.]+ has taken over$' "$(ibatctl restart)"
	assert_json "the adapter is up at once, on a new queue pair" '["up",true]' \
		".[0] | [.state, (.qpn | tostring) != \"$qpn\"]" "$(ibatctl ports --json)"
done
for address in 192.0.2.1 2001:db8::1; do
	wait_until "h2 follows $address to the new queue pair" reaches h2 $address
done
kill $lookups $pinger
wait $lookups
assert_match "no lookup has failed" ' [1-9][0-9]* right, 0 failed' " $(tail -n 1 "$scratch/lookups")"
assert_eq "the host has seen no change, of carrier or otherwise" "$host" "$(host_view)"
assert_eq "neither host has asked the SA for a path" "$queries" "$(path_queries)"
assert_eq "peers and sockets are as they were" "$known" "$(daemon_view)"
assert_eq "each program took over" 20 "$(grep -c 'is taking over' "$lab/h1/ibatd.log")"
assert_eq "in the same process, with one added option" 1 "$(grep -zc -- --resume "/proc/$daemon/cmdline")"
wait_until "and no more descriptors" descriptors_within "$open"
assert_eq "h2 still has h1 as one peer" 1 \
	"$(json 'map(.mac) | unique | length' on h2 ibatctl neighbours --json)"

suspend_process "$(<"$lab/opensm.pid")"
unfinished_clients "$place" 192.0.2.2 >"$scratch/unfinished" &
unfinished=$!
wait_until "exchanges have been left unfinished" grep -q ready "$scratch/unfinished"
ibatctl restart
assert_eq "a restart needs no SA" up "$(link_state h1)"
assert_eq "nor do paths from before it" '12 sa' "$(resolved h1 192.0.2.2 '"\(.dlid) \(.source)"')"
kill -CONT "$(<"$lab/opensm.pid")"
kill $unfinished
wait $unfinished || fail "an unfinished exchange was lost"
pass "half requests, waiting lookups and unread replies all come through"

on h1 ip link set ibe0 mtu 1500 down
wait_until "the interface is down" prints interface-down link_state h1
ibatctl restart
assert_eq "an interface that was taken down stays so" interface-down "$(link_state h1)"
assert_match "and keeps its MTU" 'mtu 1500 .*state DOWN' "$(on h1 ip -o link show ibe0)"

assert_ok "h1 is a member of the broadcast group" is_member h1 ff12:401b:ffff::ffff:ffff
ibat-lab stop "$lab" h1
assert_fails "a stop leaves the groups that were handed over" '' is_member h1 ff12:401b:ffff::ffff:ffff
