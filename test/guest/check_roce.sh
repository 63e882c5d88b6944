#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-check between two Soft-RoCE devices.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

# Soft-RoCE works only in the first namespace. So one host plays both nodes, and reaches each of
# its addresses from the other end of the pair.
roce_up
ip -batch - <<'END'
route add 192.0.2.2 dev veth0 src 192.0.2.1 table 100
route add 192.0.2.1 dev veth1 src 192.0.2.2 table 100
rule add pref 10 iif lo lookup 100
rule add pref 100 lookup local
rule del pref 0
END
serve
becomes veth0 up
becomes veth1 up

ibat-check --remote "sh -c" --seconds 1 192.0.2.2 | tee "$scratch/report" >&2
assert_match "the path leads to the other device" 'Device +rxe0.*DGID +::ffff:192.0.2.2' \
	"$(sed -n '/the path to the peer/,$p' "$scratch/report")"
for step in "the two nodes' paths" '192.0.2.2 '{'is where',"has rdma_cm's path"} 'the device that' \
	'a verbs datagram' "ibat's datapath on verbs: "{bandwidth,latency}; do
	assert_ok "$step passed" grep "^ok *$step" "$scratch/report"
done
