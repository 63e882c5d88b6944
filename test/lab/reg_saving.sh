#!/bin/bash
# SPDX-License-Identifier: MIT
# Saving the settings loses nothing: not to hand edits, a crash or a full disk.

if [[ ${1-} != private ]] && unshare --map-root-user --mount true; then
	exec unshare --map-root-user --mount bash "$0" private
fi

# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

[[ ${1-} == private ]] || skip "no mount namespaces"
mount -t tmpfs -o size=4m small "$scratch/etc"
at_exit umount -l "$scratch/etc"

real=$scratch/etc/real.reg
service_file '; café' '"SaTimeout" = "500" ; tuned' | as_regedit >"$real"
chmod 640 "$real"
ln -s real.reg "$config"
daemon_start
ibatctl reg set SaTimeout 600
assert_ok "comments and the encoding survive" \
	cmp "$real" <(service_file '; café' '"SaTimeout"="600" ; tuned' | as_regedit)
assert_eq "so do the link and the mode" "real.reg 640" "$(readlink "$config") $(stat -c %a "$real")"

service_file '"SaRetries"="3"' >"$real"
assert_match "a hand edit is mentioned" 'had been edited' "$(ibatctl reg set SaTimeout 700 2>&1)"
assert_eq "and kept" "$(service_file '"SaRetries"="3"' '"SaTimeout"="700"')" "$(<"$real")"
assert_eq "and in effect" 3 "$(ibatctl reg get SaRetries)"

echo 'half a thought' >>"$real"
assert_fails "a broken hand edit stops a change" 'correct the file.*ibat.reg:7:' ibatctl reg set SaTimeout 800
assert_eq "and is left alone" 'half a thought' "$(tail -n 1 "$real")"

rm "$real"
ibatctl reg set SaTimeout 800
assert_eq "a deleted file is written afresh" "$(service_file '"SaRetries"="3"' '"SaTimeout"="800"')" "$(<"$real")"

before=$(<"$real")
assert_fails "the disk fills" 'No space' cp /dev/zero "$scratch/etc/filler"
assert_fails "set says so" 'No space left on device; nothing was changed' ibatctl reg set SaTimeout 900
assert_fails "so does an export" 'No space left on device; nothing was changed' ibatctl reg export "$real"
rm "$scratch/etc/filler"
assert_eq "the file is whole" "$before" "$(<"$real")"
assert_eq "the value is unchanged" 800 "$(ibatctl reg get SaTimeout)"
assert_eq "nothing is left lying" $'ibat.reg\nreal.reg' "$(ls -A "$scratch/etc")"
daemon_stop

# Sets ever larger values, and records each that was acknowledged.
keep_setting() { # FROM
	local value=$1
	while ibatctl reg set SaTimeout "$value" 2>/dev/null; do
		echo "$((value++))" >>"$scratch/acknowledged"
	done
}

# Spins until a save is under way, or long enough to have missed one.
catch_a_save() {
	local tries temporary
	for ((tries = 0; tries < 20000; tries++)); do
		temporary=("$real".*)
		[[ ! -e ${temporary[0]} ]] || break
	done
}

# A long file widens the moment between the first byte written and the rename.
seq -f '; %070.0f' 15000 >>"$real"
for round in {1..8}; do
	rm -f "$real".* "$scratch/acknowledged"
	daemon_start
	keep_setting "${round}00000" &
	setter=$!
	wait_until "a change is acknowledged" test -s "$scratch/acknowledged"
	catch_a_save
	kill -KILL "$daemon_pid"
	wait "$daemon_pid" "$setter" 2>/dev/null || true
	last=$(tail -n 1 "$scratch/acknowledged")
	assert_ok "after a kill the file is valid" ibatd --check --config "$config"
	assert_eq "and whole" 15000 "$(grep -c '^; ' "$real")"
	assert_match "and holds the last change or the next" "\"($last|$((last + 1)))\"" "$(grep SaTimeout "$real")"
done

rm -f "$real".*
daemon_start
clients=()
for value in {1001..1030}; do
	ibatctl reg set SaRetries "$value" &
	clients+=($!)
done
catch_a_save
kill -KILL "${clients[@]}" 2>/dev/null || true
wait "${clients[@]}" 2>/dev/null || true
assert_ok "clients may go while their changes wait" ibatctl reg set SaRetries 5

for value in {1001..1030}; do
	ibatctl reg set SaRetries "$value" 2>/dev/null &
done
catch_a_save
daemon_stop
assert_eq "stopping finishes the save under way" $'ibat.reg\nreal.reg' "$(ls -A "$scratch/etc")"
