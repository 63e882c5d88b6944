#!/bin/bash
# SPDX-License-Identifier: MIT
# The stock CNI plugins, with the manual's configurations.
# shellcheck source=test/support/containers.sh
source "$(dirname "$0")/../support/containers.sh"

require socat
plugins=$(cached containernetworking-plugins || true)/usr/lib/cni
[[ -x $plugins/bridge ]] || skip "containernetworking-plugins is missing"
lab_up --hosts h1,h2,h3
bridge_up h1

attach() { # PLUGIN CONTAINER: prints the address
	recipe "With the $1 plugin" | jq --arg leases "$scratch/leases" '.ipam.dataDir = $leases' |
		on "${container_host[$2]}" env CNI_COMMAND=ADD "CNI_CONTAINERID=$2" CNI_IFNAME=eth0 \
			"CNI_NETNS=/proc/${container_pid[$2]}/ns/net" "CNI_PATH=$plugins" "$plugins/$1" |
		jq -er '.ips[0].address | sub("/.*"; "")'
}

container_make bridged h1
container_make direct h3
bridged=$(attach bridge bridged)
direct=$(attach macvlan direct)
for container in bridged direct; do
	wait_until "$container reaches another host at the full MTU" \
		on $container ping -c 1 -W 1 -M 'do' -s 2016 192.0.2.2
done
assert_tcp "TCP from one container to the other" bridged direct "$direct" 1000000
assert_tcp "and back" direct bridged "$bridged" 1000000
wait_until "the bridged one reaches its host" reaches bridged 192.0.2.1
