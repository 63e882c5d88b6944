# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $here, $seconds, $lab and $work are bench's
# Warm lookups, among a few peers and a full subnet of them; then cold paths from OpenSM.

full_subnet=48000
first_peer=198.18.0.2

rate() { # IBAT-RATE-ARGUMENT...: in thousands a second
	on h1 ibat-rate --json --seconds "$seconds" "$@" | jq '.per_second / 1000'
}

meet_crowd() {
	on h1 ip address replace 198.18.0.1/15 dev ibe0
	on h1 ibat-arp-crowd "$lab/live/fabric" $first_peer $full_subnet
}

warm() { # CONTENDER, for the call in $call
	case $1 in
	socket) rate --call socket $first_peer ;;
	'one random read'*) rate --call memory --count $full_subnet $first_peer ;;
	ibat | '48 peers') rate --call "$call" --count 48 $first_peer ;;
	'48,000 peers') rate --call "$call" --count $full_subnet $first_peer ;;
	esac
}

speedup() {
	on h1 ibat-rate --json --seconds "$seconds" --call "$call" --count $full_subnet \
		--threads 2 --speedup $first_peer | jq .speedup
}

# The crowd answers no ARP, so what is known of it lasts only for PathCacheTimeout.
start_afresh() {
	ibat-lab restart "$lab" h1
	meet_crowd
}

daemon_bytes() {
	awk '/^VmRSS/ { print $2 * 1024 }' "/proc/$(<"$lab/h1/ibatd.pid")/status"
}

daemon_nanoseconds() {
	awk '{ n += $1 } END { printf "%.0f\n", n }' "/proc/$(<"$lab/h1/ibatd.pid")"/task/*/schedstat
}

idle_share() {
	local before
	before=$(daemon_nanoseconds)
	sleep "$seconds"
	jq -n "($(daemon_nanoseconds) - $before) / $seconds / 1e7"
}

resident() {
	ibat-lab restart "$lab" h1 >&2
	on h1 ibatctl resolve 192.0.2.2 >/dev/null
	jq -n "$(daemon_bytes) / 1048576"
}

per_peer() { # CONTENDER
	local before call calls=()
	[[ $1 != *'by IP'* ]] || calls=(native)
	[[ $1 != *'by MAC'* ]] || calls+=(mac-to-path)
	resident >/dev/null
	before=$(daemon_bytes)
	meet_crowd
	for call in "${calls[@]}"; do
		seconds=0.01 rate --call "$call" --count $full_subnet $first_peer >/dev/null
	done
	jq -n "($(daemon_bytes) - $before) / $full_subnet"
}

cold() { # CONTENDER
	case $1 in
	'ibat, all at once') rate --call bulk --gid "${gids[@]}" ;;
	'ibat, one at a time') rate --call cold --gid "${gids[@]}" ;;
	*) ibat-lab umad "$lab" h1 ibat-sa-serial "$seconds" "${gids[@]}" | jq '. / 1000' ;;
	esac
}

logged_queries() {
	grep -c 'osm_pr_rcv_process: Requester port GUID' "$lab/opensm.log" || true
}

# OpenSM's default: writing each request to the log would be all that we measured.
stop_logging_queries() {
	ibat-lab sm "$lab" 'loglevel 0x03' >/dev/null
}

queries_per_peer() {
	local before
	ibat-lab restart "$lab" h1 >&2
	before=$(logged_queries)
	on h1 ibatctl resolve --from sa --gid "${gids[@]}" >/dev/null
	jq -n "($(logged_queries) - $before) / ${#gids[@]}"
}

with_each_build lab_up --no-sm
compare_builds "ibatd, idle" "% of a core" idle_share 'ibat<=0.5'
compare_builds "ibatd with one adapter" MiB resident 'ibat<=32'
compare_builds "ibatd, more per peer" bytes per_peer 'looked up by IP<=512' 'only heard'
compare "ibatd, more per peer with two answers" bytes per_peer 'by IP and by MAC<=512'
for call in legacy mac-to-path; do
	name=MAC_TO_PATH
	[[ $call != legacy ]] || name=IbatResolve
	with_each_build start_afresh
	compare_builds "Warm $name" thousand/s warm ibat 'socket>=200'
	with_each_build start_afresh
	compare_builds "Warm $name, a full subnet" thousand/s warm '48,000 peers' \
		'48 peers>=0.333' 'one random read in 3 MB'
	start_afresh
	compare "Warm $name, in parallel" 'times one thread' speedup 'two threads>=1.8'
done

mapfile -t gids < <(seq 33 16 $((648 * 16 + 1)) | xargs printf 'fe80::2:0:0:%x\n')
"$here/fat-tree" >"$work/fat-tree.topo"
with_each_build lab_up --topology "$work/fat-tree.topo" --hosts h1
compare "Cold SA paths to 647 hosts" "queries per peer" queries_per_peer 'ibat<=1'
with_each_build stop_logging_queries
compare_builds "Cold SA paths to 647 hosts" thousand/s cold 'ibat, all at once' \
	'libibumad, one at a time>=3' 'ibat, one at a time'
