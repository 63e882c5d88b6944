#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl prefetch against OpenSM: one query fetches the paths, and later lookups cost none.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"
# shellcheck source=test/support/ipoib.sh
source "$source_dir/test/support/ipoib.sh"

require script
gids() { # FIRST LAST: of the fat tree's hosts
	seq $(($1 * 16 + 1)) 16 $(($2 * 16 + 1)) | xargs printf 'fe80::2:0:0:%x\n'
}

prefetch() { # ARGUMENT...: prints each adapter's method
	json '[.adapters[].method] | join(" ")' on h1 ibatctl prefetch --json "$@"
}

counted=0
assert_queries() { # WHAT COUNT: since the last call
	local now
	now=$(path_queries h1)
	assert_eq "$1" "$2" $((now - counted))
	counted=$now
}

records() { # RESOLVE-ARGUMENT...
	json 'map(.record)' on h1 ibatctl resolve --json --from sa "$@"
}

cat >"$scratch/qos.conf" <<END
qos-ulps
	default : 0
	any, service-id 0x1234 : 5
	any, pkey 0x8001 : 3
	any, target-port-guid 0x0002000000000031 : 2
end-qos-ulps
END
lab_up --hosts h1,h2,h3 --partitions partitions.conf --qos "$scratch/qos.conf"
no_sa_retries h1
add_adapter h1 1 0x8001
add_adapter h1 2 0x8003
adapter_up h1 ibe1
counted=$(path_queries h1)

assert_json "each adapter that is up gets a table" '[["ibe0","table"],["ibe1","table"],["ibe2","none"]]' \
	'.adapters | map([.interface, .method])' "$(on h1 ibatctl prefetch --json)"
assert_queries "with one query each" 2
default=$(records --adapter ibe0 --gid fe80::2:0:0:{1..6}1)
blue=$(records --adapter ibe1 --gid fe80::2:0:0:{1..4}1)
assert_eq "a lookup by address gets the SA's SL" 2 \
	"$(json .sl on h1 ibatctl resolve --json --from sa 192.0.2.3)"
set_on h1 PathRecordSource SA
assert_reaches "traffic takes the SA's path" h1 192.0.2.2
assert_queries "and none of that asks the SA" 0
assert_eq "the records are those of single queries" "$default" \
	"$(records --fresh --adapter ibe0 --gid fe80::2:0:0:{1..6}1)"
assert_eq "in another partition too" "$blue" "$(records --fresh --adapter ibe1 --gid fe80::2:0:0:{1..4}1)"
assert_queries "which do ask" 10

assert_eq "a table for a service" table "$(prefetch --adapter ibe0 --service-id 0x1234)"
assert_eq "has that service's SL" 5 "$(json .sl on h1 ibatctl resolve --json --service-id 0x1234 192.0.2.2)"
assert_eq "and leaves the plain path alone" 0 "$(resolved h1 192.0.2.2 .sl)"
assert_queries "all for one query" 1
assert_eq "a recent table is not asked for again" cached "$(prefetch --adapter ibe0 --service-id 0x1234)"
assert_queries "so that costs none" 0
assert_eq "unless a fresh one is wanted" table "$(prefetch --adapter ibe0 --service-id 0x1234 --fresh)"
assert_eq "the source address chooses an adapter" table "$(prefetch --source 192.0.2.1 --fresh)"

assert_match "a terminal shows progress" $'Learning addresses: 2 of 2.*Fetching paths.*\r\033\\[KInterface' \
	"$(on h1 script -qec 'ibatctl prefetch 192.0.2.2,192.0.2.3' /dev/null </dev/null)"
assert_eq "a pipe does not" "" "$(on h1 ibatctl prefetch 192.0.2.2 2>&1 >/dev/null)"
assert_json "a host that fails spares the others" '[[1],["198.51.100.1"]]' \
	'[[.adapters[].peers], [.failures[].destination]]' \
	"$(on h1 ibatctl prefetch --json 198.51.100.1 192.0.2.2 2>/dev/null || true)"
assert_fails "an adapter that is down, by name" 'ibe2: the link is down' on h1 ibatctl prefetch --adapter ibe2
assert_fails "one that is not there" 'no adapter 0007' on h1 ibatctl prefetch --adapter 7
assert_fails "an option that shapes an answer" 'not an option' on h1 ibatctl prefetch --sl 3

suspend_process "$(<"$lab/opensm.pid")"
assert_fails "a silent SA" "ibe0: the request's own timeout passed" \
	on h1 ibatctl prefetch --adapter ibe0 --fresh --timeout 200
assert_eq "takes nothing away" "$default" "$(records --adapter ibe0 --gid fe80::2:0:0:{1..6}1)"
kill -CONT "$(<"$lab/opensm.pid")"
set_on h1 PathCacheTimeout 0
assert_fails "without a cache" 'PathCacheTimeout is 0' on h1 ibatctl prefetch
lab_down

# 72 hosts and 22 switches.
"$source_dir/tools/bench/fat-tree" 4 >"$scratch/tree.topo"
lab_up --topology "$scratch/tree.topo" --hosts h1,h2
no_sa_retries h1
counted=$(path_queries h1)
assert_eq "a few hosts" single "$(prefetch --hosts - <<<$'192.0.2.2\n192.0.2.2')"
assert_queries "get a query each" 1
assert_eq "and their addresses are learned" 192.0.2.2 "$(json '.[].ip // empty' on h1 ibatctl neighbours --json | grep -v :)"
assert_eq "most of the subnet" table "$(gids 2 60 | prefetch --gid --hosts -)"
assert_json "which has every port" 72 length "$(gids 1 72 | on h1 ibatctl resolve --json --from sa --gid --hosts -)"
assert_queries "gets one table" 1
assert_eq "of 94 paths" 94 "$(counter h1 paths_prefetched)"
assert_eq "under a quarter of it" single "$(gids 2 21 | prefetch --fresh --gid --hosts -)"
assert_queries "gets single queries again" 20
assert_json "the native call" true '.lookups > 0' \
	"$(on h1 ibat-rate --json --seconds 0.01 --call prefetch --count 94 --gid fe80::1)"
