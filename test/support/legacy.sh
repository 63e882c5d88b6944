# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Builds the programs of test/legacy as a user would, from an installation, and runs them on h1.

# shellcheck source=test/support/device.sh
source "$(dirname "${BASH_SOURCE[0]}")/device.sh"

legacy=$source_dir/test/legacy
# shellcheck disable=SC2034 # the tests use it
dialect_prints="10000000000 fffffffffffffff 4294967296 -4294967296"

package_flags() { # PREFIX PKG-CONFIG-ARGUMENT...
	PKG_CONFIG_PATH=$(dirname "$(find "$1" -name ibat-win32.pc)") pkg-config "${@:2}"
}

# build_legacy PREFIX SUFFIX CC CXX [LIBRARY...]: given libraries, the programs that use only the
# device link those and nothing of ours.
build_legacy() {
	local cflags libs device_libs=("${@:5}")
	read -ra cflags < <(package_flags "$1" --cflags ibat-win32)
	read -ra libs < <(package_flags "$1" --libs ibat-win32)
	((${#device_libs[@]})) || device_libs=("${libs[@]}")
	cflags+=(-O2 -Wall -Wextra -Wno-format -Werror)
	"$3" "${cflags[@]}" -o "$scratch/device_v5$2" "$legacy/device_v5.c" "${device_libs[@]}"
	"$3" "${cflags[@]}" -o "$scratch/api_c$2" "$legacy/api.c" "${libs[@]}"
	"$3" "${cflags[@]}" -o "$scratch/stand_ins$2" "$legacy/stand_ins.c" "${device_libs[@]}"
	"$3" "${cflags[@]}" -o "$scratch/neighbour$2" "$legacy/neighbour.c" "${device_libs[@]}"
	"$3" "${cflags[@]}" -o "$scratch/overlapped$2" "$legacy/overlapped.c" "${device_libs[@]}"
	cflags+=(-DIBAT_IOCTL_VERSION=6)
	"$4" "${cflags[@]}" -o "$scratch/device_v6$2" "$legacy/device_v6.cpp" "${device_libs[@]}"
	"$4" "${cflags[@]}" -o "$scratch/api_cpp$2" "$legacy/api.cpp" "${libs[@]}"
}

# The programs of portable/legacy_source.sh, with MinGW's headers and library.
build_dialect() { # PREFIX TOOLS
	local flags
	read -ra flags < <(package_flags "$1" --cflags --libs ibat-win32)
	flags+=(-Wall -Wextra -Wno-format -Wno-cpp -Werror -static-libgcc)
	"$2-gcc" -o "$scratch/dialect.exe" "$legacy/dialect.c" "${flags[@]}"
	flags+=(-static-libstdc++)
	"$2-g++" -o "$scratch/dialect_cpp.exe" -xc++ "$legacy/dialect.c" "${flags[@]}"
	"$2-g++" -o "$scratch/own_api.exe" "$legacy/own_api.cpp" "${flags[@]}"
	"$2-g++" -o "$scratch/names.exe" -DUNICODE -D_UNICODE -DIBAT_IOCTL_VERSION=6 \
		"$legacy/names.cpp" "${flags[@]}"
}

build_for_windows() { # CPU PREFIX
	local tools=$1-w64-mingw32
	require cmake pkg-config "$tools"-{gcc,g++}
	cmake -S "$source_dir" -B "$2-build" -DIBAT_WERROR=ON \
		"-DCMAKE_TOOLCHAIN_FILE=$source_dir/cmake/mingw-$1.cmake" >/dev/null
	cmake --build "$2-build" >/dev/null
	cmake --install "$2-build" --prefix "$2" >/dev/null
	build_windows_programs "$@"
}

build_windows_programs() { # CPU PREFIX
	local tools=$1-w64-mingw32
	build_legacy "$2" .exe "$tools"-{gcc,g++} -lws2_32 -liphlpapi
	build_dialect "$2" "$tools"
	assert_match "a program for $1 imports from ibat.dll" 'DLL Name: ibat\.dll' \
		"$("$tools-objdump" -p "$scratch/api_c.exe")"
}

expect_lines() { # WHAT ACTUAL LINE...
	assert_eq "$1" "$(printf '%s\n' "${@:3}")" "${2//$'\r'/}"
}

check_send_arp() { # SUFFIX RUNNER...
	expect_lines "SendARP, then MAC_TO_PATH" "$(on h1 "${@:2}" "$scratch/neighbour$1" 198.51.100.{1,2,99})" \
		"198.51.100.2 $(resolved h1 198.51.100.2 .record)" "198.51.100.99 0x80070043"
}

check_overlapped() { # SUFFIX RUNNER...
	expect_lines "overlapped requests" "$(on h1 "${@:2}" "$scratch/overlapped$1" 192.0.2.{1,2,97})" \
		"live $(resolved h1 192.0.2.2 .record)" "dead 0x80070043"
}

check_legacy() { # SUFFIX RUNNER...
	local path blue run=(on h1 "${@:2}")
	path=$(resolved h1 192.0.2.2 .record) blue=$(resolved h1 198.51.100.2 .record)
	expect_lines "C, version 5, by the device" "$("${run[@]}" "$scratch/device_v5$1" "$mac2")" \
		"port $guid1 ffff" "port $guid1 8001" "address 192.0.2.1" "address 198.51.100.1" \
		"MAC_TO_PATH $path"
	expect_lines "C++, version 6, by the device" \
		"$("${run[@]}" "$scratch/device_v6$1" 192.0.2.{1,2} 198.51.100.{1,2} 2001:db8::{1,2})" \
		"192.0.2.1 $path" "198.51.100.1 $blue" "2001:db8::1 $path"
	expect_lines "the C functions" "$("${run[@]}" "$scratch/api_c$1" "$mac2")" \
		"IbatResolve $path" "IbatResolvePath $path" "IbatQueryPath $path" \
		"self $(resolved h1 192.0.2.1 .record)" "foreign-source 0x80070490" \
		"any-source 0x80070490" "two-families 0x80070057" "pending 0x8000000a" \
		"dead 0x80070043" "IbatexGetPorts 1 in 56" "IbatexGetIpAddresses $ip1" \
		"IbatexMacToGid $gid2" "no-port 87"
	expect_lines "the C++ functions" "$("${run[@]}" "$scratch/api_cpp$1")" \
		"Resolve $path" "ResolvePath $path" "QueryPath $path" "foreign-source 0x8007003b" \
		"dlid 12 mtu 4" "cut-short 1 in 120" "short-reply 0x8007007a" "no-input 0x80070057"
}
