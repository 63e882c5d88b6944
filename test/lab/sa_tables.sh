#!/bin/bash
# SPDX-License-Identifier: MIT
# ibsim cuts a table to one packet. Such a table is refused, and a crowded group's is not one.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

lab_up --hosts h1,h2,h3,h4,h5,h6
assert_fails "the paths to every port do not fit" 'no table: Value too large' \
	umad_on h1 sa_table ibsim 1
assert_fails "an empty table is no record" 'no table: No such file' umad_on h1 sa_table ibsim 0

# h6 is too slow to join, and reads the group's record to learn why.
set_on h6 Enabled 0
set_on h6 Enabled 1
wait_until "a group of five members is read" \
	prints "rate-mismatch: the port's rate, 2.5 Gb/s, is below the broadcast group's, 10 Gb/s" \
	adapter_of h6 ibe0 '"\(.state): \(.reason)"'
