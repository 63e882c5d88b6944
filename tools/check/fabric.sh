# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck disable=SC2154 # ibat-check sets the options, and what it knows of the path
# What differs from one adapter, driver and subnet manager to the next.

sa_samples=5

device_exists() {
	need_verbs
	echo "${path[device]}, port ${path[port]}"
	[[ -d /sys/class/infiniband/${path[device]}/ports/${path[port]} ]] || fail "the kernel has no such port"
}

answer_names() { # DEVICE: within 30 seconds
	local -A ours
	local end=$((SECONDS + 30))
	until load ours resolve "$peer" 2>/dev/null && [[ ${ours[device]} == "$1" ]]; do
		((SECONDS < end)) || fail "the device is $1, but the answer names ${ours[device]-none}"
		sleep 0.5
	done
	echo "the answer names $1"
}

rename_is_followed() {
	need_verbs
	$rename_device || skip "--rename-device was not given"
	trap 'rdma dev set ibat_check name "${path[device]}" 2>/dev/null' EXIT
	rdma dev set "${path[device]}" name ibat_check || { trap - EXIT && skip "it cannot be renamed"; }
	answer_names ibat_check
	rdma dev set ibat_check name "${path[device]}" && answer_names "${path[device]}"
}

broadcast_mgid() {
	printf 'ff12:401b:%x::ffff:ffff' $((path[pkey] | 0x8000))
}

group_was_read() {
	local -A ours
	need_sa
	[[ -n ${adapter[group_mtu]-} ]] || fail "ibatd has no record of it"
	load ours resolve --from broadcast "$peer" || return
	echo "MTU ${ours[mtu]}, ${ours[rate_gbps]-unknown} Gb/s, SL ${adapter[group_sl]}"
}

group_agrees() {
	local -A ours group
	need_sa
	load ours resolve --from broadcast "$peer" || return
	ask_saquery group MCMR --mgid "$(broadcast_mgid)"
	[[ -n ${group[mtu]-} ]] || skip "saquery was shown no record of $(broadcast_mgid)"
	echo "the group's own packet lifetime is $((group[pkt_life] & 0x3f))"
	same "SL and the MTU and rate codes" "${adapter[group_sl]-} ${ours[record_mtu]} ${ours[record_rate]}" \
		"${group[SL]-} $((group[mtu] & 0x3f)) $((group[rate] & 0x3f))"
}

group_was_read_through_mlx4() {
	local pci=/sys/class/infiniband/${path[device]}/device functions=0
	[[ $(realpath -q "$pci/driver") == */mlx4_core ]] || skip "the adapter is not an mlx4"
	[[ ! -r $pci/sriov_numvfs ]] || read -r functions <"$pci/sriov_numvfs"
	[[ -e $pci/physfn ]] || ((functions)) || skip "SR-IOV is off"
	group_was_read
}

path_has_lifetime() {
	local -A ours
	need_sa
	load ours resolve --from broadcast "$peer" || return
	[[ -z ${ours[loopback]-} ]] || skip "a path from a port to itself needs none"
	echo "${ours[record_packet_life]}; the port's subnet timeout is ${our_port[subnet_timeout]-unknown}"
	((ours[record_packet_life] > 0))
}

need_ports() {
	need_verbs
	need_sa
	[[ -n ${our_port[lid]-} ]] || skip "ibat-inspect cannot read this node's port"
}

path_has_hop_limit() {
	local -A ours
	local source status=0
	need_ports
	if [[ ${our_port[grh_required]} != true && ${peer_port[grh_required]-} != true ]]; then
		[[ -n ${peer_port[lid]-} ]] || skip "ibat-inspect cannot read the peer's port"
		skip "neither port needs a GRH"
	fi
	for source in broadcast sa; do
		load ours resolve --from $source "$peer" || return
		echo "$source: hop limit ${ours[record_hop_limit]}"
		((ours[record_hop_limit] > 0)) || status=1
	done
	return $status
}

lids_fit_lmc() {
	local -A ours
	local source
	need_ports
	((our_port[lmc])) || skip "the LMC is 0"
	[[ -n ${peer_port[lid]-} ]] || skip "ibat-inspect cannot read the peer's port"
	for source in broadcast sa; do
		load ours resolve --from $source "$peer" || return
		same "$source, LMC ${our_port[lmc]}: the base LIDs of ${ours[slid]} and ${ours[dlid]}" \
			"$((ours[slid] & ~0 << our_port[lmc])) $((ours[dlid] & ~0 << peer_port[lmc]))" \
			"${our_port[lid]} ${peer_port[lid]}" || return
	done
}

sa_answers() {
	local start times=()
	need_sa
	while ((${#times[@]} < sa_samples)); do
		start=${EPOCHREALTIME//[!0-9]/}
		resolve --from sa --fresh "$peer" >/dev/null || return
		times+=($(((${EPOCHREALTIME//[!0-9]/} - start) / 1000)))
	done
	echo "milliseconds for each query, with the start of ibatctl and ARP or ND: ${times[*]}"
}

count_probes() {
	ibatctl stats --prometheus | awk '/^ibat_probes_sent_total/ { sum += $NF } END { print sum + 0 }'
}

# A probe is all that Link=kernel can send. No counter of the adapter's tells our queue pair's
# packets from the interface's, so this takes ibatd's word.
queue_pairs_were_silent() { # PROBES-BEFORE
	local now
	[[ ${adapter[link]} == kernel ]] || skip "Link=${adapter[link]} carries the traffic itself"
	[[ ${path[source]} != roce ]] || skip "on RoCE ibatd has no queue pair"
	now=$(count_probes) || return
	echo "by ibatd's count: $((now - $1)) packets during this check, $now since it started"
	((now == $1)) || [[ $(setting ArpProbes "${path[adapter]}") == 0 ]] || skip "ArpProbes is 1"
	((now == $1))
}
