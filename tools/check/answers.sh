# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck disable=SC2154 # ibat-check sets the options, and what it knows of the path
# ibatd's answers against the kernel's, saquery's and the peer's.

addresses_max=16
# What rdma_cm tells the SA of a connection to port 0 in its TCP port space.
cm_service_id=0x01060000

# Those of the peer's addresses that this node lacks. A link-local one names no interface, so it
# counts only on the port and partition that the path leads to.
other_addresses() {
	{ ibatctl ports --json && there ibatctl ports --json; } | jq -rs --arg peer "$peer" \
		--arg gid "${path[dgid]}" --argjson pkey "${path[pkey]}" --arg interface "${adapter[interface]}" '
		def ips: .addresses[]? | sub("/.*"; "");
		[.[0][] | ips] as $own | [.[1][] | select(.state == "up") |
			(.gid == $gid and .pkey % 32768 == $pkey % 32768) as $reached | ips |
			select([.] - $own != []) |
			if startswith("fe80:") then select($reached) + "%" + $interface else . end] |
		unique - [$peer] | .[]'
}

# Sets interface and link. Nothing is sent to an address that ibatd's interfaces do not lead to.
find_interface() { # IP
	local route
	if [[ $1 == *%* ]]; then
		interface=${1#*%}
	else
		route=$(ip -o route get "$1" 2>&1) || skip "this node has no route to it"
		[[ $route != *' via '* ]] || skip "it is behind a gateway"
		[[ $route =~ \ dev\ ([^ ]+) ]] && interface=${BASH_REMATCH[1]}
	fi
	link=${links[$interface]-}
	[[ -n $link ]] || skip "its route is through $interface, which ibatd does not serve"
}

neighbour_agrees() { # IP
	local -A ours
	local interface link entry
	find_interface "$1"
	ping -q -c 1 -w 10 "$1" >/dev/null
	entry=$(ip -o neighbour show to "${1%\%*}" dev "$interface") || return
	[[ $entry =~ lladdr\ ([0-9a-f:]+) ]] || skip "the kernel finds no neighbour at it"
	entry=${BASH_REMATCH[1]}
	load ours resolve "$1" || return
	if [[ $link == kernel && ${ours[source]} != roce ]]; then
		entry=${entry//:/}
		same GID "${ours[record_dgid]}" "${entry:8}"
	else
		same MAC "${ours[mac]}" "$entry"
	fi
}

# compare_with_cm IP 'FIELD...' RESOLVE-OPTION...: with the caller's array cm.
compare_with_cm() {
	local -A ours
	local field mine theirs guid agreed='' status=0
	load ours resolve "${@:3}" "$1" || return
	read -r guid <"/sys/class/infiniband/${ours[device]}/node_guid" || return
	ours+=([record_node_guid]=${guid//:/} [record_port]=${ours[port]})
	cm+=([record_node_guid]=${cm[node_guid]} [record_port]=${cm[port]})
	for field in node_guid port $2; do
		mine=${ours[record_$field]} theirs=${cm[record_$field]}
		if [[ $mine == "$theirs" ]]; then
			agreed+=", $field $mine"
		elif ! differs_by_design "$field" "$mine" "$theirs"; then
			echo "${ours[source]}: $field is $mine, but rdma_cm's is $theirs"
			status=1
		fi
	done
	echo "${ours[source]}:${agreed#,}"
	return $status
}

differs_by_design() { # FIELD OURS THEIRS: says why, of the caller's array ours
	local -A port
	local reason
	case $1 in
	hop_limit) (($2 == 1 && $3 == 0)) && reason="ibat asks for a GRH" ;;
	sl) [[ $(setting ServiceLevel "${ours[adapter]}") == "$2" ]] && reason="ServiceLevel is set" ;;
	traffic_class) [[ $(setting TrafficClass "${ours[adapter]}") == "$2" ]] && reason="TrafficClass is set" ;;
	?lid)
		[[ ${ours[source]} == broadcast ]] && load port ibat-inspect port "${ours[device]}" "${ours[port]}" &&
			((($2 ^ $3) >> port[lmc] == 0)) && reason="they are LIDs of one port"
		;;
	*) false ;;
	esac && echo "${ours[source]}: $1 is $2 and rdma_cm's is $3: $reason"
}

