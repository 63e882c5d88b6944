#!/bin/bash
# SPDX-License-Identifier: MIT
# The SA through Linux's MAD layer: long tables, mlx4's multicast proxy, and late replies.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

require tshark
peer_gid=fe80::200:0:0:21

lid_pairs_of_saquery() {
	saquery -C simib0 PR --sgid fe80::200:0:0:11 --pkey 0xffff --numb_path 127 --reversible 1 |
		sed -n 's/.*[sd]lid\.\.*//p' | paste - - | awk '{ print $2, $1 }'
}

path_queries() {
	ibatctl stats | awk '$1 == "sa_path_queries" && !n++ { print $2 } END { exit !n }'
}

fabric_up --lmc 2

table=$(sa_table simib0 127 "$scratch/table.pcap")
records=$(wc -l <<<"$table")
assert_le "the table needs many segments" "$records" 32
assert_eq "and is the one that saquery gets" "$(lid_pairs_of_saquery)" "$table"
segments=$(((records * 64 + 199) / 200))
assert_eq "a capture has each segment" "$(seq "$segments" | xargs printf '0x%08x\n')" \
	"$(tshark -n -r "$scratch/table.pcap" -Y 'infiniband.mad.method == 0x92' -T fields \
		-e infiniband.rmpp.segmentnumber 2>/dev/null)"
assert_fails "an empty table is no record" 'no table: No such file' sa_table simib0 0

ip address add 198.51.100.1/24 dev ib0
ip link set ib0 up
wait_until "ib0 has joined" prints 1 cat /sys/class/net/ib0/carrier
mlx4_proxy simib0 on
serve
becomes ib0 up

for latency in 1500 8000; do
	sa_delay $latency
	before=$(path_queries)
	assert_eq "an SA that is $latency ms behind answers" "sa $(lid_of simib1)" \
		"$(resolve 'source dlid' --from sa --fresh --gid $peer_gid)"
	after=$(path_queries)
	assert_le "after $((after - before)) queries" 5 $((after - before))
done

ibatctl reg set Link verbs --adapter 9
ibatctl reg set Device simib1 --adapter 9
wait_until "and grants a join" grep 'ibe[0-9]* is up' $ibatd_log
