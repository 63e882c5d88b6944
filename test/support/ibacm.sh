# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# In the guest: Linux's ib0 with 198.51.100.1, its peer at 198.51.100.2, and the real ibacm.

# shellcheck source=test/support/kernel.sh
source "$(dirname "${BASH_SOURCE[0]}")/kernel.sh"

two_hosts_up() {
	require_ibacm
	fabric_up -D 0x0b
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
