#!/bin/bash
# SPDX-License-Identifier: MIT
# Includes point downwards, as docs/architecture.md says.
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

includes_only include
includes_only samples
includes_only common
includes_only ibat/client common
includes_only ibat/native common ibat/client
includes_only ibat/format common
includes_only ibat/ibatctl common ibat/client ibat/format
includes_only ioctl-shim common ibat/client
includes_only ibat/legacy common ibat/client ioctl-shim

assert_eq "only the shim and the legacy API know Windows" "" \
	"$(grep -rnE '^# *include <(iba/|win)' common provider ibat/{client,native,format,ibatctl} || true)"
assert_eq "wire has no I/O and no clock" "" \
	"$(grep -rnE '<(unistd|fcntl)\.h>|<event2/|clock\.h"|clock_gettime' provider/wire || true)"
