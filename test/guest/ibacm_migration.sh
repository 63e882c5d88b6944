#!/bin/bash
# SPDX-License-Identifier: MIT
# Runs the commands in docs/ibacm.md: from ibacm to ibat and back, with a reboot after each.
# shellcheck source=test/support/systemd.sh
source "$(dirname "$0")/../support/systemd.sh"

follow() { # HEADING
	local commands
	commands=$(sed -n "/^## $1/,/^## /{/^\`\`\`sh/,/^\`\`\`/{/^\`\`\`/!p}}" "$source_dir/docs/ibacm.md")
	assert_ne "the page has commands for $1" "" "$commands"
	managed bash -e -o pipefail -c "sudo() { \"\$@\"; }; $commands"
}

# The adapters stay, but every service dies, and what they had in /run is lost.
reboot_services() {
	systemd_kill
	rm -rf /run/ibacm* /run/ibat /run/systemd
	systemd_start multi-user.target
}

provider() {
	timeout 20 ib_acme -e | sed -n 's/.*,0xffff,1,\([a-z]*\).*/\1/p'
}

kernel_is_served() {
	prints 3 route sl 32 && (($(counter ibatd kernel_paths_given)))
}

ibat_serves() { # WHEN
	becomes ib0 up
	wait_until "$1, the kernel gets its QoS from ibatd" kernel_is_served
	wait_until "$1, ib_acme gets a path" acme
	assert_match "$1, the checks show what the page says" \
		',ibat,.*SA verification: success.*kernel_paths_given' "$(follow Checking)"
	assert_eq "$1, ibacm is not running" "" "$(pgrep -x ibacm || true)"
}

ibacm_serves() { # WHEN
	wait_until "$1, ibacm answers" prints ibacmp provider
	assert_eq "$1, it alone listens to the kernel" 1 "$(kernel_listeners | wc -l)"
}

use_qos_policy
two_hosts_up
install_units
cp "${IBAT_IBACM-}"/lib/systemd/system/ibacm.{service,socket} $units
printf '[Unit]\nDefaultDependencies=no\n' | tee $units/{sockets,rdma-hw}.target >/dev/null
printf '[Unit]\nWants=basic.target sockets.target rdma-hw.target\n' >$units/multi-user.target
# ibacm now and then crashes as it starts.
mkdir $units/ibacm.service.d
printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nType=simple\nRestart=on-failure\n' \
	>$units/ibacm.service.d/retry.conf

systemd_start multi-user.target
managed systemctl enable --now ibacm.service ibacm.socket
ibacm_serves "at first"

follow 'Switching to ibat'
ibat_serves "after the switch"
reboot_services
ibat_serves "after a reboot"

follow 'Going back to ibacm'
ibacm_serves "after going back"
reboot_services
ibacm_serves "after another reboot"
becomes ib0 up
assert_eq "and ibatd is not trying to take over" 0 "$(ibatctl doctor 2>&1 | grep -c 'ibacm' || true)"
