#!/bin/bash
# SPDX-License-Identifier: MIT
# As many adapters as a daemon takes, and more, under a memory cap. None finds its device.
# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

class='HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Control\Class\{4D36E972-E325-11CE-BFC1-08002BE10318}'

sanitized || ulimit -v $((1 << 20))
{
	service_file
	for ((number = 0; number < 1024; number++)); do
		printf '[%s\\%04d]\n"Enabled"="1"\n"Link"="verbs"\n"Device"="absent"\n' "$class" $number
	done
} >"$config"
daemon_start

assert_json "each has an interface of its own" '[1024,"ibe1023"]' \
	'[(map(.interface) | unique | length), .[-1].interface]' "$(ibatctl ports --json)"
assert_match "one more is left out" 'the limit is 1024 adapters; left out: 1, from 2000 on' \
	"$(ibatctl reg set Link verbs --adapter 2000 2>&1)"
assert_match "and so is the next" 'the limit is 1024 adapters; left out: 2, from 1024 on' \
	"$(ibatctl reg set Link verbs --adapter 1024 2>&1)"
assert_eq "the others stay" 1024 "$(json length ibatctl ports --json)"
assert_eq "the doctor tells" adapters "$(limits_found)"
daemon_stop
