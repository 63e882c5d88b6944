# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests of the registry: one ibatd with no lab around it, on the file $config.

# shellcheck source=test/support/assert.sh
source "$(dirname "${BASH_SOURCE[0]}")/assert.sh"

require jq iconv
export IBAT_RUNTIME_DIR=$scratch/run
config=$scratch/etc/ibat.reg
service_key='HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Services\ipoib\Parameters'
mkdir "$scratch/etc"

# service_file [LINE...]: settings under which the machine's own interfaces and devices are left alone.
service_file() {
	printf '%s\n' 'Windows Registry Editor Version 5.00' "[$service_key]" \
		'"Discover"="0"' '"Enabled"="0"' "$@"
}

daemon_start() {
	ibatd --config "$config" 2>"$scratch/ibatd.log" &
	daemon_pid=$!
	wait_until "ibatd answers" ibatctl reg get Discover
}

daemon_stop() {
	kill "$daemon_pid"
	wait "$daemon_pid"
}

# What regedit writes, given UTF-8 with bare line feeds.
as_regedit() {
	printf '\xff\xfe'
	sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16LE
}
