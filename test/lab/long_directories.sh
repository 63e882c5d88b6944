#!/bin/bash
# SPDX-License-Identifier: MIT
# Every socket works in a directory whose path does not fit in a socket address.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

require socat od basenc
[[ $(printf '\1\0' | od -An -d) == *' 1' ]] || skip "the messages here are little-endian"
((${#scratch} < 90)) || skip "TMPDIR is too long"

make_directory() { # LENGTH: prints its path
	local path=$scratch/$1
	while (($1 - ${#path} > 201)); do
		path+=/$(printf %0100d 0)
	done
	path+=/$(printf "%0$(($1 - ${#path} - 1))d" 0)
	mkdir -p "$path"
	echo "$path"
}

in_runtime_dir() { # COMMAND...
	on h1 env "IBAT_RUNTIME_DIR=$runtime_dir" "$@"
}

exchange() { # SOCAT-ADDRESS HEX
	basenc --base16 -d <<<"$2" | on h1 socat -t 30 - "$1" | basenc --base16 -w 0
}

fabric=$(make_directory 1000)/made/by/ibatd
acm=$(make_directory 1023)
lab_up --no-sm --set "SoftFabric=$fabric"
wait_until "links meet in a long SoftFabric" reaches h1 192.0.2.2
assert_eq "which is private" 700 "$(stat -c %a "$fabric")"

set_on h1 IbacmDirectory "$acm"
set_on h1 ServeIbacm 1
assert_match "a long IbacmDirectory is served" ^0182 \
	"$(cd "$acm" && exchange UNIX-CONNECT:ibacm.sock 01020000000010001122334455667788)"
set_on h2 IbacmDirectory "$acm"
assert_match "and a second provider leaves it alone" 'another stand-in holds.*stop it for good' \
	"$(on h2 ibatctl reg set ServeIbacm 1 2>&1)"

on h1 ibatctl reg delete SoftFabric >/dev/null
ibat-lab stop "$lab" h1

# The socket's path fits at 96, and no longer at 97.
for length in 96 97 104 4095; do
	runtime_dir=$(make_directory $length)
	assert_eq "the directory's length" $length ${#runtime_dir}
	assert_fails "$length: with no provider, a client says so" 'not running in .*; start it' \
		in_runtime_dir ibatctl ports
	# Without SoftFabric, the link is in the runtime directory.
	(cd "$runtime_dir" && ln -s "$fabric" fabric)
	start_on h1 env "IBAT_RUNTIME_DIR=$runtime_dir" ibatd --config "$lab/h1/ibat.reg"
	daemon=$!
	wait_until "$length: ibatctl" prints 12 json .dlid in_runtime_dir ibatctl resolve --json 192.0.2.2
	assert_json "$length: a queue" '[12,11]' 'map(.dlid)' \
		"$(in_runtime_dir ibatctl resolve --json 192.0.2.{2,1})"
	assert_match "$length: the device" 'dlid: 12' "$(in_runtime_dir ibat-legacy-resolve 192.0.2.{1,2})"
	assert_eq "$length: the shared table" $'12 0\n12 0' \
		"$(printf '%s ip 192.0.2.2\n' ask peek | in_runtime_dir long_client)"

	start_on h1 env "IBAT_RUNTIME_DIR=$runtime_dir" ibat-wine-relay >/dev/null
	relay=$!
	wait_until "$length: the relay listens" listening h1 7079
	# PORTS, in version 5, gives no error and 32 bytes.
	assert_match "$length: it reaches the provider" ^0000000020000000 \
		"$(exchange TCP:127.0.0.1:7079 0100A71B04202200040000002000000005000000)"
	kill $relay $daemon
	wait $relay || true
	wait $daemon
done

assert_fails "past PATH_MAX, the cause is named" 'File name too long' \
	on h1 env "IBAT_RUNTIME_DIR=$runtime_dir/x" ibatd --config "$lab/h1/ibat.reg"
