#!/bin/bash
# SPDX-License-Identifier: MIT
# An adapter that cannot start, because the runtime directory is full, starts once there is room.

if [[ ${1-} != private ]] && unshare --map-root-user --mount --net true; then
	exec unshare --map-root-user --mount --net bash "$0" private
fi

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

[[ ${1-} == private ]] || skip "no mount and network namespaces"
[[ -r /dev/net/tun && -w /dev/net/tun ]] || skip "no access to /dev/net/tun"

# A socket takes no space, only an inode.
mkdir "$IBAT_RUNTIME_DIR"
mount -t tmpfs -o size=4m,nr_inodes=64,mode=755 small "$IBAT_RUNTIME_DIR"
at_exit umount -l "$IBAT_RUNTIME_DIR"
service_file >"$config"
daemon_start
assert_fails "the disk fills" 'No space' touch "$IBAT_RUNTIME_DIR/filler"{1..64}

ibatctl reg set Link soft --adapter 0
ibatctl reg set SoftLid 1 --adapter 0
ibatctl reg set Enabled 1 --adapter 0
wait_until "the doctor tells of the shortage" prints system limits_found
assert_match "the adapter gives the cause" 'No space left on device' "$(json '.[0].reason' ibatctl ports --json)"

rm "$IBAT_RUNTIME_DIR"/filler*
wait_until "the adapter starts by itself" prints up json '.[0].state' ibatctl ports --json
daemon_stop
