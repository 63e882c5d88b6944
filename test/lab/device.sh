#!/bin/bash
# SPDX-License-Identifier: MIT
# Every request of \\.\ibat, on a healthy subnet and then on a failing one.
# shellcheck source=test/support/device.sh
source "$(dirname "$0")/../support/device.sh"

device_lab_up
check_device

to_h2=$v6$(inet4 $ip1)$(inet4 $ip2)
forget_h2=$(by_mac "$mac2" $guid1 $v6)

# With h2 stopped, nothing teaches h1 about it again.
ibat-lab stop "$lab" h2
expect "REMOVE_REMOTE_MAC checks its length" "error 87" $REMOVE_REMOTE_MAC "$forget_h2" 8
expect "REMOVE_REMOTE_MAC" 00000000 $REMOVE_REMOTE_MAC "$forget_h2" 4
expect "the peer is forgotten" "error 87" $MAC_TO_PATH "$(by_mac "$mac2")" 64
expect "and cannot be removed twice" "error 87" $REMOVE_REMOTE_MAC "$forget_h2" 4
ibat-lab restart "$lab" h2
wait_until "it is found again" prints "$(group_path $gid2 000c)" ask $QUERY_PATH "$to_h2" 64

# Of two callers that overlap, one found the neighbour incomplete.
race_to_dead_address() {
	{
		ask $QUERY_PATH "$v6$(inet4 $ip1)$(inet4 $dead)" 64 &
		ask $QUERY_PATH "$v6$(inet4 $ip1)$(inet4 $dead)" 64
		wait
	} | sort | xargs
}
wait_until "a neighbour that stays incomplete" prints "error 121 error 67" race_to_dead_address

set_on h1 PathRecordSource SA
record=$(resolved h1 192.0.2.2 .record)
assert_eq "the SA's path has the policy's SL and the link's rate" 00028490 "${record:104:8}"
expect "QUERY_PATH follows PathRecordSource" "$record" $QUERY_PATH "$to_h2" 64
expect "so does MAC_TO_PATH" "$record" $MAC_TO_PATH "$(by_mac "$mac2")" 64
record=$(ask $QUERY_PATH "$v6$(inet4 $blue1)$(inet4 $blue2)" 64)
assert_eq "the SA is asked for the partition's true P_Key" 80010003 "${record:100:8}"

ibsim_console 'Unlink "h1"'
wait_until "h1's link goes down" prints port-down link_state h1
wait_until "MAC_TO_PATH fails then" prints "error 87" ask $MAC_TO_PATH "$(by_mac "$mac2")" 64
expect "QUERY_PATH too, with no cached path" "error 1231" $QUERY_PATH "$to_h2" 64
expect "MAC_TO_GID still answers" $gid2 $MAC_TO_GID "$(by_mac "$mac2")" 16
assert_match "PORTS still lists it" "^$(le32 56)$(le32 2)" "$(ask $PORTS $v5 56)"
ibsim_console 'ReLink "h1"'
wait_until "h1's link returns" prints up link_state h1
wait_until "with the peer's LID, not 0" prints 12 resolved h1 192.0.2.2 .dlid

set_on h1 PathCacheTimeout 0
set_on h1 SaTimeout 250
set_on h1 SaRetries 1
sm kill
expect "a silent SA" "error 121" $QUERY_PATH "$to_h2" 64
expect "for MAC_TO_PATH too" "error 121" $MAC_TO_PATH "$(by_mac "$mac2")" 64

ibat-lab stop "$lab" h1
assert_eq "no provider" "open error 2" "$(ask)"
