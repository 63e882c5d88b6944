#!/bin/bash
# SPDX-License-Identifier: MIT
# The public headers under every compiler: the original's layouts, and Windows' own constants.
# shellcheck source=test/support/assert.sh
source "$(dirname "$0")/../support/assert.sh"

require gcc g++ clang i686-linux-gnu-gcc {x86_64,i686}-w64-mingw32-{gcc,g++}
cd "$source_dir"
strict=(-fsyntax-only -Wall -Wextra -Wconversion -Werror -Iinclude)
stand_ins=(-Iinclude/win32 "-I$build_dir/include/win32")

check_layouts() { # COMPILER OPTION...
	local version
	for version in 5 6; do
		assert_ok "version $version with ${*:1:2}" \
			"$@" "${strict[@]}" -DIBAT_IOCTL_VERSION=$version test/legacy/layout.c
	done
}

for compiler in gcc i686-linux-gnu-gcc clang; do
	check_layouts $compiler -xc "${stand_ins[@]}"
done
for compiler in g++ clang; do
	check_layouts $compiler -xc++ "${stand_ins[@]}"
done
for cpu in x86_64 i686; do
	check_layouts $cpu-w64-mingw32-gcc -xc
	check_layouts $cpu-w64-mingw32-g++ -xc++
done

{
	printf '#include <%s>\n' winsock2.h ws2tcpip.h iphlpapi.h winioctl.h ntstatus.h
	sed -nE 's/ND_CANCELED/ND_CANCELLED/; s/^#define ND_/#define STATUS_/
		s/^#define ([A-Z][A-Za-z_0-9]*) +(\(*(HRESULT\))?-?[0-9].*)/_Static_assert((DWORD)(\1) == (DWORD)(\2), "\1");/p' \
		include/win32/*.h
} >"$scratch/constants.c"
assert_ge "the stand-ins have constants" 100 "$(wc -l <"$scratch/constants.c")"
assert_ok "whose values are MinGW's" x86_64-w64-mingw32-gcc -fsyntax-only -w "$scratch/constants.c"

# Programs include these in any order, so each must stand alone.
count=0
for header in include/win32/*.h include/iba/*.h "$build_dir"/include/win32/*.h; do
	printf '#include <%s>\n' "${header##*include/}" | sed 's|<win32/|<|' >"$scratch/alone-$count.c"
	count=$((count + 1))
done
assert_ok "each header stands alone, in C99" gcc -std=gnu99 "${strict[@]}" "${stand_ins[@]}" "$scratch"/alone-*.c

# All of MinGW's annotations that a program may write, and no name that the system's headers use.
annotations() { # HEADER
	sed -nE 's/^#define (_[A-Z][A-Za-z_]*_|__(deref_)?(opt_)?(in|out|inout)_[a-z_]*)\b.*/\1/p' "$1" | sort -u
}
mingw_sal=$(x86_64-w64-mingw32-gcc -M -include sal.h -xc /dev/null | grep -o '[^ ]*/sal\.h')
assert_ge "MinGW has annotations" 300 "$(annotations "$mingw_sal" | wc -l)"
assert_eq "ours lack none of them" _Format_string_impl_ \
	"$(comm -23 <(annotations "$mingw_sal") <(annotations "$build_dir/include/win32/sal.h"))"
assert_ok "the whole C++ library survives them" g++ -std=gnu++20 "${strict[@]}" "${stand_ins[@]}" \
	-include regex -include windows.h -include bits/stdc++.h -xc++ /dev/null

assert_ok "the native header is standard C" gcc -std=c99 -pedantic "${strict[@]}" -include ibat/ibat.h -xc /dev/null
assert_ok "and C++" g++ -pedantic "${strict[@]}" -include ibat/ibat.h -xc++ /dev/null
assert_ok "so is that of the frames" gcc -std=c99 -pedantic "${strict[@]}" -include ibat/frames.h -xc /dev/null
assert_ok "in C++ too" g++ -pedantic "${strict[@]}" -include ibat/frames.h -xc++ /dev/null
