# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck disable=SC2154 # ibat-check sets the options, and what it knows of the path
# The report's steps, and what they share.

passed=0 failed=0 skipped=0

# The peer's shell need not be Bash, so this quotes as POSIX does.
there() { # COMMAND...
	local word line=
	for word; do
		line+=" '${word//\'/\'\\\'\'}'"
	done
	"${remote[@]}" "$line" </dev/null
}

print_entry() { # VERDICT WHAT TEXT
	printf '%-5s %s\n' "$1" "$2"
	[[ -z $3 ]] || printf '      %s\n' "${3//$'\n'/$'\n'      }"
}

# step WHAT COMMAND...: shows what it prints. As in a test, the status 77 means that it cannot run.
step() {
	local output verdict status=0
	output=$("${@:2}" 2>&1) || status=$?
	case $status in
	0) verdict=ok passed=$((passed + 1)) ;;
	77) verdict=skip skipped=$((skipped + 1)) ;;
	*) verdict=FAIL failed=$((failed + 1)) ;;
	esac
	print_entry $verdict "$1" "$output"
	return $status
}

# note WHAT COMMAND...: for the reader of the report. It neither passes nor fails.
note() {
	print_entry note "$1" "$("${@:2}" 2>&1)"
}

skip() { # REASON
	echo "not checked: $1"
	exit 77
}

fail() { # CAUSE
	echo "$1"
	exit 1
}

summarize() {
	echo "$passed passed, $failed failed, $skipped not checked"
	exit $((failed > 0))
}

same() { # WHAT OURS THEIRS
	echo "$1: $2"
	[[ $2 == "$3" ]] || { echo "but the other says: $3" && return 1; }
}

# load ARRAY COMMAND...: the fields of the flat JSON object that COMMAND prints. A path record's
# are added as record_NAME.
# shellcheck disable=SC2004,SC2034 # the caller's array, which is associative
load() {
	local -n fields=$1
	local rest record
	rest=$("${@:2}") || return
	while [[ $rest =~ \"([a-z_]+)\":\ *(\"([^\"]*)\"|([^],}[:space:]]+))(.*) ]]; do
		fields[${BASH_REMATCH[1]}]=${BASH_REMATCH[3]}${BASH_REMATCH[4]}
		rest=${BASH_REMATCH[5]}
	done
	record=${fields[record]-}
	[[ -n $record ]] || return 0
	fields+=(
		[record_dgid]=${record:16:32}
		[record_sgid]=${record:48:32}
		[record_dlid]=$((16#${record:80:4}))
		[record_slid]=$((16#${record:84:4}))
		[record_flow_label]=$((16#${record:89:5}))
		[record_hop_limit]=$((16#${record:94:2}))
		[record_traffic_class]=$((16#${record:96:2}))
		[record_reversible]=$((16#${record:98:2} >> 7))
		[record_partition]=$((16#${record:100:4} & 0x7fff))
		[record_sl]=$((16#${record:107:1}))
		[record_mtu]=$((16#${record:108:2} & 0x3f))
		[record_rate]=$((16#${record:110:2} & 0x3f))
		[record_packet_life]=$((16#${record:112:2} & 0x3f))
	)
}

resolve() { # OPTION... IP
	ibatctl resolve --json --timeout 30000 "$@"
}

setting() { # NAME ADAPTER: its value, or null
	ibatctl reg list --json --adapter "$2" | jq -r --arg name "$1" '.[] | select(.name == $name).value'
}

need_verbs() {
	[[ ${adapter[link]} != soft ]] || skip "the soft link has no verbs device"
}

need_sa() {
	[[ ${adapter[has_sa]} == true ]] || skip "this link has no subnet administrator"
}
