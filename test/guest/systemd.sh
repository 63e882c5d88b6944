#!/bin/bash
# SPDX-License-Identifier: MIT
# The unit under systemd itself: its confinement leaves ibatd all that it needs, to restart too.
# shellcheck source=test/support/systemd.sh
source "$(dirname "$0")/../support/systemd.sh"

journal_has() { # REGEX JOURNALCTL-OPTION...
	managed journalctl --no-pager --identifier ibatd "${@:2}" | grep -E "$1"
}

install_units
fabric_up -D 0x0b
ip netns add peer
ip link set ib1 netns peer
ip address add 192.0.2.1/24 dev ib0
ip link set ib0 up
ip -n peer address add 192.0.2.2/24 dev ib1
ip -n peer address add 198.51.100.2/24 dev ib1
ip -n peer link set ib1 up

systemd_start basic.target
managed systemctl start ibatd
assert_ok "once the unit has started, ibatd answers" ibatctl ports
becomes ib0 up
wait_until "it reaches the SA" prints "fe80::200:0:0:21 sa" resolve "dgid source" --from sa 192.0.2.2

ibatctl reg set Link verbs --adapter 0
ibatctl reg set Device simib0 --adapter 0
assert_match "it saves its settings" '"Link"' "$(tr -d '\0' </etc/ibat/ibat.reg)"
becomes ibe0 up
ip address add 198.51.100.1/24 dev ibe0
wait_until "it carries IP between a TAP and a queue pair" ping -c 1 -W 2 198.51.100.2

# The lines that the manual gives for the two settings that need more.
mkdir $units/ibatd.service.d
printf '%s\n' '[Service]' 'CapabilityBoundingSet=CAP_SYS_ADMIN CAP_SYS_PTRACE' \
	ReadOnlyPaths= ReadWritePaths=/run >$units/ibatd.service.d/more.conf
ibatctl reg set NetNamespace peer --adapter 0
assert_match "the doctor gives the line that a namespace needs" \
	'no-permission.*CapabilityBoundingSet=CAP_SYS_ADMIN CAP_SYS_PTRACE' "$(ibatctl doctor || true)"
ibatctl reg set ServeIbacm 1
assert_ok "it cannot write to /run" test ! -e /run/ibacm.sock
managed systemctl daemon-reload
managed systemctl restart ibatd
assert_ok "until it is allowed to" test -S /run/ibacm.sock
wait_until "it may enter a namespace now" ip -n peer link show ibe0

# Restarts under a librdmacm job on ib0, and pings from Linux's IPoIB to our queue pair.
main_pid() {
	managed systemctl show --value --property MainPID ibatd
}

undisturbed() {
	echo "$(main_pid) $(grep -c 'osm_pr_rcv_process: Requester' $opensm_log)" \
		"$(</sys/class/net/ibe0/carrier_changes)"
}

peer_follows() {
	local qpn
	qpn=$(printf %06x "$(fields qpn entry_of ibe0 ports)")
	[[ $(ip -n peer neighbour show 198.51.100.1) == *"lladdr 00:${qpn:0:2}:${qpn:2:2}:${qpn:4:2}:"* ]]
}

has_route() {
	[[ $(cm_addrinfo 192.0.2.2) != none ]]
}

upgrade() {
	managed env PATH=/usr/bin:/bin sh "$source_dir/debian/ibat.postinst" configure 1.0.0 2>&1
}

ibatctl reg delete NetNamespace --adapter 0
ibatctl reg set PathCacheTimeout 3600
ibatctl reg set PathRecordSource SA
becomes ibe0 up
becomes ib0 up
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
ip address add 198.51.100.1/24 dev ibe0
ip -n peer neighbour flush dev ib1
wait_until "the peer reaches our queue pair" ip netns exec peer ping -c 1 -W 2 198.51.100.1
wait_until "the kernel has its own paths" ping -c 1 -W 2 192.0.2.2
wait_until "librdmacm gets a route" has_route
cm_job 192.0.2.2 >/run/job &
job=$!
wait_until "a job runs" grep -q ready /run/job
ip netns exec peer ping -q -i 0.01 198.51.100.1 >/dev/null &
pinger=$!
before=$(undisturbed)
for _ in {1..19}; do
	ibatctl restart >/dev/null
done
rm -f /usr/sbin/policy-rc.d
cp --remove-destination "$build_dir/bin/ibatd" /usr/bin
assert_silent "an upgrade hands over too" upgrade
assert_eq "to the new file" /usr/bin/ibatd "$(managed readlink "/proc/$(main_pid)/exe")"
wait_limit=20 wait_until "the peer is told the new QPN" peer_follows
wait_until "and reaches it" ip netns exec peer ping -c 1 -W 2 198.51.100.1
kill $job $pinger
wait $job || fail "the job did not survive"
assert_match "the job had every route" '[1-9][0-9]* calls' "$(</run/job)"
assert_eq "the same process, no path query, no change of carrier" "$before" "$(undisturbed)"

ibatctl reg set ServeKernel 1
listener=$(awk '$2 == 20 && $4 == "00000004" { print $NF }' /proc/net/netlink)
ibatctl restart
assert_eq "the kernel's socket is handed over" "${listener:-none}" \
	"$(awk '$2 == 20 && $4 == "00000004" { print $NF }' /proc/net/netlink)"

managed systemctl reload ibatd
wait_until "the journal has the reload, at its level" journal_has ': the settings have been' -p 6..6
echo nonsense >/etc/ibat/ibat.reg
assert_fails "a broken file fails the reload" 'failed' managed systemctl reload ibatd
assert_match "an upgrade says so too" 'not restarted, and still serving.*ibat.reg' "$(upgrade)"
assert_eq "and ibatd goes on" "${before%% *} up" "$(main_pid) $(fields state entry_of ib0 ports)"

# A passive daemon answers a restart as release 1.0.0 does.
rm /etc/ibat/ibat.reg
printf '%s\n' '[Service]' ExecStart= 'ExecStart=/usr/bin/ibatd --passive' >$units/ibatd.service.d/old.conf
managed systemctl daemon-reload
managed systemctl restart ibatd
before=$(main_pid)
assert_silent "an upgrade from a daemon that cannot hand over" upgrade
assert_ne "has systemd restart it" "$before" "$(main_pid)"
managed systemctl stop ibatd
assert_eq "it stops cleanly" success "$(managed systemctl show --value --property Result ibatd)"
