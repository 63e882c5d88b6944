# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $dir, $live, $hosts and $settings are ibat-lab's
# The hosts: each is a network namespace, and an ibatd that keeps its interface there.

# ibsim serves ten processes: these, OpenSM, and one for saquery or a standby.
max_simulated_hosts=8
max_hosts=128 # as many as a soft fabric takes

hosts_check() { # WITH-SM HOST...
	local with_sm=$1 host seen=' '
	shift
	(($#)) || die "the topology has no hosts (lines that start with Ca, as plain ibnetdiscover prints them)"
	(($# <= max_hosts)) || die "a lab has at most $max_hosts hosts"
	! $with_sm || (($# <= max_simulated_hosts)) ||
		die "ibsim has room for $max_simulated_hosts hosts; --no-sm has for $max_hosts"
	for host; do
		[[ $host =~ ^[[:alnum:]][[:alnum:]_-]{0,47}$ && $host != live ]] ||
			die "'$host' cannot name a host: use up to 48 letters, digits, - and _"
		[[ $seen != *" $host "* ]] || die "--hosts names $host twice"
		seen+="$host "
		! $with_sm || grep -qxF "$host" < <(topology_nodes 'Ca|Hca') ||
			die "the topology has no host $host"
	done
}

host_number() { # HOST
	local line
	line=$(grep -nxF -- "$1" "$live/hosts") ||
		die "the lab has no host $1, only $(paste -sd, "$live/hosts")"
	echo "${line%%:*}"
}

reg_value() { # NAME=VALUE
	local text=${1//\\/\\\\}
	text=${text//\"/\\\"}
	printf '"%s"="%s"\n' "${text%%=*}" "${text#*=}"
}

host_configure() { # HOST
	local root='HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet' value
	local values=("NetNamespace=/proc/$(pid_of "host.$1")/ns/net" "SoftFabric=$live/fabric")
	has_subnet || values+=("SoftLid=$((10 + $(host_number "$1")))")
	printf '%s\n' 'Windows Registry Editor Version 5.00' '' "[$root\\Services\\ipoib\\Parameters]"
	for value in "${values[@]}" "${settings[@]}"; do
		reg_value "$value"
	done
	printf '%s\n' '' "[$root\\Control\\Class\\{4D36E972-E325-11CE-BFC1-08002BE10318}\\0000]"
	reg_value Link=soft
	reg_value Interface=ibe0
}

host_start() { # HOST
	local launch
	if has_subnet; then
		attaching "$1"
		launch=("${attach[@]}")
	else
		entering lab
		launch=("${enter[@]}" env)
	fi
	spawn "ibatd.$1" "$dir/$1/ibatd.log" "${launch[@]}" "IBAT_RUNTIME_DIR=$live/run/$1" \
		ibatd --config "$dir/$1/ibat.reg"
	pid_of "ibatd.$1" >"$dir/$1/ibatd.pid"
}

host_ctl() { # HOST IBATCTL-ARGUMENT...
	IBAT_RUNTIME_DIR=$live/run/$1 ibatctl "${@:2}"
}

host_ports() { # HOST
	host_ctl "$1" ports --json 2>/dev/null
}

# In the file, a misspelt name is kept and a wrong value means the default. `reg set` refuses both.
host_check_settings() { # HOST
	local setting error
	for setting in "${settings[@]}"; do
		await "ibatd.$1" host_ports "$1" >/dev/null
		error=$(host_ctl "$1" reg set -- "${setting%%=*}" "${setting#*=}" 2>&1) ||
			die "--set $setting: ${error#ibatctl: }"
	done
}

# Whether each link is up, or down for a reason that waiting will not cure.
host_settled() { # HOST
	local ports
	ports=$(host_ports "$1") || return
	! has_subnet || sm_running || return 0
	jq -e 'all(.state | IN("up", "rate-mismatch", "mtu-mismatch", "no-pkey", "refused", "failed",
		"interface-down"))' <<<"$ports" >/dev/null
}

host_finish() { # HOST
	local number reason
	number=$(host_number "$1")
	await "ibatd.$1" host_settled "$1"
	while read -r reason; do
		say "$1 stays down: $reason"
	done < <(host_ports "$1" | jq -r '.[] | select(.state != "up") | "\(.reason) (\(.state))"')
	entering "host.$1"
	"${enter[@]}" ip address replace "192.0.2.$number/24" broadcast + dev ibe0 ||
		die "$1 has no ibe0: $(tail -n 5 "$dir/$1/ibatd.log")"
	"${enter[@]}" ip address replace "2001:db8::$number/64" dev ibe0 nodad 2>/dev/null ||
		say "$1 has no IPv6, which needs an MTU of 1280 and a kernel that has it enabled"
}

hosts_up() {
	local host
	printf '%s\n' "${hosts[@]}" >"$live/hosts"
	for host in "${hosts[@]}"; do
		mkdir -p -- "$dir/$host"
		(umask 022 && mkdir -p "$live/run/$host")
		ln -sfT "$live/run/$host" "$dir/$host/run"
		namespace_make_host "$host"
		host_configure "$host" >"$dir/$host/ibat.reg"
		: >"$dir/$host/ibatd.log"
	done
	for host in "${hosts[@]}"; do
		host_start "$host"
	done
	host_check_settings "${hosts[0]}"
	for host in "${hosts[@]}"; do
		host_finish "$host"
	done
}

hosts_forget() {
	local host
	[[ -e $live/hosts ]] || return 0
	while read -r host; do
		rm -f -- "$dir/$host/ibatd.pid" "$dir/$host/run"
	done <"$live/hosts"
}

host_stop() { # HOST
	host_number "$1" >/dev/null
	stop_all "ibatd.$1"
	rm -f -- "$dir/$1/ibatd.pid"
}

host_restart() { # HOST
	host_stop "$1"
	host_start "$1"
	host_finish "$1"
}

# Like `ip netns exec`, this mounts the host's own /sys, where the kernel allows it.
host_exec() { # HOST COMMAND...
	host_number "$1" >/dev/null
	entering "host.$1"
	IBAT_RUNTIME_DIR=$live/run/$1 exec "${enter[@]}" unshare --mount --propagation slave \
		sh -c 'mount -n -t sysfs sysfs /sys 2>/dev/null; exec "$@"' ibat-lab "${@:2}"
}
