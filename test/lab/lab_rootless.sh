#!/bin/bash
# SPDX-License-Identifier: MIT
# An installed ibat-lab, away from the checkout, run by a user without privileges.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

require_lab
require cmake setpriv
[[ $EUID == 0 ]] || skip "only root can become another user; the other tests run rootless as it is"
if [[ ${1-} != --inside ]]; then
	unshare --mount true || skip "no mount namespaces"
	unshare --mount bash "$0" --inside || exit
	exit
fi

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups \
		env -i "PATH=$scratch/prefix/bin:/usr/bin:/bin" "$@"
}

cd "$scratch"
chmod 755 .
as_nobody unshare --map-root-user --net true || skip "user namespaces are not allowed"
install_into prefix
cp "$(find_opensm)" prefix/bin/
install -d -o 65534 home

# Only this test's mount namespace sees this device node.
mount -t tmpfs tun /dev/net
mknod -m 600 /dev/net/tun c 10 200
assert_fails "a closed /dev/net/tun is named" 'may not open /dev/net/tun' as_nobody ibat-lab up home/lab
chmod 666 /dev/net/tun

at_exit as_nobody ibat-lab down "$scratch/home/lab"
as_nobody ibat-lab up home/lab --qos qos-policy.conf --set PathRecordSource=SA
assert_eq "the daemon is not root" 65534 "$(stat -c %u "/proc/$(<home/lab/h1/ibatd.pid)")"
assert_eq "a peer resolves" '["sa",100,2]' "$(json '[.source, .rate_gbps, .sl]' \
	as_nobody ibat-lab exec home/lab h1 ibatctl resolve 192.0.2.2 --json)"
as_nobody ibat-lab restart home/lab h2
wait_until "and answers a ping" as_nobody ibat-lab exec home/lab h1 ping -c 1 -W 1 192.0.2.2
as_nobody ibat-lab down home/lab
assert_silent "down removes the lab" find home/lab -name live -o -name '*.pid'

rm prefix/bin/opensm
[[ ! -d $system_cache ]] || mount -t tmpfs empty "$system_cache"
if [[ -e /usr/sbin/opensm ]]; then
	skip_check "a start without OpenSM" "OpenSM is installed"
else
	assert_fails "without OpenSM it says how to get it" \
		'Do not install.*ibat-lab fetch-opensm' as_nobody ibat-lab up home/lab
fi
