#!/bin/bash
# SPDX-License-Identifier: MIT
# "ibatctl reg --file" edits with no daemon, and every change says whether it was one.
# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

image=$scratch/image/ibat.reg

edit() { # ACTION...
	ibatctl reg --file "$image" "$@"
}

# changes_once WHAT FILE COMMAND...
changes_once() {
	local inode
	assert_eq "$1 is a change" true "$(json .changed "${@:3}" --json)"
	inode=$(stat -c %i "$2")
	assert_eq "but not a second time" false "$(json .changed "${@:3}" --json)"
	assert_eq "when the file is left alone" "$inode" "$(stat -c %i "$2")"
}

assert_fails "a missing file is not read as the defaults" 'No such file' edit get SaTimeout
assert_fails "a bad value is refused" 'must be Broadcast' edit set PathRecordSource SM
assert_ok "and makes no file" test ! -e "$image"
changes_once "set" "$image" edit set PathRecordSource SA
assert_eq "the value is in the file" SA "$(edit get PathRecordSource)"
assert_fails "the file must name an interface" 'set Interface NAME' edit set SaRetries 3 --adapter ib0
assert_json "no interface is made" '[null,[]]' '[.interfaces, .notes]' \
	"$(edit set Interface ib0 --adapter 0 --json)"
changes_once "an adapter's import" "$image" edit import "$source_dir/test/data/old-server.reg" --adapter ib0
changes_once "delete" "$image" edit delete PathRecordSource
assert_ok "the result passes" ibatd --check --strict --config "$image"
echo nonsense >>"$image"
assert_fails "a broken file is named" 'ibat.reg:[0-9]+: ' edit set SaRetries 3

service_file '"PathRecordSource" = dword:00000001' >"$config"
daemon_start
assert_eq "another spelling is no change" false "$(json .changed ibatctl reg set pathrecordsource sa --json)"
assert_eq "get does not say" null "$(json .changed ibatctl reg get PathRecordSource --json)"
changes_once "set, on a daemon," "$config" ibatctl reg set SaRetries 3
printf '%s\n' REGEDIT4 '[-HKLM\SOFTWARE\a]' '[HKLM\SOFTWARE\a]' '"b"="c"' >"$scratch/anew.reg"
changes_once "an import that makes a key anew" "$config" ibatctl reg import "$scratch/anew.reg"
ibatctl reg --file "$config" set SaRetries 4
assert_eq "--file leaves the daemon alone" 3 "$(ibatctl reg get SaRetries)"
changes_once "putting the file's value into effect" "$config" ibatctl reg set SaRetries 4

(umask 027 && ibatctl reg export "$scratch/backup.reg")
assert_eq "a new export follows the umask" 640 "$(stat -c %a "$scratch/backup.reg")"
assert_ok "an export goes down a pipe" cmp "$scratch/backup.reg" <(ibatctl reg export /dev/stdout)
assert_fails "and makes no directory" 'No such file' ibatctl reg export "$scratch/absent/backup.reg"
daemon_stop