rdma_cm_agrees() { # IP
	local -A cm ours
	local interface link status=0 as_cm=(--service-id "$cm_service_id")
	find_interface "$1"
	[[ $link == kernel ]] || skip "rdma_cm cannot use an interface of Link=$link"
	load cm ibat-inspect route "$1" || skip "rdma_cm has no answer to compare with"
	load ours resolve "$1" || return
	if [[ ${ours[source]} == roce ]]; then
		compare_with_cm "$1" 'sgid dgid partition sl traffic_class mtu'
		return
	fi
	[[ $(ibatctl reg get ServeKernel) != 1 ]] || skip "with ServeKernel, its path is ibatd's own"
	[[ $1 == *:* ]] || as_cm+=(--qos-class 0)
	compare_with_cm "$1" 'sgid dgid slid dlid partition sl traffic_class flow_label hop_limit
		reversible mtu rate packet_life' --from sa --fresh "${as_cm[@]}" || status=1
	compare_with_cm "$1" 'sgid dgid slid dlid partition' --from broadcast || status=1
	return $status
}

check_addresses() {
	local others address addresses=("$peer")
	others=$(other_addresses) || step "the peer's other addresses" fail "they cannot be listed"
	[[ -z $others ]] || mapfile -t -O 1 addresses <<<"$others"
	for address in "${addresses[@]:0:addresses_max}"; do
		step "$address is where the kernel's neighbour entry says" neighbour_agrees "$address"
		step "$address has rdma_cm's path" rdma_cm_agrees "$address"
	done
	((${#addresses[@]} <= addresses_max)) ||
		step "the peer's other addresses" skip "it has more than $addresses_max"
}

paths_mirror() { # RESOLVE-OPTION...
	local -A out back
	load out resolve "$@" "$peer" &&
		load back there ibatctl resolve --json --timeout 30000 "$@" "${path[local_ip]}" || return
	echo "SL ${out[sl]}, MTU ${out[mtu]}, ${out[rate_gbps]-unknown} Gb/s"
	local bases=$((~0 << ${our_port[lmc]-0}))
	same "GIDs and base LIDs" "${out[sgid]} $((out[slid] & bases)) to ${out[dgid]} $((out[dlid] & bases))" \
		"${back[dgid]} $((back[dlid] & bases)) to ${back[sgid]} $((back[slid] & bases))"
}

# ask_saquery ARRAY ARGUMENT...: the numbers of the first record, by saquery's names.
# shellcheck disable=SC2004,SC2034 # the caller's array, which is associative
ask_saquery() {
	local -n numbers=$1
	local text line
	type -P saquery >/dev/null || skip "saquery is not installed"
	text=$(saquery -C "${path[device]}" -P "${path[port]}" -t 10000 "${@:2}" 2>&1) ||
		skip "saquery cannot ask: ${text##*$'\n'}"
	while read -r line; do
		[[ ! $line =~ ^([A-Za-z_]+)\.+(0[xX][0-9A-Fa-f]+|[0-9]+)$ ]] ||
			: "${numbers[${BASH_REMATCH[1]}]:=$((BASH_REMATCH[2]))}"
	done <<<"$text"
}

saquery_agrees() {
	local -A ours sa
	load ours resolve --from sa --fresh "$peer" || return
	ask_saquery sa PR --sgid "${ours[sgid]}" --dgid "${ours[dgid]}" --pkey "${ours[pkey]}"
	same "DLID, SLID, SL and the MTU and rate codes" \
		"${ours[dlid]} ${ours[slid]} ${ours[sl]} ${ours[record_mtu]} ${ours[record_rate]}" \
		"${sa[dlid]-} ${sa[slid]-} ${adapter[service_level]-${sa[sl]-}} $((sa[mtu] & 0x3f)) $((sa[rate] & 0x3f))"
}
