#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatd is killed amid lookups and changes of settings. IBAT_KILLS says how often.

# shellcheck source=test/support/faults.sh
source "$(dirname "$0")/../support/faults.sh"

change_forever() {
	local value
	for ((value = 1000; ; value++)); do
		if IBAT_RUNTIME_DIR=$lab/h1/run timeout 60 ibatctl reg set SaTimeout $value; then
			echo $value >>"$scratch/acknowledged"
		else
			echo $? >>"$scratch/failures"
			sleep 0.05
		fi
	done &>/dev/null
}

more_acknowledged_than() { # COUNT
	(($(wc -l <"$scratch/acknowledged") > $1))
}

lab_up --no-sm
pause=0.02
gid=$(resolved h1 192.0.2.2 .dgid)
gid_of() { echo "$gid"; }
client_start h1 h2 1 12
touch "$scratch/acknowledged" "$scratch/failures"
change_forever &
changer=$!

for ((kill = 1; kill <= ${IBAT_KILLS:-10}; kill++)); do
	wait_until "a change is saved" more_acknowledged_than "$(wc -l <"$scratch/acknowledged")" 2>/dev/null
	sleep "0.0$((RANDOM % 10))"
	kill -KILL "$(daemon_pid h1)"
	last=$(tail -n 1 "$scratch/acknowledged")
	assert_ok "after kill $kill the file loads" ibatd --check --config "$lab/h1/ibat.reg"
	assert_ge "and has what was acknowledged" "$last" \
		"$(sed -n 's/^"SaTimeout"="\(.*\)"/\1/p' "$lab/h1/ibat.reg")"
	ibat-lab restart "$lab" h1
done
kill $changer
client_stop h1 h2
assert_eq "reg set never crashed or hung" '' "$(awk '$1 > 2' "$scratch/failures")"
