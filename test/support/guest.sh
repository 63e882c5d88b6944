# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests in test/guest. Sourcing this starts the test again as root in a guest, so it comes
# first. Nothing there needs cleaning up.

# shellcheck source=test/support/assert.sh
source "$(dirname "${BASH_SOURCE[0]}")/assert.sh"
# shellcheck source=test/support/bound.sh
source "$(dirname "${BASH_SOURCE[0]}")/bound.sh"

enter_guest() { # ARGUMENT...
	local opensm
	# shellcheck source=tools/lab/cache.sh
	source "$source_dir/tools/lab/cache.sh"
	[[ $(uname -m) == x86_64 ]] || skip "the guest runs this machine's programs, and is x86-64"
	require qemu-system-x86_64 busybox cpio depmod make rdma saquery jq
	cached kernel >/dev/null || require apt-get
	opensm=$(find_opensm) || skip "OpenSM is missing"
	rm -rf "$scratch"
	# The guest's own load says nothing of this machine's.
	IBAT_BOUNDS=$(bounds_mode)
	[[ -z ${IBAT_REPORTS-} ]] || export VMLAB_OUT=$IBAT_REPORTS
	exec "$source_dir/test/guest/vmlab" "IBAT_BUILD_DIR=$build_dir" "PATH=$PATH:${opensm%/*}" \
		"IBAT_IBACM=$(cached ibacm)" "IBAT_BOUNDS=$IBAT_BOUNDS" bash "$0" "$@"
}

[[ -n ${VMLAB_SIMIB-} ]] || enter_guest "$@"
export IBAT_REPORTS=$VMLAB_OUT

# Emulated programs are slow, and slower still on a busy machine.
wait_limit=120
opensm_log=/run/opensm.log

subnets_up() {
	grep -cs 'SUBNET UP' $opensm_log || true
}

subnet_up_since() { # COUNT
	[[ $(subnets_up) -gt $1 ]]
}

# sm_start [OPENSM-OPTION...]: on simib0. With -D 0x0b its log names each SA request.
sm_start() {
	local before
	before=$(subnets_up)
	OSM_CACHE_DIR=/run OSM_TMP_DIR=/run \
		opensm -g 0x0200000000000011 -f $opensm_log -d2 "$@" >/dev/null &
	opensm_pid=$!
	wait_until "the subnet is up" subnet_up_since "${before:-0}"
}

sm_stop() { # [SIGNAL]
	kill "-${1:-TERM}" "$opensm_pid"
	wait "$opensm_pid" || true
}

# simib_load [PARAMETER...]: before fabric_up, for other hardware than its two adapters.
#     ports=3                 simibN has port GUID 0x02000000000000(N+1)1 and Linux's ibN
#     virtual_functions=1,1   further devices on simib1's port, with GUIDs ...22 and ...23
#     switch_mtu=2048         every port's active MTU
simib_load() {
	modprobe -a ib_uverbs ib_umad ib_ipoib rdma_ucm
	insmod "$VMLAB_SIMIB" "$@"
}

ports_are_active() {
	! grep -L ACTIVE /sys/class/infiniband/*/ports/1/state | grep simib
}

# fabric_up [OPENSM-OPTION...]: InfiniBand adapters on a switch, under OpenSM.
#     simib0   port GUID 0x0200000000000011   Linux's ib0, down
#     simib1   port GUID 0x0200000000000021   Linux's ib1, down
# shellcheck disable=SC2120
fabric_up() {
	[[ -d /sys/module/simib ]] || simib_load
	sm_start "$@"
	wait_until "every port is active" ports_are_active
}

lid_of() { # DEVICE: its base LID
	echo $(($(<"/sys/class/infiniband/$1/ports/1/lid")))
}

# The functions below are described in docs/lab.md.
simib_controls=/sys/kernel/debug/simib

sa_delay() { # MILLISECONDS
	echo "$1" >$simib_controls/sa_delay_ms
}

sa_sets_hop_limit() { # on|off
	echo "$1" >$simib_controls/sa_sets_hop_limit
}

sa_requests_from() { # DEVICE
	echo "$(<"$simib_controls/$1/sa_requests")"
}

mlx4_proxy() { # DEVICE on|off
	echo "$2" >"$simib_controls/$1/mcast_proxy"
}

pass_for() { # DEVICE mlx4|mlx5
	echo "${2#mlx}" >"$simib_controls/$1/model"
}

device_count() { # DEVICE NAME
	echo "$(<"$simib_controls/$1/$2")"
}

require_grh() { # DEVICE
	echo "${1#simib}" >/sys/module/simib/parameters/require_grh
}

send_delay() { # DEVICE MICROSECONDS
	echo "$2" >"$simib_controls/$1/send_delay_us"
}

stall_sends() { # DEVICE
	echo 1 >"$simib_controls/$1/stall_sends"
}

resume_sends() { # DEVICE
	echo 0 >"$simib_controls/$1/stall_sends"
}

fail_sends() { # DEVICE COUNT
	echo "$2" >"$simib_controls/$1/sends_to_fail"
}

fail_queue_pairs() { # DEVICE
	echo 1 >"$simib_controls/$1/fail_qps"
}

completion_queue_overruns() { # DEVICE
	echo "$(<"$simib_controls/$1/cq_overruns")"
}

address_handles() { # DEVICE [user|kernel]
	sed -n "s/^${2:-user} //p" "$simib_controls/$1/address_handles"
}

# Two Soft-RoCE devices on the ends of a veth pair with an MTU of 9000.
#     rxe0   veth0   192.0.2.1/24   2001:db8::1/64
#     rxe1   veth1   192.0.2.2/24   2001:db8::2/64
roce_up() {
	modprobe -a crc32_generic veth rdma_rxe rdma_ucm
	echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
	ip -batch - <<-END
		link add veth0 address 02:00:00:00:00:01 mtu 9000 type veth peer name veth1 address 02:00:00:00:00:02 mtu 9000
		address add 192.0.2.1/24 dev veth0
		address add 192.0.2.2/24 dev veth1
		link set veth0 up
		link set veth1 up
		address add 2001:db8::1/64 dev veth0
		address add 2001:db8::2/64 dev veth1
	END
	# Both ends are local addresses, and traffic between them must still cross the pair.
	echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
	ip -6 -batch - <<-END
		rule add pref 10 oif veth0 to 2001:db8::2 lookup main
		rule add pref 11 oif veth1 to 2001:db8::1 lookup main
		rule add pref 100 lookup local
		rule del pref 0
	END
	rdma link add rxe0 type rxe netdev veth0
	rdma link add rxe1 type rxe netdev veth1
}

# Puts ibacm, its provider and ib_acme where Debian would install them.
require_ibacm() {
	! type -P ibacm >/dev/null || return 0
	[[ -n $IBAT_IBACM ]] || skip "ibacm is missing"
	cp -a "$IBAT_IBACM"/usr/{bin,sbin,lib} /usr/
}
