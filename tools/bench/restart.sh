# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $lab and $work are bench's
# The pings that a restart loses, at one every 10 ms, while a client looks the peer up.

restarts=20

hand_over() {
	IBAT_RUNTIME_DIR=$lab/h1/run ibatctl restart
}

stop_and_start() {
	ibat-lab restart "$lab" h1
}

declare -A restart_by=(['ibatctl restart']=hand_over ['stop and start']=stop_and_start)

# The longest time for which pings to h1 were lost, in any of the restarts.
longest_loss() { # CONTENDER
	local pinger i
	wait_until on h2 ping -c 1 -W 1 192.0.2.1
	ibat-lab exec "$lab" h2 ping -nD -i 0.01 192.0.2.1 >"$work/pings" &
	pinger=$!
	for ((i = 0; i < restarts; i++)); do
		sleep 0.3
		on h1 ibatctl resolve 192.0.2.2 >/dev/null
		"${restart_by[$1]}" >/dev/null
	done
	wait_until on h2 ping -c 1 -W 1 192.0.2.1
	sleep 0.3
	kill $pinger
	wait $pinger || true
	sed -n 's/^\[\([0-9.]*\)\] .* icmp_seq=\([0-9]*\) ttl.*/\2 \1/p' "$work/pings" | awk '
		NR > 1 && $1 > last + 1 {
			lost = ($2 - at) * 1000 * ($1 - last - 1) / ($1 - last)
			if (lost > longest) longest = lost
		}
		{ last = $1; at = $2 }
		END { print longest + 0 }'
}

lab_up --set PathRecordSource=SA
compare "Pings lost, in the worst of $restarts restarts" ms longest_loss 'ibatctl restart<=200' 'stop and start'
