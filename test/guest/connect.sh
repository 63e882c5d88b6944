#!/bin/bash
# SPDX-License-Identifier: MIT
# From a record to a transfer: the walk of docs/porting.md, then ibat-connect on both link layers.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"
# shellcheck source=test/support/page.sh
source "$source_dir/test/support/page.sh"

require cc cmake pkg-config
! sanitized || skip "plain programs cannot link a library that was built with sanitizers"

for program in 'ibat-connect 192.0.2.1' 'ibat-message ping'; do
	read -ra command <<<"$program"
	assert_fails "${command[0]} says how to get a device" 'no RDMA device.*rdma link add' "${command[@]}"
done

sudo() { "$@"; }

before_command() {
	case $1 in
	'ibatctl ports') becomes demo0 up ;;
	'./connect 192.0.2.1 192.0.2.1') wait_until "the server listens" grep listening "$page_output" ;;
	esac
}

install_into "$scratch/prefix"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name ibat.pc)")
export PKG_CONFIG_PATH LD_LIBRARY_PATH=${PKG_CONFIG_PATH%/*}
modprobe crc32_generic # the guest loads no module by itself
serve
enter_source_copy
run_page porting.md 'Building for Linux'
run_page porting.md 'Getting a device'
assert_match "the old program gets its path" 'dgid: ::ffff:192.0.2.1' "$(<"$page_output")"
run_page porting.md 'The first transfer'
wait $!
promised=$(grep -o 'verified on [^`]*' "$source_dir/docs/porting.md")
assert_eq "both ends print what the page says" 2 "$(grep -cxF "$promised" "$page_output")"
ip link delete demo0

# assert_transfer WHAT CLIENT-DEVICE SERVER-DEVICE LOCAL SERVER [--datagram]
assert_transfer() {
	local moved='65536 bytes written, 256 sent' server
	[[ -z ${6-} ]] || moved='0 bytes written, 256 sent'
	: >"$scratch/server.log"
	"${at_server[@]}" timeout $wait_limit ibat-connect "${@:6}" "$5" >"$scratch/server" 2>>"$scratch/server.log" &
	server=$!
	wait_until "$1: the server listens" grep listening "$scratch/server.log"
	assert_eq "$1: the client" "verified on $2: $moved" \
		"$(timeout $wait_limit ibat-connect "${@:6}" "$4" "$5")"
	wait $server || fail "$1: $(<"$scratch/server.log")"
	assert_eq "$1: the server" "verified on $3: $moved" "$(<"$scratch/server")"
}

at_server=()
roce_up
becomes veth0 up
becomes veth1 up
assert_transfer "RoCE, RC" rxe0 rxe1 fe80::ff:fe00:{1%veth0,2%veth1}
assert_transfer "RoCE, RC by IPv4" rxe1 rxe1 192.0.2.2 192.0.2.2
assert_transfer "RoCE, UD" rxe1 rxe1 192.0.2.2 192.0.2.2 --datagram
assert_eq "a RoCE record leads to its GID" "rxe1 port 1, P_Key index 0" "$(record_use path 192.0.2.{2,1})"
assert_eq "a link-local one too" "rxe1 port 1, P_Key index 0" "$(record_use path fe80::ff:fe00:{2,1}%veth1)"
assert_eq "its rate is no limit" "SL 0, rate code 0" "$(record_use route 192.0.2.2 192.0.2.2)"

# The second partition's key has index 1, and its group a lower rate than the SA's paths.
cat >"$scratch/partitions.conf" <<'END'
Default=0x7fff, ipoib : ALL=full;
Child=0x0001, ipoib, rate=2 : ALL=full;
END
fabric_up -P "$scratch/partitions.conf" -D 0x0b
ip netns add peer
ip -batch - <<'END'
link add link ib0 name far type ipoib pkey 0x8001
link add link ib1 name near type ipoib pkey 0x8001
link set far netns peer
address add 198.51.100.1/24 dev near
link set near up
END
ip -n peer -batch - <<'END'
address add 198.51.100.2/24 dev far
link set far up
END
wait_until "the peer has joined" prints 1 ip netns exec peer cat /sys/class/net/far/carrier
becomes near up

path_queries() { # from the client's port
	grep -c 'osm_pr_rcv_process: Requester port GUID 0x200000000000021' "$opensm_log" || true
}

at_server=(ip netns exec peer)
assert_transfer "InfiniBand, first contact" simib1 simib0 198.51.100.{1,2} --datagram
# Linux's own IPoIB asks for a path when it first answers the peer's ARP, some seconds from now.
wait_until "Linux has its own path" ping -c 1 -W 5 198.51.100.2
before=$(path_queries)
assert_transfer "InfiniBand, a known peer" simib1 simib0 198.51.100.{1,2} --datagram
assert_eq "which costs no path query" "$before" "$(path_queries)"
assert_eq "the route has the group's values" "SL 0, rate code 2" "$(record_use route 198.51.100.{1,2})"
assert_eq "a record leads to its P_Key" "simib1 port 1, P_Key index 1" "$(record_use path 198.51.100.{1,2})"
ibatctl reg set PathRecordSource SA
ibatctl reg set PathCacheTimeout 0
assert_transfer "InfiniBand, the SA's path" simib1 simib0 198.51.100.{1,2} --datagram
assert_ge "which is counted" $((before + 1)) "$(path_queries)"
assert_fails "a device without RC is named as such" 'needs --datagram' ibat-connect 198.51.100.{1,2}
stop_serving
