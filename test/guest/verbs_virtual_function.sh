#!/bin/bash
# SPDX-License-Identifier: MIT
# On an SR-IOV virtual function the kernel refuses any packet without a GRH, SA requests included.
# shellcheck source=test/support/verbs.sh
source "$(dirname "$0")/../support/verbs.sh"

fabric_up --sweep 0
ip netns add peer
ip link set ib0 netns peer
ip -n peer address add 198.51.100.2/24 dev ib0
ip -n peer link set ib0 up
wait_until "Linux's ib0 has joined" has_carrier peer ib0

echo 1 >/sys/module/simib/parameters/require_grh
assert_fails "a request without a GRH is refused" "Invalid argument" saquery -C simib1 MCMR

configure "Device=simib1 PathRecordSource=SA"
daemon_start
ip address add 198.51.100.1/24 dev ibe0
assert_ok "Linux answers a ping" ping -c 1 -W 100 198.51.100.2
assert_json "the SA gives the path" sa .source "$(ibatctl resolve --json 198.51.100.2)"
daemon_stop
