# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs the unit tests of the wire, registry and path code on another processor, under qemu-user.

# shellcheck source=test/support/assert.sh
source "$(dirname "${BASH_SOURCE[0]}")/assert.sh"
# shellcheck source=tools/lab/cache.sh
source "$source_dir/tools/lab/cache.sh"

cross_tests=(arp checksum classify dhcp nd ud_packet reg_settings reg_store win32_records
	guid_mac sa_client groups peer_table resolver simulation)

# The cross compiler's own libc has no iconv modules. Package lists of our own leave the machine's
# architectures as they are.
unpack_libraries() { # ARCHITECTURE
	local options=(-o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Dir::Cache=
		-o "Dir::State::Lists=$scratch/lists" -o Dir::State::status=/dev/null)
	mkdir -p "$scratch/lists/partial" &&
		apt-get -qq "${options[@]}" update 2>/dev/null &&
		unpack_here "${options[@]}" libc6 libcunit1-dev
}

run_cross_tests() { # DEBIAN-ARCHITECTURE TRIPLET
	local cc=$2-gcc root name
	local flags=(-O1 -std=gnu11 -D_GNU_SOURCE '-DIBAT_VERSION="0"' -ffunction-sections
		-fdata-sections -Wall -Wextra -Wconversion -Wno-unused-parameter -Werror
		"-I$source_dir" "-I$source_dir/include" "-I$source_dir/include/win32"
		"-I$build_dir/include/win32"
		-idirafter /usr/include -idirafter "/usr/include/$(cc -print-multiarch)")
	require "$cc" "qemu-$1"
	cache_make "libraries-$1" unpack_libraries "$1" || skip "Debian's libraries for $1 cannot be had"
	root=$(cached "libraries-$1")

	cd "$source_dir" || exit
	for name in common/*.c provider/{base,wire,registry,capture,answers,sa,resolve,kernel}/*.c \
		provider/port/{port,groups,partition}*.c \
		test/support/{unit,packets,tcp_frame,fake_clock,fake_subnet}.c; do
		"$cc" "${flags[@]}" -c -o "$scratch/${name//\//_}.o" "$name"
	done
	"$2-ar" rcs "$scratch/all.a" "$scratch"/*.o

	cd test || exit
	for name in "${cross_tests[@]}"; do
		"$cc" "${flags[@]}" -Wl,--gc-sections -o "$scratch/$name" "unit/$name.c" \
			"$scratch/all.a" "$root"/usr/lib/*/libcunit.a
		assert_ok "$name on $1" "qemu-$1" -L "$root" "$scratch/$name"
	done
}
