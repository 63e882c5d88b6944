#!/bin/bash
# SPDX-License-Identifier: MIT
# Another user may read the settings, but not change them, nor have a peer forgotten.

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

as_nobody true || skip "only root can become another user"
chmod 755 "$scratch"
cp "$build_dir"/{bin/ibatctl,test/bin/device_ask,lib/libibat-win32.so.1} "$scratch"
cd "$scratch"
service_file '"SaTimeout"="500"' >"$config"
service_file '"SaTimeout"="600"' >small.reg
seq -f '; %.0f' 100000 | cat small.reg - >large.reg
chmod a+r small.reg large.reg
daemon_start

assert_eq "get" 500 "$(as_nobody ./ibatctl reg get SaTimeout)"
assert_ok "export" cmp <(as_nobody ./ibatctl reg export -) <(ibatctl reg export -)
assert_fails "set" 'only root' as_nobody ./ibatctl reg set SaTimeout 600
assert_fails "delete" 'only root' as_nobody ./ibatctl reg delete SaTimeout
assert_fails "import" 'only root' as_nobody ./ibatctl reg import small.reg
assert_fails "a large import" 'only root' as_nobody ./ibatctl reg import large.reg
assert_eq "the file is unchanged" "$(service_file '"SaTimeout"="500"')" "$(<"$config")"

remove_remote_mac=(env LD_LIBRARY_PATH=. ./device_ask 0x222020 060000000000000000020000000000110200000000010000 4)
assert_eq "REMOVE_REMOTE_MAC" "error 5" "$(as_nobody "${remove_remote_mac[@]}")"
assert_eq "which for root gets as far as the unknown port" "error 87" "$("${remove_remote_mac[@]}")"
daemon_stop
