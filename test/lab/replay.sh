#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-replay on captures that we did not write, and on files that are not captures.
# shellcheck source=test/support/assert.sh
source "$(dirname "$0")/../support/assert.sh"

require jq tshark editcap
erf=$source_dir/test/data/erf.pcap
endpoints='[.endpoints[] | [.ip, .mac, .gid, .qpn, .lid]] | sort'
learned() { # LID
	local peer='"02:02:c9:00:00:01","fe80::2:c903:0:1",72'
	echo "[[\"192.0.2.1\",$peer,$1],[\"fe80::202:c903:0:1\",$peer,$1]]"
}

assert_json "ERF" "$(learned 2)" "$endpoints" "$(ibat-replay --json "$erf")"
assert_json "link type 242" "$(learned null)" "$endpoints" \
	"$(ibat-replay --json "$source_dir/test/data/ipoib.pcap")"
assert_json "without the group's record, a path has no MTU or rate" '[2,0,null,null]' \
	'.paths[] | select(.source == "broadcast") | [.dlid, .sl, .mtu, .rate_gbps]' \
	"$(ibat-replay --json "$erf")"
assert_match "people get a table" '192\.0\.2\.1 +02:02:c9:00:00:01 +fe80::2:c903:0:1 +0x0048 +2' \
	"$(ibat-replay "$erf")"

editcap -F pcapng "$erf" "$scratch/saved.pcapng"
assert_json "as Wireshark saves it" "$(learned 2)" "$endpoints" \
	"$(ibat-replay --json "$scratch/saved.pcapng")"

head -c -10 "$erf" >"$scratch/cut.pcap"
assert_fails "a file that was cut short is reported" 'after packet 4: truncated' \
	ibat-replay "$scratch/cut.pcap"
assert_match "with what came before the cut" '192\.0\.2\.1' "$(ibat-replay "$scratch/cut.pcap" 2>&1 || true)"
editcap -T ether "$source_dir/test/data/ipoib.pcap" "$scratch/ethernet.pcap"
assert_fails "another link type" 'link type is Ethernet' ibat-replay "$scratch/ethernet.pcap"
assert_fails "not a capture" 'not a capture' ibat-replay "$0"
assert_fails "no file" 'absent: No such file' ibat-replay "$scratch/absent"
