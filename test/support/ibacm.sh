# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# In the guest: Linux's ib0 with 198.51.100.1, its peer at 198.51.100.2, and the real ibacm.

# shellcheck source=test/support/kernel.sh
source "$(dirname "${BASH_SOURCE[0]}")/kernel.sh"

sm_options=(-D 0x0b)

# Before two_hosts_up: ToS 32 gets SL 3, and TCP port 7471 gets SL 5.
use_qos_policy() {
	cat >/run/qos-policy.conf <<-END
		qos-levels
		$(printf 'qos-level\nname: %s\nsl: %d\nend-qos-level\n' DEFAULT 0 by_tos 3 by_port 5)
		end-qos-levels
		qos-match-rules
		$(printf 'qos-match-rule\n%s\nqos-level-name: %s\nend-qos-match-rule\n' \
			'qos-class: 32' by_tos 'service-id: 0x1061d2f' by_port)
		end-qos-match-rules
	END
	sm_options+=(-Q -Y /run/qos-policy.conf)
}

path_queries() { # from our port, the kernel's included
	grep -c 'osm_pr_rcv_process: Requester port GUID 0x200000000000011' $opensm_log || true
}

sm_returns_with_peer_at() { # LID
	sm_stop KILL 2>/dev/null
	printf '0x%016x 0x%04x 0x%04x\n\n' 0x0200000000000011 "$(lid_of simib0)" "$(lid_of simib0)" \
		0x0200000000000021 "$1" "$1" >/run/guid2lid
	sm_start "${sm_options[@]}"
}

kernel_listeners() { # their port IDs
	awk '$2 == 20 && $4 == "00000004" { print $3 }' /proc/net/netlink
}

route() { # 'KEY...' [TOS [PORT]]: of rdma_cm's route to the peer
	fields "$1" cm_route 198.51.100.2 '' "${@:2}"
}

two_hosts_up() {
	require_ibacm
	fabric_up "${sm_options[@]}"
	ip netns add peer
	ip -batch - <<-END
		link set ib1 netns peer
		address add 198.51.100.1/24 dev ib0
		link set ib0 up
	END
	ip -n peer -batch - <<-END
		address add 198.51.100.2/24 dev ib1
		link set ib1 up
	END
	wait_until "the peer has joined" prints 1 ip netns exec peer cat /sys/class/net/ib1/carrier
}

# The peer runs no ibacm to ask, so its address is preloaded.
ibacm_launch() {
	echo '198.51.100.2 fe80::200:0:0:21' >/run/acm_hosts
	echo '198.51.100.1 simib0 1 default' >/run/acm_addresses
	printf '%s\n' 'addr_preload acm_hosts' 'addr_data_file /run/acm_hosts' 'server_mode unix' \
		'log_file /run/ibacm.log' >/run/acm_options
	ibacm -P -A /run/acm_addresses -O /run/acm_options >>/run/ibacm.log 2>&1 &
	ibacm_pid=$!
}

acme() { # IB_ACME-OPTION...: it exits with 0 even when it gets no path
	local output
	output=$(ib_acme -f i -s 198.51.100.1 -d 198.51.100.2 "$@" 2>&1) || true
	echo "$output"
	[[ $output == *'dgid: fe80::200:0:0:21'* ]]
}

# ibacm now and then crashes as it starts.
ibacm_answers() {
	kill -0 "${ibacm_pid-}" || ibacm_launch
	acme
}
