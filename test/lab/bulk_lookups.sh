#!/bin/bash
# SPDX-License-Identifier: MIT
# The queue, and ibatctl resolve with many destinations.
# shellcheck source=test/support/long_client.sh
source "$(dirname "$0")/../support/long_client.sh"

hosts=$scratch/hosts

# h1 with names of the test's own, and no other way to look one up.
# shellcheck disable=SC2016 # the inner shell expands these
with_names() { # COMMAND...
	on h1 sh -c 'mount --bind "$0/names" /etc/hosts && mount --bind "$0/nsswitch" /etc/nsswitch.conf &&
		exec "$@"' "$scratch" "$@"
}

resolve() { # ARGUMENT...
	with_names ibatctl resolve "$@"
}

prologue() { # NODELIST: with the suffix -ib, and a log of the test's own
	mkdir -p "$scratch/bin"
	printf '#!/bin/sh\ncat >"%s"\n' "$scratch/prologue.log" >"$scratch/bin/logger"
	chmod +x "$scratch/bin/logger"
	sed 's/^suffix=$/&-ib/' "$source_dir/system/slurm-prolog" >"$scratch/prologue"
	with_names env "PATH=$scratch/bin:$PATH" SLURM_JOB_ID=7 "SLURM_NODELIST=$1" \
		sh "$scratch/prologue"
}

reads_as() { # WHAT DLIDS PRINTF-FORMAT
	# shellcheck disable=SC2059
	printf "$3" >"$hosts"
	assert_json "$1" "$2" 'map(.dlid)' "$(resolve --json --hosts "$hosts")"
}

refuses() { # WHAT REGEX PRINTF-FORMAT
	# shellcheck disable=SC2059
	printf "$3" >"$hosts"
	assert_fails "$1" "$2" resolve --hosts "$hosts"
}

submit() { # TIMEOUT-MS FIRST-ADDRESS COUNT
	[[ $(client submit "$@") == ok ]] || fail "cannot submit $*"
}

peek_after_queue() { # IP
	submit 0 "$1" 1
	client collect 1 >/dev/null
	client peek ip "$1"
}

printf '%s\n' '127.0.0.1 localhost' '192.0.2.2 two' '203.0.113.3 three' '192.0.2.3 three' \
	'203.0.113.2 n02' '192.0.2.1 n01-ib' '192.0.2.2 n02-ib' '192.0.2.3 n03-ib' >"$scratch/names"
echo 'hosts: files' >"$scratch/nsswitch"
lab_up --hosts h1,h2,h3

no_sa_retries h1
before=$(path_queries h1)
assert_json "GIDs that were never heard" '[[15,"sa"],[14,"sa"],[15,"sa"]]' 'map([.dlid, .source])' \
	"$(resolve --json --from sa --gid fe80::2:0:0:{51,41,51})"
assert_eq "with one query for each" 2 $(($(path_queries h1) - before))
assert_json "one GID gives one object" 14 .dlid "$(resolve --json --from sa --gid fe80::2:0:0:41)"
assert_fails "an IP address is no GID" 'is not a GID' resolve --gid 192.0.2.2

assert_json "a failure keeps its place" '[["192.0.2.9",null,true],["2001:db8::3",13,false]]' \
	'map([.destination, .dlid, has("error")])' \
	"$(resolve --json 192.0.2.9 2001:db8::3 2>/dev/null || true)"
assert_fails "and sets the status" '198.51.100.1 is not on.*1 of 2 destinations' \
	resolve 192.0.2.2 198.51.100.1
assert_match "people get a table" $'^Destination +Source.*\n192.0.2.2 +broadcast +fe80::2:0:0:21 +12 ' \
	"$(resolve 192.0.2.2 192.0.2.3)"

reads_as "Open MPI's host file" '[12,13]' '# the job\n two slots=4 max_slots=8\n\n192.0.2.3 # spare\n'
reads_as "MPICH's" '[12,13,13]' 'two:4\n192.0.2.3:2\n2001:db8::3\n'
reads_as "a line for each process" '[12,12]' 'two\ntwo\n'
reads_as "the form of /etc/hosts" '[13]' '192.0.2.3\tthree three-ib\n'
reads_as "as Notepad saves it" '[12,13]' '\xef\xbb\xbf192.0.2.2\r\n192.0.2.3'
reads_as "a name with an address on another link too" '[13]' 'three\n'
assert_json "standard input, after the arguments" '[13,12]' 'map(.dlid)' \
	"$(resolve --json --hosts - 192.0.2.3 <<<two)"
reads_as "two hosts on a line" '[12,12,13]' 'two\r\n192.0.2.2,192.0.2.3\r\n'
reads_as "two names" '[12,13]' 'me@two three\n'
reads_as "ibacm's hosts file" '[12,13]' 'two fe80::2:0:0:21\n192.0.2.3 fe80::2:0:0:31\n'
refuses "one that is out of date" 'line 1: two has the GID fe80::2:0:0:21, not fe80::2:0:0:31' \
	'two fe80::2:0:0:31\n'
refuses "a bad line" 'line 2: .*lacks a ].*line 3: .*2 of 4 destinations' 'two\nn[1-\nn\xe9\nthree\n'
assert_json "spares the others" '[["two",12],["n[1-",null],["n?",null],["three",13]]' \
	'map([.destination, .dlid])' "$(resolve --json --hosts "$hosts" 2>/dev/null || true)"
