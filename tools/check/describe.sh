# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What a reader of the report must know of a node. These functions are also sent to the peer.

show_files() { # DIRECTORY NAME...: those that can be read
	local name value
	for name in "${@:2}"; do
		! { read -r value <"$1/$name"; } 2>/dev/null || printf ', %s %s' "${name##*/}" "${value:-unknown}"
	done
	echo
}

describe_device() { # SYSFS-DIRECTORY
	local driver=none port
	[[ ! -e $1/device/driver ]] || driver=$(realpath "$1/device/driver")
	printf 'adapter %s: driver %s' "${1##*/}" "${driver##*/}"
	[[ ! -e $1/device/physfn ]] || printf ', a virtual function'
	show_files "$1" device/driver/module/version fw_ver hca_type board_id node_guid \
		device/{vendor,device,sriov_numvfs}
	for port in "$1"/ports/*; do
		printf '  port %s' "${port##*/}"
		show_files "$port" link_layer state rate lid lid_mask_count sm_lid
	done
}

# The library's file name ends in rdma-core's release, whatever the distribution.
describe_rdma_core() {
	local library
	library=$(PATH=$PATH:/usr/sbin:/sbin ldconfig -p | sed -n '/libibverbs\.so\.1 /{s/.*=> //p;q}')
	[[ -z $library ]] || library=$(realpath "$library")
	echo "rdma-core: ${library:-libibverbs was not found}"
}

describe_node() {
	local device
	echo "kernel: $(uname -nsrvm)"
	sed -n 's/^PRETTY_NAME=/system: /p' /etc/os-release
	describe_rdma_core
	for device in /sys/class/infiniband/*; do
		if [[ -e $device ]]; then describe_device "$device"; else echo "no RDMA adapter"; fi
	done
	ibatctl --version && ibatctl ports
}

list_settings() {
	local number
	echo '"service"' && ibatctl reg list --json
	for number in $(ibatctl ports | sed -n 's/^ *Adapter  *//p'); do
		echo "\"adapter $number\"" && ibatctl reg list --json --adapter "$number"
	done
}

describe_daemon() {
	list_settings | jq -r '(strings | . + ":"), (arrays[] | select(.origin != "default") | "  \(.name)=\(.text)")'
	ibatctl groups
	ibatctl stats --prometheus | sed '/^#/d; / 0$/d'
	! type -P journalctl >/dev/null || journalctl --quiet --no-pager --unit ibatd --lines 30
}

on_peer() { # FUNCTION: one of the above
	there bash -c "$(declare -f show_files list_settings describe_{device,rdma_core,node,daemon}); $1"
}
