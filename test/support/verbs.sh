# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For guest tests of Link=verbs.

# shellcheck source=test/support/guest.sh
source "$(dirname "${BASH_SOURCE[0]}")/guest.sh"

require socat
daemon_config=$scratch/ibat.reg
daemon_log=$scratch/ibatd.log
our_gid=fe80::200:0:0:11
broadcast_mgid=ff12:401b:ffff::ffff:ffff

show_daemon_log() {
	((exit_status == 0)) || tail -v -n 40 "$daemon_log" >&2
}
at_exit show_daemon_log

# configure ADAPTER...: each is a list of NAME=VALUE, such as "Device=simib0 PartitionKey=8001".
configure() {
	local root='HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet' number=0 adapter value
	{
		printf '%s\n' 'Windows Registry Editor Version 5.00' \
			"[$root\\Services\\ipoib\\Parameters]" '"Discover"="0"'
		for adapter; do
			printf '[%s\\Control\\Class\\{4D36E972-E325-11CE-BFC1-08002BE10318}\\%04d]\n' \
				"$root" $((number++))
			for value in $adapter; do
				printf '"%s"="%s"\n' "${value%%=*}" "${value#*=}"
			done
		done
	} >"$daemon_config"
}

daemon_spawn() { # [WRAPPER...]
	"$@" ibatd --config "$daemon_config" >>"$daemon_log" 2>&1 &
	daemon_pid=$!
}

adapters_up() {
	local ports
	ports=$(ibatctl ports --json) || return
	echo "$ports"
	jq -e 'length > 0 and all(.state == "up")' <<<"$ports"
}

daemon_start() {
	daemon_spawn
	wait_until "our adapters are up" adapters_up
}

daemon_stop() {
	kill "$daemon_pid"
	wait "$daemon_pid"
}

daemon_kill() {
	kill -KILL "$daemon_pid"
	wait "$daemon_pid" 2>/dev/null || true
}

inside() { # NAMESPACE COMMAND...: with '' for our own
	if [[ -n $1 ]]; then ip netns exec "$@"; else "${@:2}"; fi
}

# linux_peer_up: ib1 is 198.51.100.2 in the namespace "peer".
linux_peer_up() {
	ip netns add peer
	ip link set ib1 netns peer
	ip -n peer address add 198.51.100.2/24 dev ib1
	ip -n peer link set ib1 up
	wait_until "Linux's ib1 has joined" has_carrier peer ib1
}

has_carrier() { # NAMESPACE INTERFACE
	[[ $(inside "$1" ip link show "$2") == *LOWER_UP* ]]
}

# join_state MGID: the bits that the SA holds for our port, 0 if none.
join_state() {
	local record
	record=$(saquery -C simib0 --smkey 1 MCMR --mgid "$1" --gid $our_gid) || return
	[[ $record =~ JoinState\.+(0x[0-9a-f]+) ]] && echo $((BASH_REMATCH[1])) || echo 0
}

is_member() { # [MGID]
	(($(join_state "${1:-$broadcast_mgid}")))
}

# assert_transfer WHAT FROM-NAMESPACE TO-NAMESPACE ADDRESS: random bytes by TCP, there and back.
assert_transfer() {
	local payload=$scratch/payload server
	[[ -e $payload ]] || head -c 1M /dev/urandom >"$payload"
	inside "$3" socat -t 300 TCP6-LISTEN:5001,reuseaddr EXEC:cat &
	server=$!
	assert_eq "$1" "$(md5sum <"$payload")" \
		"$(inside "$2" socat -t 300 - "TCP:$4:5001,retry=600,interval=0.1" <"$payload" | md5sum)"
	wait $server
}
