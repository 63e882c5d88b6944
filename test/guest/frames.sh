#!/bin/bash
# SPDX-License-Identifier: MIT
# <ibat/frames.h> on verbs: ibat-pingd against Linux's ib_ipoib, and ibat-bw between two InfiniBand
# adapters and between two Soft-RoCE devices.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

require setpriv
unprivileged=(setpriv --bounding-set=-all --inh-caps=-all)

server_listens() {
	[[ $(ss -Hltn) ]]
}

between() { # CLIENT-DEVICE SERVER-DEVICE OPTION...
	local server
	"${unprivileged[@]}" ibat-bw --device "$2" --listen "${@:3}" >&2 &
	server=$!
	wait_until "the server listens" server_listens >&2
	"${unprivileged[@]}" ibat-bw --device "$1" --seconds 2 --verify --json "${@:3}" 127.0.0.1
	wait $server
}

ip link set lo up
fabric_up
# Without --sa, ibat-bw needs no way to the SA.
chmod 0 /dev/infiniband/umad*
assert_json "InfiniBand, bandwidth at the port's MTU" '["verbs",4092,true]' \
	'[.link, .size, .verified_bytes > 0.9 * .bytes]' "$(between simib0 simib1)"
assert_json "InfiniBand, latency" true '.round_trips > 0 and .verified_bytes >= 12 * .round_trips' \
	"$(between simib0 simib1 --latency)"
assert_fails "the SA needs the umad node" umad "${unprivileged[@]}" ibat-bw --device simib0 --sa
chmod 600 /dev/infiniband/umad*

linux_peer_up
"${unprivileged[@]}" ibat-pingd 198.51.100.1 Device=simib0 &
pingd=$!
wait_until "a program with no capability answers Linux's ping" \
	inside peer ping -c 1 -W 5 198.51.100.1
assert_ok "at the full MTU too" inside peer ping -c 1 -w 100 -M 'do' -s 2016 198.51.100.1
assert_match "Linux has the port's address for it" ':02:00:00:00:00:00:00:11 ' \
	"$(ip -n peer neighbour show 198.51.100.1)"
kill $pingd

ip -n peer address add 2001:db8::2/64 dev ib1 nodad
"${unprivileged[@]}" ping6d 2001:db8::1 Device=simib0 &
pingd=$!
wait_until "another answers Linux's neighbour discovery" inside peer ping -c 1 -W 5 2001:db8::1
kill $pingd

assert_json "InfiniBand, at the group's MTU with the SA's path" '[2044,true]' \
	'[.size, .verified_bytes > 0.9 * .bytes]' \
	"$(between simib1 simib0 --sa --set PathRecordSource=SA)"

roce_up
assert_json "RoCE, bandwidth" '[4092,true]' '[.size, .verified_bytes > 0.9 * .bytes]' \
	"$(between rxe0 rxe1 --gid-index 1)"
