# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $live is ibat-lab's
# Network namespaces, each held by a sleeping process: "lab" for the simulator and its clients,
# "host.NAME" for a host. Without privileges they all belong to one user namespace.

privileged() {
	unshare --net true 2>/dev/null
}

namespace_check() {
	local error
	need unshare util-linux
	privileged || error=$(unshare --map-root-user --net true 2>&1) ||
		die "this user may not make a user namespace ($error). Run as root, or see the sysctls" \
			"user.max_user_namespaces, kernel.unprivileged_userns_clone and" \
			"kernel.apparmor_restrict_unprivileged_userns"
	[[ -c /dev/net/tun ]] || die "/dev/net/tun is missing; as root: modprobe tun"
	{ : <>/dev/net/tun; } 2>/dev/null ||
		die "this user may not open /dev/net/tun. Run as root, or give it its usual mode, 0666"
}

# entering NAME: sets $enter to the words that run a command in that namespace.
entering() {
	local pid
	alive "$1" || die "the namespace of $1 is gone; take the lab down and up again"
	pid=$(pid_of "$1")
	enter=(nsenter --target "$pid" --net)
	[[ /proc/$pid/ns/user -ef /proc/self/ns/user ]] || enter+=(--user --preserve-credentials)
}

namespace_hold() { # NAME UNSHARE-COMMAND...
	local name=$1
	shift
	spawn "$name" "$live/$name.log" "$@" --net \
		sh -c 'ip link set lo up && echo ready && exec sleep infinity'
	await "$name" grep -qx ready "$live/$name.log"
}

namespace_make_lab() {
	if privileged; then
		namespace_hold lab unshare
	else
		namespace_hold lab unshare --map-root-user
	fi
}

namespace_make_host() { # HOST
	entering lab
	namespace_hold "host.$1" "${enter[@]}" unshare
}

# Adopts whatever `exec` and `umad` left running, which would keep the namespaces alive, and ends it.
namespace_empty_all() {
	local record name namespace process pid
	for record in "$live"/lab.process "$live"/host.*.process; do
		name=$(basename "$record" .process)
		# Until it is ready, the holder may still be in the namespace of whoever started it.
		if ! alive "$name" || ! grep -qx ready "$live/$name.log"; then
			continue
		fi
		namespace=/proc/$(pid_of "$name")/ns/net
		[[ ! $namespace -ef /proc/self/ns/net ]] || continue
		for process in /proc/[0-9]*; do
			[[ $process/ns/net -ef $namespace ]] || continue
			pid=${process#/proc/}
			echo "$pid $(start_time "$pid")" >"$live/tenant.$pid.process"
		done
	done
	stop_all 'tenant.*'
}
