#!/bin/bash
# SPDX-License-Identifier: MIT
# Three partitions on each port, against the paths that saquery prints.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require tshark

declare -A subnet=([0xffff]=192.0.2 [0x8001]=198.51.100 [0x8002]=203.0.113)

five_hosts_up() { # IBAT-LAB-OPTION...
	local host
	lab_up --hosts h1,h2,h3,h4,h5 --partitions partitions.conf --set PathRecordSource=SA "$@"
	capture_start h1 creation
	for host in h1 h2 h3 h4 h5; do
		add_adapter $host 1 8001
		add_adapter $host 2 8002
		adapter_up $host ibe2
		[[ $host == h5 ]] || adapter_up $host ibe1
		on $host ip address add "198.51.100.${host#h}/24" dev ibe1
		on $host ip address add "203.0.113.${host#h}/24" dev ibe2
	done
	capture_stop creation
}

five_hosts_up --qos qos-policy.conf
assert_eq "each interface has its group's MTU" '[2044,1020,2044]' \
	"$(json '[.[] | select(.ifname | startswith("ibe")).mtu]' on h1 ip -j link)"
assert_match "the fastest host created the missing group for the slowest to join" \
	'qkey\.+0xb1b.*mtu\.+0x84.*rate\.+0x83.*pkt_life\.+0x92' \
	"$(umad_on h1 saquery MCMR --mgid ff12:401b:8002::ffff:ffff)"
assert_eq "it joined first, and only then created" '0x0000000000010083 0x0000000000017ff7' \
	"$(dissect creation 'infiniband.mad.method == 2 &&
		infiniband.mcmemberrecord.mgid == ff12:401b:8002::ffff:ffff' \
		infiniband.sa.componentmask | xargs)"
assert_eq "a limited member is shown as one" '[1,"limited"]' \
	"$(adapter_of h3 ibe1 '[.pkey, .membership]')"
assert_eq "a port outside the partition says so" \
	"no-pkey: P_Key 0x8001 is not in the port's table" \
	"$(adapter_of h5 ibe1 '"\(.state): \(.reason)"')"

check_row() { # FROM TO PKEY SLID DLID MTU RATE LIFE SL
	local address=${subnet[$3]}.${2#h} pkey=$(($3)) record
	if [[ $4 == - ]]; then
		assert_fails "$1 has no path to $2 in $3" . on "$1" ibatctl resolve --timeout 300 "$address"
		return
	fi
	[[ $3 != 0x8001 || $1 == h[12] ]] || pkey=1
	record=$(resolved "$1" "$address" .record)
	assert_eq "$1 to $2 in $3" "$(printf '%04x%04x %04x %x %02x%02x%02x' "$5" "$4" "$pkey" "$9" "${@:6:3}")" \
		"${record:80:8} ${record:100:4} ${record:107:1} ${record:108:6}"
}

check_rows() { # COLUMN: of the SL
	local row
	while read -ra row; do
		check_row "${row[@]:0:8}" "${row[$1]}" </dev/null
	done < <(grep -v '^#' "$source_dir/test/data/partition_paths.tsv")
}

check_rows 9
assert_fails "two limited members are told why they cannot talk" 'limited' \
	on h3 ibatctl resolve 198.51.100.4
assert_reaches "a limited member reaches a full one" h3 198.51.100.1
assert_unreachable "but not another limited one" h3 198.51.100.4

# The policy's three rules give 2, 3 and 4, and the groups have 0, 1 and 0.
levels_on_the_wire() {
	local prefix
	capture_start h1 levels
	for prefix in "${subnet[@]}"; do
		wait_until "h1 reaches $prefix.2" reaches h1 "$prefix.2"
	done
	capture_stop levels
	dissect levels 'icmp.type == 8' infiniband.bth.p_key infiniband.lrh.sl | xargs >"$scratch/levels"
}
levels_on_the_wire
assert_eq "the SA's service levels are used" '32769 3 32770 4 65535 2' "$(<"$scratch/levels")"
set_on h1 PathRecordSource Broadcast
# The first packet after the change may still take the old path.
levels_on_the_wire
levels_on_the_wire
assert_eq "or else the groups'" '32769 1 32770 0 65535 0' "$(<"$scratch/levels")"

lab_down
five_hosts_up
check_rows 8
