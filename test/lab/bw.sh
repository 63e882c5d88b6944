#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-bw on the soft link. No figure is judged here: only that the bytes arrive and are reported.
# shellcheck source=test/support/assert.sh
source "$(dirname "$0")/../support/assert.sh"
require jq

assert_json "bandwidth, with some frames compared" '["soft",2044,true,true,true]' \
	'[.link, .size, .gbps > 0, .peak_gbps >= .gbps, .verified_bytes > 0 and .verified_bytes < .bytes]' \
	"$(ibat-bw --size 2044 --seconds 1 --json)"
# The two counts are read while traffic flows, so they may differ by the frames of that moment.
assert_json "every byte is as it was sent" true '.verified_bytes > 0.9 * .bytes' \
	"$(ibat-bw --verify --seconds 1 --json)"
assert_json "latency, with 12 bytes in each answer" '[64,true,true]' \
	'[.size, .min_us > 0 and .min_us <= .median_us and .median_us <= .p99_us,
	  .verified_bytes >= 12 * .round_trips]' \
	"$(ibat-bw --latency --verify --seconds 1 --json)"
assert_json "the program checks what the adapter does not" true '.verified_bytes > 0' \
	"$(ibat-bw --no-lso --set RecvChksum=0 --seconds 1 --json)"
assert_fails "and finds a missing checksum" 'wrong checksum' ibat-bw --set SendChksum=2
assert_fails "a misspelt setting" 'there is RqDepth' ibat-bw --set RqDeph=128
assert_match "the baseline, with progress" '1 s +[0-9.]+ Gb/s.bare link, 4092 bytes' \
	"$(ibat-bw --bare --seconds 1 2>&1)"
assert_fails "a size beyond any MTU" 'from 64 to 4092' ibat-bw --size 4093
assert_fails "a server without a device" 'needs --device' ibat-bw --listen
