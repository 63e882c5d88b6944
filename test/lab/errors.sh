#!/bin/bash
# SPDX-License-Identifier: MIT
# The documented errors, from a real daemon through the device and through ibatctl.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

lab_up
unknown_mac=02:00:00:12:34:56

assert_fails "an unknown MAC" '^MAC_TO_PATH: error 87$' on h1 device_lookup $unknown_mac
assert_fails "an unknown MAC, in words" 'no known peer' on h1 ibatctl mac-to-path $unknown_mac
assert_fails "a dead address" '^SendARP: error 67$' on h1 device_lookup 192.0.2.99
assert_fails "a dead address, in words" 'did not answer' on h1 ibatctl resolve 192.0.2.99
assert_fails "a group by its address" 'has not been joined' on h1 ibatctl resolve 224.0.0.99
assert_fails "a group by its MAC" 'has not been joined' on h1 ibatctl mac-to-gid 01:00:5e:00:00:63

assert_ok "a right request" on h1 device_lookup 192.0.2.2
for wrong in -i23 -i25 -o63 -o65 -v4 -v7; do
	assert_fails "a wrong size or version ($wrong)" '^MAC_TO_PATH: error 87$' \
		on h1 device_lookup $wrong 192.0.2.2
done

ibat-lab stop "$lab" h1
assert_fails "no provider" '^CreateFileW: error 2$' on h1 device_lookup 192.0.2.2
assert_fails "no provider, in words" 'not running' on h1 ibatctl resolve 192.0.2.2

printf '%s\n' 'Windows Registry Editor Version 5.00' '' \
	'[HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Services\ipoib\Parameters]' \
	'"SaTimeout"=dword:nonsense' >"$lab/h1/ibat.reg"
assert_fails "a broken line is named by --check" 'h1/ibat\.reg(:|, line )4' \
	ibatd --check --config "$lab/h1/ibat.reg"
assert_fails "and stops the daemon" 'h1/ibat\.reg(:|, line )4' ibat-lab restart "$lab" h1
