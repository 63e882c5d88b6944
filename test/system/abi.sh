#!/bin/bash
# SPDX-License-Identifier: MIT
# The libraries keep the ABI in test/abi. With --record, a compatible change becomes the baseline.
# shellcheck source=test/support/assert.sh
source "$(dirname "$0")/../support/assert.sh"

require abidw abidiff readelf
[[ $(uname -m) == x86_64 ]] || skip "the baseline is for x86-64"
[[ $(readelf -S "$build_dir/lib/libibat.so") == *.debug_info* ]] || skip "there is no debug information"
baselines=$source_dir/test/abi

describe() { # LIBRARY
	abidw --headers-dir "$source_dir/include" --drop-private-types --exported-interfaces-only \
		--drop-undefined-syms --no-corpus-path --no-comp-dir-path --no-show-locs --short-locs \
		--no-elf-needed --no-parameter-names --type-id-style hash "$build_dir/lib/$1.so"
}

# without_growth OLD NEW: NEW, less what has been added at the end of the structures whose size callers
# pass. abidiff's own rule for that would excuse any other change to them too.
without_growth() {
	awk -F "'" '
		/<class-decl name=.ibat_(query|path|adapter|address|event|provider_options|frames_(options|status)). size-in-bits/ {
			if (NR == FNR)
				size[$2] = $4
			else if ($2 in size && $4 > size[$2])
				sub($4, end = size[$2])
		}
		NR == FNR { next }
		/<.class-decl/ { end = 0 }
		end && /<data-member/ && $(NF - 1) >= end { getline; getline; next }
		{ print }' "$@"
}

compatible() { # OLD NEW
	without_growth "$@" >"$scratch/trimmed.abi"
	abidiff --no-default-suppression --no-added-syms "$1" "$scratch/trimmed.abi" >&2
}

for library in libibat libibat-win32 libibat-provider; do
	describe $library >"$scratch/$library.abi"
	[[ ${1-} == --record && ! -e $baselines/$library.abi ]] ||
		assert_ok "$library keeps its ABI" compatible {"$baselines","$scratch"}/$library.abi
	[[ ${1-} != --record ]] || cp "$scratch/$library.abi" "$baselines"
done

# The check itself: today's library against pasts that never were.
now=$scratch/libibat.abi
past() { # SED-SCRIPT
	sed -z "$1" "$now" >"$scratch/past.abi"
	! cmp -s "$scratch/past.abi" "$now" || fail "nothing matches $1"
	compatible "$scratch/past.abi" "$now"
}
shorter="s/\(name='ibat_path' size-in-bits=\)'[0-9]*'/\1'960'/g
	s/<data-member[^>]*'960'>\s*<var-decl name='device'[^>]*>\s*<\/data-member>//g"
assert_ok "a structure may grow at its end" past "$shorter"
assert_fails "a function may not go" 'ibat_gone' past 's/ibat_free/ibat_gone/g'
assert_fails "a field may not move, even as its structure grows" 'offset changed' \
	past "$shorter; s/'[0-9]*'\(>\s*<var-decl name='pkey_index'\)/'8'\1/g"
assert_fails "a cause may not be renumbered" 'IBAT_CAUSE_LIMIT' \
	past "s/\(IBAT_CAUSE_LIMIT' value=\)'5'/\1'99'/g"
