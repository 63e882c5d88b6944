#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-replay on real traffic: tests/ipoib.pcap of the tcpdump project. It is not ours to ship, so it
# is looked for beside the checkout, unless IBAT_REAL_CAPTURE names it.
# shellcheck source=test/support/assert.sh
source "$(dirname "$0")/../support/assert.sh"

require jq tshark
capture=${IBAT_REAL_CAPTURE:-$source_dir/../shared/data/tcpdump-ipoib.pcap}
[[ -r $capture ]] || skip "tcpdump's tests/ipoib.pcap is not at $capture; set IBAT_REAL_CAPTURE"

# tshark prints a link address as 40 digits: the flags, the QPN and the GID.
expected=$(tshark -r "$capture" -Y arp -T fields -e arp.src.proto_ipv4 -e arp.src.hw 2>/dev/null |
	sort -u | while read -r ip address; do
		gid=$(fold -w 4 <<<"${address:8}" | paste -sd:)
		echo "$ip $((16#${address:2:6})) $(getent ahosts "$gid" | awk '{ print $1; exit }')"
	done)
assert_eq "tshark shows two stations" 2 "$(wc -l <<<"$expected")"
assert_json "the replay learns their QPNs and GIDs" "$expected" \
	'.endpoints | sort_by(.ip)[] | "\(.ip) \(.qpn) \(.gid)"' "$(ibat-replay --json "$capture")"
