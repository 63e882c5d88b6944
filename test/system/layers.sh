#!/bin/bash
# SPDX-License-Identifier: MIT
# Includes and calls point downwards, as docs/architecture.md says.
# shellcheck source=test/support/assert.sh
source "$(dirname "$0")/../support/assert.sh"

cd "$source_dir"

# Private headers are named in quotes, from the top of the tree.
includes_only() { # DIRECTORY ALLOWED-DIRECTORY...
	local IFS='|'
	[[ -d $1 ]] || fail "there is no directory $1"
	assert_eq "$1 includes nothing above it" "" \
		"$(grep -rnE '^# *include "[^"]*/' "$1" | grep -vE "include \"($*)/" || true)"
}

mapfile -t layers < <(sed -n "/^| Layer |/,/^$/s/^| \`\([a-z]*\)\` .*/provider\/\1/p" \
	docs/architecture.md)
assert_eq "the manual lists every layer" "$(printf '%s\n' provider/*/)" \
	"$(printf '%s/\n' "${layers[@]}" | sort)"
for i in "${!layers[@]}"; do
	includes_only "${layers[i]}" common "${layers[@]:0:i}"
done

assert_eq "the packet path takes small configurations, not the settings" "" \
	"$(grep -rn 'include "provider/registry/' provider/{datapath,link,host} || true)"

# walk HEADING: the files in that section's table.
walk() {
	sed -n "/^## $1/,/^## /s/^| [0-9]* | \`\([a-z_/]*\.c\)\` .*/\1/p" docs/architecture.md
}

order=("${layers[@]}" ibat/client ibat/native)
for heading in 'A cold lookup' 'A frame'; do
	mapfile -t walked < <(walk "$heading")
	assert_ge "$heading: the walk has steps" 5 "${#walked[@]}"
	assert_ok "$heading: its files exist" ls "${walked[@]}"
	folders=$(dirname "${walked[@]}" | uniq)
	assert_eq "$heading: it never goes back up a layer" \
		"$(printf '%s\n' "${order[@]}" | tac | grep -xF "$folders")" "$folders"
done

includes_only include
includes_only samples
includes_only tools/bw
includes_only common
includes_only ibat/client common
includes_only ibat/native common ibat/client
includes_only ibat/format common
includes_only ibat/ibatctl common ibat/client ibat/format
includes_only ioctl-shim common ibat/client
includes_only ibat/legacy common ibat/client ioctl-shim

assert_eq "only the shim and the legacy API know Windows" "" \
	"$(grep -rnE '^# *include <(iba/|win)' common provider ibat/{client,native,format,ibatctl} || true)"
assert_eq "the codecs have no I/O and no clock" "" \
	"$(grep -rnE '<(unistd|fcntl)\.h>|<event2/|clock\.h"|clock_gettime' provider/wire \
		common/{arp,lladdr,nd_message}.* || true)"

# A source and its header count as one file. Each line is "user used".
include_edges() { # DIRECTORY
	grep -HoE "^# *include \"$1/[^\"]*" "$1"/*.[ch] |
		sed -E 's,^[^:]*/([^/:]*)\.[ch]:.*/([^/]*)\.h$,\1 \2,'
}

symbol_edges() { # DIRECTORY
	local source object objects=()
	for source in "$1"/*.c; do
		object=$(jq -r --arg file "$source_dir/$source" \
			'first(.[] | select(.file == $file)) | .directory + "/" + (.command | capture(" -o (?<o>[^ ]+)").o)' \
			"$build_dir/compile_commands.json")
		[[ -f $object ]] || fail "$source has not been built"
		objects+=("$object")
	done
	nm --extern-only --print-file-name --portability "${objects[@]}" | sed -E 's,^.*/([^/]*)\.c\.o:,\1,' |
		awk '$3 == "U" { uses[$1 " " $2]; next } { owner[$2] = $1 }
		     END { for (use in uses) { split(use, w); if (w[2] in owner) print w[1], owner[w[2]] } }'
}

require jq nm tsort
for folder in "${layers[@]}" ibat/client ibat/ibatctl; do
	edges=$(include_edges "$folder" && symbol_edges "$folder")
	assert_ok "no cycle between the files of $folder" tsort <<<"$edges"
done

assert_eq "only the provider, the tools and the tests link the provider's internals" "" \
	"$(grep -rnE --include=CMakeLists.txt --include='*.cmake' 'ibat_core|provider[_/]' \
		CMakeLists.txt cmake common ibat ioctl-shim man samples system tools/bw || true)"

install_into "$scratch/prefix"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name ibat.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags ibat ibat-win32)"
for sample in samples/*.c; do
	assert_ok "$sample needs only the installed headers" cc -fsyntax-only -Werror "${flags[@]}" "$sample"
done