refuses "a short address" 'line 1: "192.0.2" is not an IP address' '192.0.2\n'
refuses "a padded one" '"192.0.2.010" is not' '192.0.2.010\n'
refuses "an unknown name" 'line 2: cannot find the address of four' 'two\nfour\n'
refuses "a list without its brackets" 'line 1: "2" is a number, not a host.*2 of 3 destinations' 'two,2,3\n'
assert_match "a number that may be a host or a count" 'line 1: a number after a comma' \
	"$(resolve --hosts - <<<192.0.2.2,3 2>&1)"
refuses "a management name" 'line 2: n02: 203.0.113.2 is not on the link.*use --suffix' 'two\nn02\n'
refuses "UTF-16" 'save it as UTF-8' '\xff\xfet\0w\0o\0'
refuses "only comments" 'names no host' '# none\n'
assert_fails "an endless file" 'over the limit' resolve --hosts /dev/zero

assert_json "a name as an argument" 13 .dlid "$(resolve --json three)"
assert_json "explained" 13 .dlid "$(resolve --json --explain three)"
assert_fails "an unknown one" 'cannot find the address of four' resolve four
assert_json "a list with a suffix" '[["n02-ib",12],["n03-ib",13]]' 'map([.destination, .dlid])' \
	"$(resolve --json --suffix -ib 'n[02-03]')"
assert_json "a list of one is still an array" '[12]' 'map(.dlid)' "$(resolve --json 'n[02]-ib')"

before=$(path_queries h1)
assert_ok "Slurm's prologue succeeds though a node is unknown" prologue 'n[01-04]'
assert_match "which it logs" 'address of n04-ib.*1 of 4 destinations' "$(<"$scratch/prologue.log")"
assert_eq "it asks the SA for the others" $((before + 3)) "$(path_queries h1)"
assert_ok "the job gets their paths" resolve --from sa 192.0.2.{1,2,3}
assert_eq "without asking again" $((before + 3)) "$(path_queries h1)"

assert_json "this node, by a loopback address, needs no path" '[[1],[]]' '[[.adapters[].peers], .failures]' \
	"$(with_names ibatctl prefetch --json localhost two two)"
assert_json "an audit by name" 13 '.peers[] | select(.ip == "192.0.2.3").sa.dlid' \
	"$(with_names ibatctl audit --json --suffix -ib n03)"

assert_json "ibat-rate" '["legacy",3,true]' '[.call, .peers, .per_second > 0]' \
	"$(on h1 ibat-rate --json --call legacy --threads 2 --seconds 0.05 --count 3 192.0.2.1)"
assert_json "threads against one" '[2,true]' '[.peers, .speedup > 0]' \
	"$(on h1 ibat-rate --json --call mac-to-path --threads 2 --speedup --seconds 0.05 192.0.2.{2,3})"
# However busy the machine, one processor gives no more time than has passed.
processor=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
assert_json "threads that wait for a processor do not inflate the rate" true '.[0].seconds >= .[1] / 2' \
	"$(on h1 taskset -c "$processor" bash -c 'LC_ALL=C TIMEFORMAT=%U
		time ibat-rate --json --call memory --threads 200 --seconds 0.01 192.0.2.2' 2>&1 | jq -s .)"

ibat-lab restart "$lab" h1
on h1 ip address add 198.18.0.1/15 dev ibe0
client_start

submit 0 192.0.2.100 3
submit 0 192.0.2.2 2
assert_eq "silent peers come last" "ok:2 EHOSTDOWN:3" "$(client collect 5)"
submit 0 192.0.2.100 1
submit 50 192.0.2.101 1
assert_eq "each lookup has its own deadline" "ETIME:1 EHOSTDOWN:1" "$(client collect 2)"
submit 0 192.0.2.2 2
assert_eq "warm answers make the descriptor readable" "ok:2" "$(client collect 2)"

submit 0 198.18.1.0 4500
submit 0 192.0.2.1 1
assert_eq "more silent peers than one connection takes" "ok:1 EHOSTDOWN:4500" "$(client collect 4501)"
assert_json "and no solicitation was dropped on its way out" 0 \
	'[.[].counters.tx_queue_overflow // empty] | add' "$(on h1 ibatctl stats --json)"
assert_match "too many are refused" 'at most 65536' "$(client submit 0 198.18.1.0 65537)"

suspend_process "$(<"$lab/h1/ibatd.pid")"
submit 100 192.0.2.100 1
submit 0 192.0.2.101 1
assert_eq "a stopped provider hangs nothing" "ETIME:1 ECONNREFUSED:1" "$(client collect 2)"
submit 0 192.0.2.100 2
signal_daemon KILL
assert_eq "nor does a killed one" "ECONNREFUSED:2" "$(client collect 2)"
submit 0 192.0.2.100 1
assert_eq "nor none" "ECONNREFUSED:1" "$(client collect 1)"
for round in 1 2; do
	ibat-lab restart "$lab" h1
	submit 0 192.0.2.2 2
	assert_eq "the queue works after restart $round" "ok:2" "$(client collect 2)"
	wait_until "and fetches the new table" prints '12 0' peek_after_queue 192.0.2.2
done

# The next provider may answer while the lease of a killed one still runs.
signal_daemon KILL
ibat-lab restart "$lab" h1
wait_until "a queue fetches the new table after a crash too" prints '13 0' peek_after_queue 192.0.2.3
