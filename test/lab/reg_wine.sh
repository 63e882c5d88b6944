#!/bin/bash
# SPDX-License-Identifier: MIT
# Wine's regedit imports what we export, and we import what it exports, with nothing changed.

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

require wine wineserver x86_64-w64-mingw32-gcc
export WINEPREFIX=$scratch/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' DISPLAY=
at_exit wineserver --kill
cd "$scratch"

service_file >"$config"
daemon_start
ibatctl reg import "$source_dir/test/data/adapter.reg"
ibatctl reg export ours.reg --adapter 12
wine regedit /S ours.reg
wine regedit /E wines.reg \
	'HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Control\Class\{4D36E972-E325-11CE-BFC1-08002BE10318}\0012'
assert_ok "Wine gives back the same bytes" cmp ours.reg wines.reg

ibatctl reg import "$source_dir/test/data/regedit-export.reg"
ibatctl reg export again.reg --adapter 7
assert_ok "and we give back the bytes of its export" cmp again.reg "$source_dir/test/data/regedit-export.reg"
assert_ok "which it accepts" wine regedit /S again.reg

# Wine's own keys are a far larger sample, of every type of value.
wine regedit /E system.reg 'HKEY_LOCAL_MACHINE\Software\Microsoft'
ibatctl reg import system.reg
ibatctl reg export all.reg
software() { # FILE
	iconv -f UTF-16 -t UTF-8 "$1" | sed -n '/^\[HKEY_LOCAL_MACHINE\\Software/,$p'
}
assert_ge "the sample is large" 1000 "$(software system.reg | wc -l)"
assert_ok "we give back the same text" diff <(software system.reg) <(software all.reg)
daemon_stop

x86_64-w64-mingw32-gcc -o calls.exe "$source_dir/test/programs/registry_calls.c"
assert_ok "Wine's Reg* calls do what is expected of ours" wine calls.exe
