# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# In the guest: systemd as process 1 of a namespace. It sees only the units in $units, and those
# that the test puts in /etc/systemd/system.
[[ -x /lib/systemd/systemd ]] || { echo "SKIP: systemd is not installed" >&2 && exit 77; }
# shellcheck source=test/support/ibacm.sh
source "$(dirname "${BASH_SOURCE[0]}")/ibacm.sh"

! sanitized || skip "a build with sanitizers is not for installing"

units=/usr/local/lib/systemd/system

managed() { # COMMAND...
	nsenter --target "$manager" --pid --mount "$@"
}

install_units() {
	: >$ibatd_log
	rm -rf /etc/ibat /etc/systemd/system $units
	mkdir -p /etc/systemd/system $units
	# It belongs to procps, which the package does not depend on.
	rm -f /bin/kill
	# The unit hides home directories, and the build may be in one.
	cp "$build_dir"/bin/{ibatd,ibatctl} /usr/bin
	cp "$build_dir/lib/libibat-provider.so.1" /usr/lib
	sed 's|@bin_dir@|/usr/bin|' "$source_dir/system/ibatd.service.in" >$units/ibatd.service
	cp /lib/systemd/system/systemd-journald.{service,socket} $units
	printf '[Unit]\nDefaultDependencies=no\nWants=systemd-journald.service\n' |
		tee $units/{sysinit,basic}.target >/dev/null
}

systemd_start() { # TARGET
	unshare --pid --fork --kill-child --mount-proc env -i container=test \
		SYSTEMD_UNIT_PATH=/etc/systemd/system:$units SYSTEMD_GENERATOR_PATH=/nonexistent \
		/lib/systemd/systemd --unit="$1" &>/dev/null &
	manager_parent=$!
	wait_until "systemd has been started" pgrep -P $manager_parent
	manager=$(pgrep -P $manager_parent)
	wait_until "systemd is up" managed systemctl is-active systemd-journald
}

# With every process of its namespace.
systemd_kill() {
	[[ -n ${manager-} ]] || return 0
	kill -KILL "$manager"
	wait "$manager_parent" || true
	manager=
}
at_exit systemd_kill
