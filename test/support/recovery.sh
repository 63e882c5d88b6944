# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests that change mixed6.topo's subnet under running hosts h1, h2, ..., and then compare the
# hosts with what OpenSM itself says.

# shellcheck source=test/support/lab.sh
source "$(dirname "${BASH_SOURCE[0]}")/lab.sh"

# The promise is 30 s. The default allows for a busy machine.
recovery_seconds=${IBAT_RECOVERY_SECONDS:-60}
pause=0.4

gid_of() { # HOST
	echo "fe80::2:0:0:${1#h}1"
}

# h1 takes its paths from the broadcast group, h2 from the SA, h3 from both; all know each other.
three_hosts_up() { # IBAT-LAB-OPTION...
	lab_up --qos qos-policy.conf --hosts h1,h2,h3 "$@"
	set_on h2 PathRecordSource SA
	set_on h3 PathRecordSource Auto
	recovers "the start" h1 h2 h3
}

is_member() { # HOST MGID
	[[ $(umad_on h5 saquery --smkey 1 MCMR --mgid "$2" --gid "$(gid_of "$1")") == *"$(gid_of "$1")"* ]]
}

sa_path() { # FROM TO: as [dgid, slid, dlid, sl]
	umad_on "$1" saquery PR --sgid "$(gid_of "$1")" --dgid "$(gid_of "$2")" --pkey 0xffff |
		awk -F'[.]+' '{ sub(/^[ \t]+/, ""); field[$1] = $2 } END { printf "[\"%s\",%d,%d,%s]\n",
			field["dgid"], field["slid"], field["dlid"], substr(field["sl"], 3) }'
}

in_time() { # WHAT COMMAND...: wait_until, by the deadline of this recovery
	patience=$((recovery_start + recovery_seconds - SECONDS)) wait_until "$@"
}

# recovers WHAT HOST...: call it once the subnet is up. The hosts must rejoin their groups, agree
# with saquery, and reach each other.
recovers() {
	local what=$1 from to expected recovery_start=$SECONDS
	shift
	for from; do
		in_time "$what: $from is in the broadcast group" is_member "$from" ff12:401b:ffff::ffff:ffff
		in_time "$what: $from is in 224.0.0.1" is_member "$from" ff12:401b:ffff::1
	done
	for from; do
		for to; do
			[[ $from != "$to" ]] || continue
			expected=$(sa_path "$from" "$to")
			# The group's SL is 0.
			[[ $(on "$from" ibatctl reg get PathRecordSource) != Broadcast ]] ||
				expected=$(jq -c '.[3] = 0' <<<"$expected")
			in_time "$what: $from resolves $to as $expected" \
				prints "$expected" resolved "$from" "192.0.2.${to#h}" '[.dgid, .slid, .dlid, .sl]'
			in_time "$what: $from reaches $to" reaches "$from" "192.0.2.${to#h}"
		done
	done
	echo "$what: recovered in $((SECONDS - recovery_start)) s"
}

assign_lid() { # HOST LID: for OpenSM's next start
	sed -i "s/^\(0x00020000000000${1#h}1\) .*/\1 $(printf '0x%04x 0x%04x' "$2" "$2")/" \
		"$lab/opensm.cache/guid2lid"
}
