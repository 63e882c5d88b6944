# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For guest tests with two hosts, each a network namespace: "linux" on simib0, "ours" on simib1.

# shellcheck source=test/support/guest.sh
source "$(dirname "${BASH_SOURCE[0]}")/guest.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

export IBAT_RUNTIME_DIR=/run/ibat

on() { # HOST COMMAND...
	ip netns exec "$@"
}

start_on() { # HOST COMMAND...
	ip netns exec "$@" &
}

reaches() { # HOST PING-ARGUMENT...
	on "$1" ping -c 1 -W 2 "${@:2}"
}

ibatd_start() { # VALUE: a line of the .reg file, for every adapter
	cat >"$scratch/ibat.reg" <<-END
		Windows Registry Editor Version 5.00

		[HKEY_LOCAL_MACHINE\\SYSTEM\\CurrentControlSet\\Services\\ipoib\\Parameters]
		"Device"="simib1"
		"Discover"="0"
		$1

		[HKEY_LOCAL_MACHINE\\SYSTEM\\CurrentControlSet\\Control\\Class\\{4D36E972-E325-11CE-BFC1-08002BE10318}\\0000]
		"Link"="verbs"
	END
	ibatd --config "$scratch/ibat.reg" &
	ibatd=$!
}

ibatd_stop() {
	end_job "$ibatd"
}
