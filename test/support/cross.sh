# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs the unit tests that need no library but libc on another processor, under qemu-user.

# shellcheck source=test/support/assert.sh
source "$(dirname "${BASH_SOURCE[0]}")/assert.sh"

cross_tests=(arp checksum classify dhcp nd ud_packet reg_settings reg_store win32_records
	guid_mac sa_client groups endpoints resolver simulation)

run_cross_tests() { # TRIPLET EMULATOR
	local cc=$1-gcc name sources
	local flags=(-O1 -std=gnu11 -D_GNU_SOURCE '-DIBAT_VERSION="0"' -ffunction-sections
		-fdata-sections -Wall -Wextra -Wconversion -Wno-unused-parameter -Werror
		"-I$source_dir" "-I$source_dir/include" "-I$source_dir/include/win32"
		"-I$source_dir/test/doubles" -idirafter /usr/include
		-idirafter "/usr/include/$(cc -print-multiarch)")
	require "$cc" "$2"

	cd "$source_dir" || exit
	sources=(common/*.c provider/{base,wire,registry,sa,resolve}/*.c
		provider/port/{port,groups,partition}*.c test/support/{unit,packets,fake_clock,fake_subnet}.c)
	for name in "${sources[@]}"; do
		"$cc" "${flags[@]}" -c -o "$scratch/${name//\//_}.o" "$name"
	done
	"$1-ar" rcs "$scratch/all.a" "$scratch"/*.o

	cd test || exit
	for name in "${cross_tests[@]}"; do
		"$cc" "${flags[@]}" -static -Wl,--gc-sections -o "$scratch/$name" "unit/$name.c" "$scratch/all.a"
		assert_ok "$name on $1" "$2" "$scratch/$name"
	done
}
