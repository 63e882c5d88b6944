#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl's lookups and reports, for scripts and for people.
# shellcheck source=test/support/device.sh
source "$(dirname "$0")/../support/device.sh"

device_lab_up
no_sa_retries h1

ctl() {
	on h1 ibatctl "$@"
}

status_of() { # ARGUMENT...
	ctl "$@" >/dev/null 2>&1 || echo $?
}

answer=$(ctl resolve 192.0.2.2 --json)
assert_json "resolve's fields" '["broadcast","fe80::2:0:0:11","fe80::2:0:0:21",11,12,65535,0,2048,10,0]' \
	'[.source, .sgid, .dgid, .slid, .dlid, .pkey, .sl, .mtu, .rate_gbps, .gid_index]' "$answer"
assert_json "its record" "$(group_path $gid2 000c)" .record "$answer"
assert_json "no VLAN on InfiniBand" false 'has("vlan")' "$answer"
mac=$(jq -r .mac <<<"$answer")
assert_eq "its MAC" "$mac2" "${mac//:/}"
assert_match "resolve, for people" 'DLID +12.*P_Key +0xffff.*Rate +10 Gb/s' "$(ctl resolve 192.0.2.2)"

assert_eq "mac-to-gid" fe80::2:0:0:21 "$(json .dgid ctl --json mac-to-gid "$mac")"
mac=${mac^^}
assert_eq "mac-to-path, with the MAC as Windows writes it" 12 "$(json .dlid ctl mac-to-path "${mac//:/-}" --json)"

with() { # JQ-FILTER ARGUMENT...
	json "$1" ctl resolve --json "${@:2}"
}
assert_eq "--from" '["sa",2,100]' "$(with '[.source, .sl, .rate_gbps]' --from SA 192.0.2.2)"
queries=$(path_queries h1)
assert_eq "--fresh" sa "$(with .source --from sa --fresh 192.0.2.2)"
wait_until "asks the SA again" prints $((queries + 1)) path_queries h1
assert_eq "--sl and --traffic-class" '[5,96]' "$(with '[.sl, .traffic_class]' --sl 5 --traffic-class 0x60 192.0.2.2)"
for option in --service-id --qos-class; do
	queries=$(path_queries h1)
	assert_eq $option sa "$(with .source --from sa $option 0x123 192.0.2.2)"
	wait_until "is another question for the SA" prints $((queries + 1)) path_queries h1
done
assert_eq "--adapter by interface" 32769 "$(with .pkey --adapter ibe1 198.51.100.2)"
assert_eq "--source and --port-guid" 192.0.2.1 "$(with .local_ip --source 192.0.2.1 --port-guid 0x$guid1 192.0.2.2)"
assert_eq "a scope" true "$(with .loopback fe80::1%ibe0)"
assert_fails "--adapter by number" 'not on the link' ctl resolve --adapter 0001 192.0.2.2
assert_fails "an unknown adapter" 'no adapter has the interface "eth9"' ctl resolve --adapter eth9 192.0.2.2
assert_fails "--gid-index" 'GID table' ctl resolve --gid-index 9 192.0.2.2
assert_fails "--timeout" 'timeout' ctl resolve --timeout 10 192.0.2.99
assert_eq "a failure's status" 1 "$(status_of mac-to-gid 02:00:00:12:34:56)"

assert_match "ports" '^ibe0.*State +up.*Addresses +[^ ]*192\.0\.2\.1.*ibe1.*P_Key +0x8001' "$(ctl ports)"
assert_match "neighbours" '^INTERFACE +IP +MAC.*ibe0 +192\.0\.2\.2 +[0-9a-f:]{17} +fe80::2:0:0:21 ' "$(ctl neighbours)"
assert_match "groups" 'ff12:401b:ffff::ffff:ffff +0xc000 +0xffff +0x0b1b +2048 +10 Gb/s' "$(ctl groups)"
assert_match "stats" 'adapter ibe0.* lookups +[1-9][0-9]*  [A-Za-z]' "$(ctl stats)"
assert_fails "a full disk" 'cannot write' on h1 sh -c 'ibatctl ports >/dev/full'

refuses() { # REGEX ARGUMENT...
	assert_fails "ibatctl ${*:2}" "$1" ctl "${@:2}"
	assert_eq "is a wrong command line" 2 "$(status_of "${@:2}")"
}
refuses 'a command is needed'
refuses 'no command "port"' port
refuses 'takes no arguments' ports ibe0
refuses 'resolve' resolve
refuses 'not a MAC address' mac-to-path 02:00:00:12:34
refuses 'from 0 to 15, not "16"' resolve --sl 16 192.0.2.2
refuses 'not "-1"' resolve --service-id -1 192.0.2.2
refuses 'needs a value' resolve 192.0.2.2 --from
refuses '--colour is not an option' resolve --colour 192.0.2.2
refuses 'no interface "eth9"' resolve fe80::2%eth9

assert_match "--version" '^ibatctl [0-9]+\.[0-9]+' "$(ctl --version)"
for command in $(ctl --help | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\).*/\1/p'); do
	assert_match "$command --help has an example" "Example.*ibatctl $command" "$(ctl "$command" --help)"
done
