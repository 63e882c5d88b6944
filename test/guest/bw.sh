#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-bw on verbs, between two InfiniBand adapters and between two Soft-RoCE devices.
# shellcheck source=test/support/guest.sh
source "$(dirname "$0")/../support/guest.sh"

server_listens() {
	[[ $(ss -Hltn) ]]
}

between() { # CLIENT-DEVICE SERVER-DEVICE OPTION...
	ibat-bw --device "$2" --listen "${@:3}" >&2 &
	wait_until "the server listens" server_listens
	ibat-bw --device "$1" --seconds 2 --verify --json "${@:3}" 127.0.0.1
	wait $!
}

ip link set lo up
fabric_up
assert_json "InfiniBand, bandwidth" '["verbs",true]' '[.link, .verified_bytes > 0.9 * .bytes]' \
	"$(between simib0 simib1)"
assert_json "InfiniBand, latency" true '.round_trips > 0 and .verified_bytes >= 12 * .round_trips' \
	"$(between simib0 simib1 --latency)"
roce_up
assert_json "RoCE, bandwidth" '[4092,true]' '[.size, .verified_bytes > 0.9 * .bytes]' \
	"$(between rxe0 rxe1 --gid-index 1)"
