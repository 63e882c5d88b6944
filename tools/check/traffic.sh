# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck disable=SC2154 # ibat-check sets the options, and what it knows of the path
# Traffic along the path, and how fast it and the lookups are.

full_size_ping() {
	local headers=28
	[[ $peer != *:* ]] || headers=48
	ping -q -c 10 -i 0.2 -w 30 -M "do" -s $((adapter[mtu] - headers)) "$peer" | tail -n 2
}

# with_server TCP-PORT SERVER... -- CLIENT...: the server ends by itself, even if no client comes.
with_server() {
	local port=$1 server=() end=$((SECONDS + 60))
	while shift && [[ $1 != -- ]]; do
		server+=("$1")
	done
	there sh -c "command -v ${server[0]}" >/dev/null || skip "the peer lacks ${server[0]}"
	there timeout $((seconds + 120)) "${server[@]}" >/dev/null 2>&1 &
	until [[ -n $(there ss -Hltn "sport = :$port") ]]; do
		if ! kill -0 $! 2>/dev/null || ((SECONDS > end)); then
			echo "this did not start to listen on the peer: ${server[*]}"
			return 1
		fi
		sleep 0.2
	done
	"${@:2}" && wait $!
}

verbs_message() {
	need_verbs
	with_server 18519 ibat-message pong -- ibat-message ping "$peer"
}

datapath() { # IBAT-BW-OPTION...
	local -A back
	need_verbs
	load back there ibatctl resolve --json "${path[local_ip]}" || return
	with_server 18516 ibat-bw -d "${back[device]}" -i "${back[port]}" -x "${back[gid_index]}" --listen -- \
		ibat-bw -d "${path[device]}" -i "${path[port]}" -x "${path[gid_index]}" \
		--seconds "$seconds" "$@" "$peer" | tail -n 1
}

tcp() {
	type -P iperf3 >/dev/null || skip "iperf3 is not installed"
	with_server 5201 iperf3 --server --one-off -- iperf3 --client "$peer" --time "$seconds" \
		--connect-timeout 10000 | sed -n 's/.*Bytes *\(.*sec\) *receiver$/\1/p'
}

lookups() { # CALL
	ibat-rate --call "$1" --seconds "$seconds" "$peer" | tail -n 1
}
