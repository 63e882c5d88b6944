#!/bin/bash
# SPDX-License-Identifier: MIT
# However an adapter's export was saved, it imports to the same thing and exports without loss.

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

sample=$source_dir/test/data/adapter.reg
as_regedit <"$sample" >"$scratch/regedit.reg"
service_file >"$config"
daemon_start

# round_trip EXPECTED [IMPORT-OPTION...] <FILE: the export is of the class key's contents alone.
round_trip() {
	printf '%s\n' REGEDIT4 '[-HKLM\SYSTEM\CurrentControlSet\Control]' | ibatctl reg import - || return
	ibatctl reg import - "${@:2}" || return
	ibatctl reg export - | iconv -f UTF-16 -t UTF-8 | sed '/Services/,/^\r$/d' |
		diff - <(iconv -f UTF-16 -t UTF-8 "$1")
}

same() { # WHAT [IMPORT-OPTION...] <FILE
	assert_ok "$1" round_trip "$scratch/regedit.reg" "${@:2}"
}

as_version_4() {
	sed '1s/.*/REGEDIT4/; /^  70,00,36/d; s/hex(7):.*/hex(7):54,63,70,69,70,00,54,63,70,69,70,36,00,00/' "$sample"
}

same "UTF-16" <"$scratch/regedit.reg"
same "UTF-8" <"$sample"
same "UTF-8 with a mark" < <(printf '\xef\xbb\xbf' | cat - "$sample")
same "carriage returns" < <(tr '\n' '\r' <"$sample")
same "spacing" < <(sed 's/^/\t/; s/"=/" = /; s/,/, /g; s/$/  /' "$sample")
same "case and aliases" < <(sed 's/HKEY_LOCAL_MACHINE.SYSTEM.CurrentControlSet/hklm\\system\\ControlSet001/
	s/4D36E972/4d36e972/; s/dword:.*/\U&/; s/hex.*/\U&/' "$sample")
same "REGEDIT4" < <(as_version_4)
as_version_4 | iconv -f UTF-8 -t CP1252 >"$scratch/ansi.reg"
assert_fails "an unnamed code page is not guessed" 'ansi.reg:11: .*which code page.*--encoding' \
	ibatctl reg import "$scratch/ansi.reg"
same "REGEDIT4 in a named code page" --encoding CP1252 <"$scratch/ansi.reg"
assert_eq "the settings are in effect" "SA 12" \
	"$(ibatctl reg get PathRecordSource --adapter 12) $(ibatctl reg get SaRetries --adapter 12)"

ibatctl reg export "$scratch/one.reg" --adapter 12
assert_ok "an export has regedit's very bytes" cmp "$scratch/one.reg" <(sed '/0003]/,/^$/d' "$sample" | as_regedit)

wines=$source_dir/test/data/regedit-export.reg
assert_ok "a file that Wine's regedit wrote comes back whole" round_trip "$wines" < <(cat "$wines")
assert_eq "and its key is an adapter's" 4092 "$(ibatctl reg get PayloadMtu --adapter 7)"
daemon_stop
