#!/bin/bash
# SPDX-License-Identifier: MIT
# The NEON checksum against the portable one, under qemu-user.
# shellcheck source=test/support/assert.sh
source "$(dirname "$0")/../support/assert.sh"
require aarch64-linux-gnu-gcc qemu-aarch64

aarch64-linux-gnu-gcc -O2 -static -Wall -Wextra -Wconversion -Werror -D_GNU_SOURCE \
	-I"$source_dir" -I"$source_dir/include" -o "$scratch/engines" \
	"$source_dir"/test/programs/checksum_engines.c "$source_dir"/provider/wire/checksum{,_engine}.c
assert_eq "the engines that agree" "neon portable" "$(qemu-aarch64 "$scratch/engines" | paste -sd ' ')"
