# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Clean Debian roots. Every mount is made in a private namespace that ends with its command, so
# from outside a root is only files, and removing it cannot reach the real /dev or /proc.

roots=/var/cache/ibat/fresh

private() { # COMMAND...
	unshare --mount --propagation private --pid --fork --kill-child --mount-proc "$@"
}

# How this machine's apt reaches its mirror.
apt_settings() {
	apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date \
		Acquire::Check-Valid-Until
}

bootstrap() { # DIR
	local suite mirror proxy=${http_proxy-}
	# shellcheck source=/dev/null
	suite=$(source /etc/os-release && echo "$VERSION_CODENAME")
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' "Codename: $suite" | sed 1q)
	[[ -n $mirror ]] || { echo "apt knows no Debian mirror; run apt-get update" >&2 && return 1; }
	eval "$(apt-config shell proxy Acquire::http::Proxy)"
	http_proxy=$proxy private debootstrap --variant=minbase "$suite" "$1" "$mirror" >/dev/null
	# A root is thrown away, so it need not survive a power cut.
	echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/unsafe-io"
}

root_make() { # NAME: replaces any root of that name with a copy of the base system
	local root=$roots/$1
	mkdir -p "$roots"
	chmod 700 "$roots"
	if [[ ! -d $roots/base ]]; then
		rm -rf --one-file-system "$roots/base.new"
		bootstrap "$roots/base.new"
		mv "$roots/base.new" "$roots/base"
	fi
	rm -rf --one-file-system "$root"
	cp -a "$roots/base" "$root"
	cp /etc/hosts /etc/resolv.conf "$root/etc"
	apt_settings >"$root/etc/apt/apt.conf.d/50outside"
}

# pivot_root, because a process under chroot may not make user namespaces.
pivot_and_run() { # DIR COMMAND...
	mount --bind "$1" "$1"
	cd "$1" || return
	mount -t proc proc proc
	mount --rbind /sys sys
	mount --rbind /dev dev
	mount -t tmpfs tmpfs dev/shm
	mount -t tmpfs -o mode=755 tmpfs run
	pivot_root . mnt
	umount --lazy /mnt
	cd /root || return
	# This shell stays, as process 1, to reap orphans.
	"${@:2}"
	exit
}

root_run() { # NAME COMMAND...: with nothing of this environment but its proxy
	private env -i HOME=/root PATH=/usr/sbin:/usr/bin LC_ALL=C.UTF-8 TERM="${TERM:-dumb}" \
		${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"} \
		bash -ec "$(declare -f pivot_and_run)"'; pivot_and_run "$@"' - "$roots/$1" "${@:2}"
}
