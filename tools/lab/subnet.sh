# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $dir, $live, $data_dir and $lab_preload are ibat-lab's
# The management side: ibsim simulates the switches and ports, and a real OpenSM manages them.

sm_prompt='OpenSM $ '
# Errors, information and debugging: the last names each SA request and who made it.
sm_log_level=0x0b

find_preload() {
	compgen -G '/usr/lib/*/umad2sim/libumad2sim.so' ||
		compgen -G '/usr/lib*/umad2sim/libumad2sim.so'
}

subnet_check_tools() {
	local opensm
	need ibsim ibsim-utils
	find_preload >/dev/null || die "libumad2sim.so is missing; Debian has it in libumad2sim0"
	[[ -r $lab_preload ]] || die "$lab_preload is missing"
	opensm=$(find_opensm) && [[ $(ldd "$opensm" 2>&1) != *'not found'* ]] && return
	die "OpenSM is missing. Do not install the package opensm, which starts a subnet manager on" \
		"every port of this machine. Install its libraries and unpack it instead:
    sudo apt-get install --no-install-recommends libopensm9 libosmcomp5 libosmvendor5 libwrap0
    ibat-lab fetch-opensm"
}

# ibsim and OpenSM misread a byte-order mark, other systems' line ends and an unfinished last line.
copy_text() { # FROM TO
	local text
	text=$(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g' -- "$1")
	printf '%s\n' "$text" >"$2"
}

check_node() { # NODE
	grep -qxF -- "$1" < <(topology_nodes 'Switch|Ca|Hca') || die "the topology has no node $1"
}

has_subnet() {
	[[ -e $live/opensm.conf ]]
}

need_ibsim() {
	has_subnet || die "the lab in $dir was started with --no-sm"
	alive ibsim || die "ibsim has exited: $(tail -n 5 "$dir/ibsim.log")"
}

ibsim_console() { # LINE
	local end="#end-$BASHPID-$RANDOM." # ibsim echoes comments
	need_ibsim
	((${#1} < 126)) || die "ibsim's console takes at most 125 characters"
	ask ibsim "$1"$'\n'"$end" "$end"
}

# A large fabric's answer has megabytes of forwarding tables, too much for a shell variable.
ibsim_dump() {
	local log=$dir/ibsim.log offset
	offset=$(size_of "$log")
	echo Dump 1<>"$live/ibsim.input"
	await ibsim written_since "$log" "$offset" -E '^# +dumped [0-9]+ nodes'
	tail -c "+$((offset + 1))" -- "$log"
}

# ibsim has ten slots for clients, and does not notice when one is killed.
free_dead_slots() (
	local slot pid
	exec 8>>"$live/slots.lock"
	flock 8
	while read -r _ slot _ pid _; do
		! start_time "$pid" >/dev/null || continue
		# Look again: it may have left properly, and the slot be another's by now.
		[[ $(ibsim_console Attached) != *"Client $slot pid $pid "* ]] ||
			ibsim_console "X ${slot%:}" >/dev/null
	done < <(ibsim_console Attached | grep '^Client ')
)

# attaching NODE: sets $attach to the words that run a libibumad program on that node.
attaching() {
	local preload
	need_ibsim
	free_dead_slots
	preload=$(find_preload)
	entering lab
	attach=("${enter[@]}" env IBSIM_SOCKNAME=ibat-lab "SIM_HOST=$1"
		"LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$live/preload.so:${preload%%$'\n'*}"
		"ASAN_OPTIONS=verify_asan_link_order=0:suppressions='$data_dir/asan.supp':${ASAN_OPTIONS-}"
		"TSAN_OPTIONS=suppressions='$data_dir/tsan.supp':${TSAN_OPTIONS-}")
}

subnet_exec() { # NODE COMMAND...
	local program
	check_node "$1"
	program=$(type -P -- "$2") || die "$2: command not found"
	program=$(realpath -s -- "$program")
	attaching "$1"
	cd "$live" || exit
	IBAT_RUNTIME_DIR=$live/run/$1 exec "${attach[@]}" "$program" "${@:3}"
}

ibsim_start() {
	local sizes
	read -ra sizes < <(topology_ibsim_sizes)
	: >"$dir/ibsim.log"
	entering lab
	spawn ibsim "$dir/ibsim.log" "${enter[@]}" env IBSIM_SOCKNAME=ibat-lab \
		ibsim -s "${sizes[@]}" "$live/dir/ibsim.topo"
	ibsim_console '' >/dev/null
}

# A standby takes over in two seconds with this polling, and in a minute with OpenSM's own.
sm_configure() { # PARTITIONS QOS
	if [[ -n $1 ]]; then
		copy_text "$1" "$dir/lab.partitions"
	else
		echo 'Default=0x7fff, ipoib : ALL=full ;' >"$dir/lab.partitions"
	fi
	[[ -z $2 ]] || copy_text "$2" "$dir/lab.qos"
	cat >"$live/opensm.conf" <<-END
		partition_config_file $live/dir/lab.partitions
		qos $([[ -n $2 ]] && echo TRUE || echo FALSE)
		qos_policy_file $live/dir/lab.qos
		prefix_routes_file $live/none
		per_module_logging_file $live/none
		torus_config $live/none
		lmc $(topology_lmc)
		console local
		force_log_flush TRUE
		fsync_high_avail_files FALSE
		sminfo_polling_timeout 500
		polling_retry_number 2
	END
	echo 15 >"$live/priority"
}

# Each OpenSM gets a lower priority than the one before, because a handover between two live ones
# usually hangs on ibsim.
sm_start() { # NAME NODE OPTION...
	local name=$1 node=$2 log=$live/dir/$1.log cache=$live/dir/$1.cache priority offset
	shift 2
	! alive "$name" || die "OpenSM already runs on $node"
	priority=$(<"$live/priority")
	echo $((priority ? priority - 1 : 0)) >"$live/priority"
	offset=$(size_of "$log")
	mkdir -p "$cache"
	: >"$live/$name.console"
	attaching "$node"
	spawn "$name" "$live/$name.console" "${attach[@]}" "OSM_CACHE_DIR=$cache" "OSM_TMP_DIR=$cache" \
		"$(find_opensm)" -F "$live/opensm.conf" -f "$log" -p "$priority" -D $sm_log_level "$@"
	pid_of "$name" >"$dir/$name.pid"
	await "$name" written_since "$log" "$offset" -E 'SUBNET UP|Entering STANDBY'
	await "$name" grep -qF "$sm_prompt" "$live/$name.console"
}

sm_home() {
	topology_nodes 'Switch|Ca|Hca' | sed -n 1p
}

sm_running() {
	local record
	for record in "$live"/opensm*.process; do
		! alive "$(basename "$record" .process)" || return 0
	done
	return 1
}

sm_command() { # [--node NODE] VERB-OR-LINE...
	local name=opensm node
	need_ibsim
	node=$(sm_home)
	if [[ $1 == --node ]]; then
		(($# > 2)) || misuse "sm --node needs a node and a command"
		check_node "$2"
		[[ $2 == "$node" ]] || name=opensm-${2//[^[:alnum:]]/_} node=$2
		shift 2
	fi
	case $1 in
	start) sm_start "$name" "$node" "${@:2}" ;;
	stop | kill)
		stop_all "$name" "$([[ $1 == kill ]] && echo KILL || echo TERM)"
		rm -f -- "$dir/$name.pid"
		free_dead_slots
		;;
	*)
		alive "$name" || die "OpenSM is not running on $node"
		if [[ $1 == reload ]]; then
			signal "$name" HUP
		else
			ask "$name" "$*" "$sm_prompt"
		fi
		;;
	esac
}

subnet_up() { # PARTITIONS QOS
	local errors
	rm -rf -- "$dir"/opensm{,-*}.{cache,log}
	# LD_PRELOAD cannot hold a path with a space or a colon.
	ln -s -- "$lab_preload" "$live/preload.so"
	sm_configure "$1" "$2"
	ibsim_start
	# Logging the first sweep of a large fabric in full would take longer than the sweep.
	sm_start opensm "$(sm_home)" -D 0x03
	# OpenSM carries on without a policy that it cannot read.
	if errors=$(grep -ahE -m 3 'PARSE ERROR|ERR AC[0-9A-F]{2}' "$dir/opensm.log"); then
		die "OpenSM rejects the partitions or the QoS policy: $errors"
	fi
	ask opensm "loglevel $sm_log_level" "$sm_prompt" >/dev/null
}
