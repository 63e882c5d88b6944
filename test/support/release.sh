# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Builds release 1.0.0 from git's history into $release, where it stays for the next run.
# shellcheck disable=SC2154 # $source_dir and $build_dir are assert.sh's

release_commit=0a4f84e6ef9c5a858427028710a2e63b3569c408
release=$build_dir/test/release-${release_commit:0:7}

# In a worktree .git is a file. Naming it keeps git out of any repository that lies around ours.
project_git() {
	git --git-dir="$source_dir/.git" "$@"
}

release_unpack() {
	require git tar
	project_git cat-file -e "$release_commit^{tree}" 2>/dev/null ||
		skip "git's history here lacks the release, commit ${release_commit:0:7}"
	rm -rf "$release"
	mkdir -p "$release/source"
	project_git archive $release_commit | tar -xC "$release/source"
	cmake -S "$release/source" -B "$release" -DIBAT_TESTS=OFF -DCMAKE_BUILD_TYPE=None \
		-DCMAKE_C_FLAGS=-O0 >/dev/null
}

# release_link KIND LIBRARY...: the release's own long_client and samples, into $release/KIND.
release_link() {
	local from=$release/source to=$release/$1
	local compile=(cc -D_GNU_SOURCE -I"$from" -I"$from/include" -I"$from/include/win32"
		-I"$release/include/win32" -pthread)
	mkdir -p "$to"
	"${compile[@]}" -o "$to/resolve" "$from/samples/resolve.c" "${@:2}"
	"${compile[@]}" -o "$to/legacy_resolve" "$from/samples/legacy_resolve.c" "${@:2}"
	"${compile[@]}" -o "$to/long_client" "$from"/{test/programs/long_client,test/support/unit,common/address}.c \
		"${@:2}" -lcunit
}

release_build() {
	! cmp -s "${BASH_SOURCE[0]}" "$release/built-by" || return 0
	require cc cmake
	release_unpack
	cmake --build "$release" --parallel 2 \
		--target ibatd ibatctl ibat_static ibat_win32_static >/dev/null
	release_link static "$release"/lib/libibat{,-win32}.a
	release_link shared "$release"/lib/libibat{,-win32}.so
	cp "${BASH_SOURCE[0]}" "$release/built-by"
}
