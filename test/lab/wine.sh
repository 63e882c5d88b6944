#!/bin/bash
# SPDX-License-Identifier: MIT
# Windows binaries get from the Wine driver what native programs get from the library.
# shellcheck source=test/support/legacy.sh
source "$(dirname "$0")/../support/legacy.sh"
# shellcheck source=test/support/page.sh
source "$source_dir/test/support/page.sh"
# shellcheck source=test/support/wine_registry.sh
source "$(dirname "$0")/../support/wine_registry.sh"

require wine wineserver cmake pkg-config x86_64-w64-mingw32-{gcc,g++}
require_lab

# The manual's commands build the files and set Wine up. They run on h1.
wine() { on h1 wine "$@"; }
wineserver() { on h1 wineserver "$@"; }

before_command() {
	case $1 in
	'sudo apt-get install'*) ;; # which require has stood for
	'ibat-wine-relay &')
		wineserver --wait
		wineserver --persistent
		wine wineboot >/dev/null 2>&1
		start_on h1 ibat-wine-relay
		relay=$!
		wait_until "the relay listens" listening h1 7079
		;;
	*'fails with error 50'*) assert_fails "$1" 'SendARP failed with error 50' eval "$1" ;;
	*) return 0 ;;
	esac
	page_skips=yes
}

enter_source_copy
CFLAGS=-Werror run_page porting.md 'Building with MinGW'
prefix=$PWD/build-win64/usr
build_windows_programs x86_64 "$prefix"
x86_64-w64-mingw32-gcc -o "$scratch/device_ask.exe" "$source_dir/test/programs/device_ask.c"
x86_64-w64-mingw32-gcc -o "$scratch/neighbour_table.exe" "$legacy/neighbour_table.c" -lws2_32 -liphlpapi
imports=$(x86_64-w64-mingw32-objdump -p "$scratch"/{device,neighbour}*.exe)
assert_silent "those that use only the device import nothing of ours" sed -n '/DLL Name: ibat/Ip' <<<"$imports"

# Wine runs in h1, and so ends with the lab.
device_lab_up
export WINEPREFIX=$scratch/wine WINEDEBUG=-all WINEPATH=$prefix/bin DISPLAY=
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
mkdir "$WINEPREFIX"
at_exit on h1 wineserver --kill
on h1 wineserver --persistent
on h1 wine wineboot --init >/dev/null 2>&1

assert_ok "Wine's calls do what is expected of the stand-ins" on h1 wine "$scratch/stand_ins.exe"
for program in dialect dialect_cpp; do
	printed=$(on h1 wine "$scratch/$program.exe")
	expect_lines "and its library what is expected of ours, in $program" "$printed" "$dialect_prints"
done
for program in names own_api; do
	assert_ok "$program runs" on h1 wine "$scratch/$program.exe"
done

wine_reg add "$service_key" /v SaTimeout /d 4444
run_page porting.md 'Running under Wine'
assert_match "the sample gets its path" 'dlid: 12' "$(<"$page_output")"
relay_stop

asker=(wine "$scratch/device_ask.exe")
af_inet6=1700
assert_silent "nothing listens unless asked to" on h1 ss -Hltn
expect "so there is no provider" "error 2" $PORTS $v5 32

relay_start ibat-wine-relay
assert_eq "on loopback only" 127.0.0.1:7079 "$(on h1 ss -Hltn | awk '{ print $4 }')"
assert_fails "a second one says why it cannot" 'cannot listen on 127.0.0.1:7079' on h1 ibat-wine-relay
on h1 bash -c 'echo "GET / HTTP/1.0 and more" >/dev/tcp/127.0.0.1/7079'

check_device
expect "it forgets no peer" "error 5" $REMOVE_REMOTE_MAC "$(by_mac "$mac2" $guid1 $v6)" 4
for source in Broadcast SA; do
	set_on h1 PathRecordSource $source
	check_legacy .exe wine
done
check_overlapped .exe wine

cp "$prefix/wine/iphlpapi.dll" "$scratch"
with_ours=(env "WINEDLLOVERRIDES=$WINEDLLOVERRIDES;iphlpapi=n,b" wine)
check_send_arp .exe "${with_ours[@]}"
expect_lines "the neighbour calls of Server 2008, among others that Wine has itself" \
	"$(on h1 "${with_ours[@]}" "$scratch/neighbour_table.exe" 192.0.2.{1,2,99})" \
	"$mac2" "$mac2" "error 1168" "error 67"
assert_ok "Winsock works on top of our iphlpapi.dll" on h1 "${with_ours[@]}" "$scratch/stand_ins.exe"
rm "$scratch/iphlpapi.dll"

check_wine_settings
check_wine_privilege

# This lookup waits for an SA that is frozen until the other has been answered.
set_on h1 PathRecordSource SA
set_on h1 PathCacheTimeout 0
set_on h1 SaRetries 60
suspend_process "$(<"$lab/opensm.pid")"
ask $MAC_TO_PATH "$(by_mac "$mac2")" 64 >"$scratch/slow" &
slow=$!
relaying() { [[ -n $(on h1 ss -Htn state established 'sport = :7079') ]]; }
wait_until "a slow lookup is under way" relaying
expect "another is answered meanwhile" $gid2 $MAC_TO_GID "$(by_mac "$mac2")" 16
assert_eq "while the first still waits" "" "$(<"$scratch/slow")"
kill -CONT "$(<"$lab/opensm.pid")"
wait $slow
assert_eq "and then gets its path" "$(resolved h1 192.0.2.2 .record)" "$(<"$scratch/slow")"

relay_stop
on h1 wine reg add 'HKLM\System\CurrentControlSet\Services\ibat\Parameters' \
	/v RelayPort /t REG_DWORD /d 7080 >/dev/null
start_on h1 ibat-wine-relay --port 7080
wait_until "RelayPort is obeyed" prints $gid2 ask $MAC_TO_GID "$(by_mac "$mac2")" 16
ibat-lab stop "$lab" h1
expect "the relay says when there is no provider" "error 2" $PORTS $v5 32
