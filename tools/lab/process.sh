# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $live is ibat-lab's
# The lab's background processes. Each has a name, and a record $live/NAME.process of its pid and
# start time, so that a recycled pid is never signalled.

wait_limit=${IBAT_LAB_TIMEOUT:-60}

start_time() { # PID: fails unless it is running
	local stat fields
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
	read -ra fields <<<"${stat##*) }"
	# A zombie holds its descriptors until its last thread has gone.
	[[ ${fields[0]} != Z || ${fields[17]} -gt 1 ]] && echo "${fields[19]}"
}

pid_of() { # NAME
	local pid
	read -r pid _ <"$live/$1.process" && echo "$pid"
}

alive() { # NAME
	local pid started
	{ read -r pid started <"$live/$1.process"; } 2>/dev/null || return 1
	[[ -n $started && $(start_time "$pid") == "$started" ]]
}

# Whoever reads our output, or holds a lock for us, must not have to wait for the lab to end.
close_inherited() {
	local fd
	for fd in "/proc/$BASHPID/fd/"*; do
		fd=${fd##*/}
		((fd < 3)) || exec {fd}>&-
	done
}

# spawn NAME OUTPUT-FILE COMMAND...: its input is a FIFO, opened read-write so that it never ends.
# It runs in $live, because libumad2sim litters the current directory.
spawn() {
	local name=$1 output=$2
	shift 2
	rm -f "$live/$name.input"
	mkfifo -m 600 "$live/$name.input"
	ln -sf -- "$output" "$live/$name.output"
	: >>"$output"
	(close_inherited && cd "$live" && exec setsid "$@") <>"$live/$name.input" >>"$output" 2>&1 &
	echo "$! $(start_time $!)" >"$live/$name.process"
	disown
}

signal() { # NAME SIGNAL
	! alive "$1" || kill "-$2" "$(pid_of "$1")" 2>/dev/null || true
}

reap() { # NAME: waits for its end, and forces it after ten seconds
	local start=$SECONDS
	while alive "$1"; do
		((SECONDS - start < 10)) || signal "$1" KILL
		((SECONDS - start < 20)) || die "$1 (pid $(pid_of "$1")) does not stop"
		sleep 0.02
	done
	rm -f "$live/$1.process"
}

stop_all() { # PATTERN [SIGNAL]
	local names name
	mapfile -t names < <(cd "$live" && compgen -G "$1.process")
	for name in "${names[@]%.process}"; do
		signal "$name" "${2:-TERM}"
		signal "$name" CONT
	done
	for name in "${names[@]%.process}"; do
		reap "$name"
	done
}

await() { # NAME COMMAND...: repeats COMMAND until it succeeds, for as long as NAME runs
	local name=$1 end=$((SECONDS + wait_limit))
	shift
	until "$@"; do
		alive "$name" || die "$name has exited: $(tail -n 5 "$live/$name.output")"
		((SECONDS < end)) ||
			die "$name was not ready in $wait_limit s: $(tail -n 5 "$live/$name.output")"
		sleep 0.02
	done
}

size_of() { # FILE
	stat -Lc %s -- "$1" 2>/dev/null || echo 0
}

written_since() { # FILE OFFSET GREP-ARGUMENT...
	grep -qa "${@:3}" < <(tail -c "+$(($2 + 1))" -- "$1" 2>/dev/null)
}

# ask NAME INPUT END: types INPUT at a console, and prints the answer up to END.
ask() (
	local output=$live/$1.output offset answer
	exec 9>>"$output"
	flock 9
	offset=$(size_of "$output")
	printf '%s\n' "$2" 1<>"$live/$1.input"
	await "$1" written_since "$output" "$offset" -F -- "$3"
	answer=$(tail -c "+$((offset + 1))" "$output")
	printf '%s' "${answer%%"$3"*}" | sed -E 's/^(sim> )+//; /^$/d'
)
