#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-check between two of Linux's IPoIB interfaces, with the steps that need a verbs device.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

check() { # OPTION...
	ibat-check --remote "${peer[*]} sh -c" --seconds 1 "$@" | tee "$scratch/report" >&2
}

verdict() { # VERDICT STEP...
	local step
	for step in "${@:2}"; do
		assert_ok "$1: $step" grep "^$1 *$step" "$scratch/report"
	done
}

reported() { # REGEX
	assert_match "the report has: $1" "$1" "$(<"$scratch/report")"
}

# A 4K group, as the doctor advises for these ports.
echo 'Default=0x7fff, ipoib, mtu=5 : ALL=full;' >"$scratch/partitions.conf"
simib_load virtual_functions=0
fabric_up -P "$scratch/partitions.conf" --lmc 2
sa_sets_hop_limit on
ip netns add peer
ip -batch - <<'END'
link set ib1 netns peer
address add 192.0.2.1/24 dev ib0
address add 198.51.100.1/24 dev ib2
link set ib0 up
link set ib2 up
END
ip -n peer -batch - <<'END'
address add 192.0.2.2/24 dev ib1
address add 198.51.100.2/24 dev ib1
address add 203.0.113.2/24 dev ib1
link set ib1 up
END

peer=(ip netns exec peer env IBAT_RUNTIME_DIR=/run/peer)
IBAT_RUNTIME_DIR=/run/peer ibatd_config=/run/peer.reg serve ip netns exec peer
IBAT_RUNTIME_DIR=/run/peer becomes ib1 up
serve
becomes ib0 up
becomes ib2 up
# Through librdmacm, rdma_cm's path would now have the group's rate, and differ from the SA's.
ibatctl reg set ServeIbacm 1

check --rename-device 192.0.2.2
verdict ok {192.0.2.2,198.51.100.2,'fe80::.*%ib0'}" "{'is where the kernel',"has rdma_cm's path"} \
	'the device that' 'saquery gives the same '{path,group} "the broadcast group's record" \
	'a path from the group has' 'with an LMC' 'the SA answers' "ibatd's own queue pairs" \
	'answers follow a renamed' 'a verbs datagram' "ibat's datapath on verbs: "{bandwidth,latency}
verdict skip '203.0.113.2 is where' 'it was read through mlx4' "a virtual function's path"
reported 'kernel: Linux.*rdma-core: [^ ]*libibverbs.so.1.*adapter simib0: driver .*lid_mask_count 2'
assert_ok "the device has its name back" test -d /sys/class/infiniband/simib0

# From the virtual function, with an ibatctl that names another port for one of the addresses.
cat >"$scratch/wrong.sh" <<'END'
ibatctl() {
	if [[ $1 == resolve && ${*: -1} == 192.0.2.2 ]]; then
		command ibatctl "$@" | sed 's/fe800000000000000200000000000021/fe800000000000000200000000000031/'
	else
		command ibatctl "$@"
	fi
}
END
assert_eq "a wrong answer fails the check" failed \
	"$(BASH_ENV=$scratch/wrong.sh check --no-measure 198.51.100.2 || echo failed)"
verdict FAIL '192.0.2.2 '{'is where the kernel',"has rdma_cm's path"}
reported "sa: dgid is fe80[0-9]*31, but rdma_cm's is fe80[0-9]*21"
verdict ok "a virtual function's path" "198.51.100.2 has rdma_cm's path"
verdict skip 'answers follow a renamed'

ibatctl reg set ServeKernel 1
check --no-measure 192.0.2.2
verdict skip "192.0.2.2 has rdma_cm's path"
reported "with ServeKernel, its path is ibatd's own"
