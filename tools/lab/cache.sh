# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Debian packages that are unpacked and never installed: installing opensm would start a subnet
# manager on every port of this machine.

system_cache=/var/cache/ibat
user_cache=${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}/ibat

cached() { # NAME: prints where it is, or fails
	local cache
	for cache in "$user_cache" "$system_cache"; do
		[[ ! -d $cache/$1 ]] || { printf '%s\n' "$cache/$1" && return; }
	done
	return 1
}

# cache_make NAME COMMAND...: unless NAME is cached, COMMAND fills an empty current directory,
# which then becomes NAME. Others see all of it or none.
cache_make() (
	local name=$1 cache=$user_cache
	shift
	! cached "$name" >/dev/null || return 0
	[[ ! -w ${system_cache%/*} ]] || cache=$system_cache
	umask 022
	mkdir -p "$cache" && exec 9>"$cache/$name.lock" && flock 9 || return
	[[ ! -d $cache/$name ]] || return 0
	rm -rf "$cache/$name.new" && mkdir "$cache/$name.new" || return
	(cd "$cache/$name.new" && "$@") && mv "$cache/$name.new" "$cache/$name"
)

unpack_here() { # PACKAGE...
	local deb output
	if ! output=$(apt-get -qq download "$@" 2>&1); then
		printf '%s\n' "$output" "cannot download $*; apt-get update may help" >&2
		return 1
	fi
	for deb in *.deb; do
		dpkg -x "$deb" . && rm "$deb" || return
	done
}

unpack() { # NAME PACKAGE...
	cache_make "$1" unpack_here "${@:2}"
}

find_opensm() {
	local root
	PATH=$PATH:/usr/sbin type -P opensm && return
	root=$(cached opensm) && printf '%s\n' "$root/usr/sbin/opensm"
}
