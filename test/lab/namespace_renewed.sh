#!/bin/bash
# SPDX-License-Identifier: MIT
# An adapter's NetNamespace is deleted, and made again under the same name.
# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

require ip nsenter
unshare --net true || skip "no network namespaces"
(: <>/dev/net/tun) || skip "/dev/net/tun cannot be opened"
name=$scratch/netns

has_own_namespace() { # PID
	[[ $(readlink "/proc/$1/ns/net") != "$(readlink /proc/self/ns/net)" ]]
}

make_namespace() {
	unshare --net sleep 600 &
	wait_until "there is a new namespace" has_own_namespace $!
	ln -sfn "/proc/$!/ns/net" "$name"
}

has_interface() {
	[[ $(nsenter --net="$name" ip link show ibe0) == *LOWER_UP* ]]
}

namespaces_held() {
	find "/proc/$daemon_pid/fd" -lname 'net:*' | wc -l
}

make_namespace
service_file '"Enabled"="1"' '"Link"="soft"' '"SoftLid"="1"' "\"NetNamespace\"=\"$name\"" |
	grep -v '"Enabled"="0"' >"$config"
daemon_start
wait_until "the interface is in the first" has_interface

make_namespace
wait_until "it moves to one that has taken the name" has_interface
wait_until "and the first is let go" prints 1 namespaces_held

kill $!
wait_until "with none the adapter is down" prints failed json '.[0].state' ibatctl ports --json
wait_until "and holds none" prints 0 namespaces_held
assert_fails "a lookup is refused" . ibatctl resolve 192.0.2.2

make_namespace
wait_until "until there is one again" has_interface
daemon_stop
