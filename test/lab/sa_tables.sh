#!/bin/bash
# SPDX-License-Identifier: MIT
# The lab carries long tables. One that ibsim has cut is refused, and a crowded group's is not one.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

lid_pairs_of_saquery() {
	umad_on h1 saquery PR --sgid fe80::2:0:0:11 --pkey 0xffff --numb_path 1 --reversible 1 |
		sed -n 's/.*[sd]lid\.\.*//p' | paste - - | awk '{ print $2, $1 }'
}

lab_up --hosts h1,h2,h3,h4,h5,h6
table=$(umad_on h1 sa_table ibsim 1)
assert_eq "a table has every host" "11 12 13 14 15 16" \
	"$(awk '$1 == 11 && $2 > 10 { print $2 }' <<<"$table" | sort -n | xargs)"
assert_eq "and is the one that saquery gets" "$(lid_pairs_of_saquery)" "$table"
assert_fails "an empty table is no record" 'no table: No such file' umad_on h1 sa_table ibsim 0

# h6 is too slow to join, and reads the group's record to learn why.
set_on h6 Enabled 0
set_on h6 Enabled 1
wait_until "a group of five members is read" \
	prints "rate-mismatch: the port's rate, 2.5 Gb/s, is below the broadcast group's, 10 Gb/s" \
	adapter_of h6 ibe0 '"\(.state): \(.reason)"'

# An OpenSM that does not cut its tables into segments.
sm stop
ln -sf /dev/null "$lab/live/preload.so"
sm start
assert_fails "a table that ibsim has cut is refused" 'no table: Value too large' \
	umad_on h1 sa_table ibsim 1
