#!/bin/bash
# SPDX-License-Identifier: MIT
# Answers follow a renamed RDMA device, and outlast an unrelated interface.
# shellcheck source=test/support/kernel.sh
source "$(dirname "$0")/../support/kernel.sh"

roce_lookup() { # ask | peek
	local answer
	echo "$1 legacy 192.0.2.1 192.0.2.2" >&"$commands"
	read -r -t 60 -u "$answers" answer
	echo "$answer"
}

# The pause outlasts the review of adapters that follows a change of any interface.
roce_peek_after() { # COMMAND...
	roce_lookup ask >/dev/null
	"$@"
	sleep 1
	roce_lookup peek
}

container_comes_and_goes() {
	ip -batch - <<-END
		link add name pod up type veth peer name inside
		link set inside up
		address add 198.18.0.1/24 dev pod
		route add 198.19.0.0/16 via 198.18.0.2
		link del pod
	END
}

rename_roce_device() {
	rdma dev set rxe0 name rocep7s0
	wait_until "RoCE follows" prints rocep7s0 resolve device 192.0.2.1 >&2
}

fabric_up
roce_up
ip address add 198.51.100.1/24 dev ib0
ip link set ib0 up
serve
becomes ib0 up
becomes veth0 up
ibatctl reg set Link verbs --adapter 1
ibatctl reg set Device simib1 --adapter 1
becomes ibe0 up
ip address add 203.0.113.1/24 dev ibe0

mkfifo /run/commands /run/answers
long_client </run/commands >/run/answers &
exec {commands}>/run/commands {answers}</run/answers
wait_until "a RoCE answer is published" prints '0 0' roce_peek_after true
wait_until "and outlasts a container" prints '0 0' roce_peek_after container_comes_and_goes
assert_eq "but not a setting" cold "$(roce_peek_after ibatctl reg set TrafficClass 106)"
assert_eq "nor an MTU" cold "$(roce_peek_after ip link set veth0 mtu 1500)"
assert_eq "nor a rename" cold "$(roce_peek_after rename_roce_device)"
assert_eq "the old names" "simib0 simib1" \
	"$(resolve device 198.51.100.1) $(resolve device 203.0.113.1)"

rdma dev set simib0 name ibp1s0
rdma dev set simib1 name ibp2s0
wait_until "the kernel's IPoIB follows" prints ibp1s0 resolve device 198.51.100.1
wait_until "Link=verbs follows" prints ibp2s0 resolve device 203.0.113.1

ibatctl reg set Device ibp2s0 --adapter 1
becomes ibe0 up
ip link add link veth0 name veth0.7 up type vlan id 7
ip address add 198.18.7.1/24 dev veth0.7
wait_until "a new adapter opens the device by its new name" prints rocep7s0 resolve device 198.18.7.1
assert_eq "and shares its port" 1 "$(ibatctl stats --json | grep -c '"rocep7s0/1"')"

ibatctl reg set Link soft --adapter 2
ibatctl reg set Device ibp1s0 --adapter 2
becomes ibe1 up
assert_eq "so does a soft adapter" 1 "$(ibatctl stats --json | grep -c '"ibp1s0/1"')"
stop_serving
