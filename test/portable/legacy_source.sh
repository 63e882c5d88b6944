#!/bin/bash
# SPDX-License-Identifier: MIT
# Old source is compiled, linked and run with each compiler. lab/wine.sh does the same with MinGW.
# shellcheck source=test/support/legacy.sh
source "$(dirname "$0")/../support/legacy.sh"

require gcc g++ clang clang++ cmake pkg-config
! sanitized || skip "plain programs cannot link a library that was built with sanitizers"

prefix=$scratch/prefix
install_into "$prefix"
LD_LIBRARY_PATH=$(package_flags "$prefix" --variable=libdir ibat)
export LD_LIBRARY_PATH
read -ra ours < <(package_flags "$prefix" --cflags --libs ibat-win32)

runs() { # COMPILER ARGUMENT...
	"$@" -Wall -Wextra -Wconversion -Wshadow -Werror -o "$scratch/program" && "$scratch/program"
}

for compiler in 'gcc -std=gnu99' 'gcc -O2 -D_FORTIFY_SOURCE=2' clang 'g++ -xc++ -std=gnu++98' \
	'g++ -xc++' 'clang++ -xc++'; do
	read -ra command <<<"$compiler"
	printed=$(runs "${command[@]}" "$legacy/dialect.c" "${ours[@]}")
	assert_eq "Microsoft's dialect with $compiler" "$dialect_prints" "$printed"
done

for compiler in 'g++ -std=gnu++98' 'g++ -std=gnu++20' clang++; do
	read -ra command <<<"$compiler"
	assert_ok "the names that known callers use, with $compiler" \
		runs "${command[@]}" -DUNICODE -DIBAT_IOCTL_VERSION=6 "$legacy/names.cpp" "${ours[@]}"
done

assert_ok "a program's own IBAT::QueryPath" runs clang++ "$legacy/own_api.cpp" "${ours[@]}"
assert_ok "in a static link too" runs g++ -static "$legacy/own_api.cpp" "${ours[@]}"

opensm=/usr/include/infiniband
if [[ ! -e $opensm/iba/ib_types.h ]]; then
	skip_check "beside OpenSM's ib_types.h" "libopensm-dev is not installed"
	exit
fi

beside() { # FIRST SECOND COMPILER ARGUMENT...: OpenSM's header has warnings of its own
	assert_ok "$1, then $2, with ${*:3:2}" \
		runs "${@:3}" -w "-DFIRST=<$1>" "-DSECOND=<$2>"
}

for full in {,infiniband/}iba/ib_types.h; do
	for order in "$full iba/ib_at_ioctl.h" "iba/ib_at_ioctl.h $full"; do
		read -r first second <<<"$order"
		beside "$first" "$second" gcc -I$opensm "$legacy/full_types.c" "${ours[@]}"
		beside "$first" "$second" gcc -xc "$legacy/full_types.c" "${ours[@]}" -I$opensm
	done
done
beside iba/ib_at_ioctl.h iba/ib_types.h clang++ -xc++ "$legacy/full_types.c" "${ours[@]}" -I$opensm
beside iba/ib_types.h iba/ib_at_ioctl.h g++ -xc++ -I$opensm "$legacy/full_types.c" "${ours[@]}"
