#!/bin/bash
# SPDX-License-Identifier: MIT
# Programs in WinOF's style build with pkg-config from an installation, and find the right paths.
# shellcheck source=test/support/legacy.sh
source "$(dirname "$0")/../support/legacy.sh"

require cc c++ cmake pkg-config readelf nm
! sanitized || skip "plain programs cannot link a library that was built with sanitizers"

prefix=$scratch/prefix
install_into "$prefix"
libdir=$(package_flags "$prefix" --variable=libdir ibat)
build_legacy "$prefix" "" cc c++
read -ra native < <(package_flags "$prefix" --cflags --libs ibat)
cc -Wall -Wextra -Werror -o "$scratch/resolve" "$source_dir/samples/resolve.c" "${native[@]}"

for library in ibat ibat-win32; do
	dynamic=$(readelf -d "$libdir/lib$library.so")
	assert_silent "lib$library needs only libc" sed -n '/NEEDED/{/\[libc\.so\|\[ld/!p}' <<<"$dynamic"
	symbols=$(nm -D --defined-only "$libdir/lib$library.so")
	assert_silent "it exports no name of Win32's, and no internal one" \
		sed '/ \(ibat_\|Ibat\|IBAT_\)/d' <<<"$symbols"
done

read -ra win32 < <(package_flags "$prefix" --cflags --libs ibat-win32)
cc -Wall -Wextra -Werror -o "$scratch/neighbour_table" "$legacy/neighbour_table.c" "${win32[@]}"

device_lab_up
assert_ok "the stand-ins" on h1 env "LD_LIBRARY_PATH=$libdir" "$scratch/stand_ins"
for source in Broadcast SA; do
	set_on h1 PathRecordSource $source
	check_legacy "" env "LD_LIBRARY_PATH=$libdir"
done
check_send_arp "" env "LD_LIBRARY_PATH=$libdir"
check_overlapped "" env "LD_LIBRARY_PATH=$libdir"
expect_lines "the neighbour calls of Server 2008" \
	"$(on h1 env "LD_LIBRARY_PATH=$libdir" "$scratch/neighbour_table" 192.0.2.{1,2,96})" \
	"$mac2" "$mac2" "error 1168" "error 67"
assert_match "a bare record leads to its port" 'port 1, P_Key index 0$' "$(on h1 record_use path 192.0.2.{1,2})"
assert_match "and its partition" 'port 1, P_Key index 1$' "$(on h1 record_use path 198.51.100.{1,2})"
assert_match "the native sample" 'port 1 to fe80::2:0:0:21, LID 12: SL 2, MTU 2048, 100 Gb/s$' \
	"$(on h1 env "LD_LIBRARY_PATH=$libdir" "$scratch/resolve" 192.0.2.2)"
expect_lines "the legacy sample" "$(on h1 ibat-legacy-resolve 192.0.2.1 192.0.2.2)" \
	"mac: $(resolved h1 192.0.2.2 .mac)" "sgid: fe80::2:0:0:11" "dgid: fe80::2:0:0:21" \
	"slid: 11" "dlid: 12" "pkey: 0xffff" "sl: 2" "mtu: 2048" "rate: 100 Gb/s"
