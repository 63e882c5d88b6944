#!/bin/bash
# SPDX-License-Identifier: MIT
# The lab takes ibnetdiscover's output as it is, and reports what it could not reproduce.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

cluster=$source_dir/test/data/cluster.topo

refuses() { # WHAT REGEX SED-SCRIPT
	sed "$3" "$cluster" >"$scratch/bad.topo"
	assert_fails "$1 is refused" "$2" ibat-lab up "$lab" --topology "$scratch/bad.topo"
}

require_lab
at_exit lab_down
refuses "a file that is cut short" 'line 17 .*does not describe R-0002c90300000400' '/^Rt/,/^$/d'
refuses "a cable with one end" 'line 15 .*does not lead back' '/^\[1\](b8cef60300000200)/d'
refuses "a port that the node lacks" 'line 19 .*no such port' 's/^Switch\t65/Switch\t64/'
refuses "a duplicate port GUID" 'b8cef60300000200 is already' 's/(b8cef60300000500)/(b8cef60300000200)/'
refuses "a mistyped GUID" 'is not a GUID' 's/^caguid=0x2c9/caguid=0x2z9/'

# As pasted from a terminal: indented, with a prompt, and with a warning inside a node.
sed -e 's/^/  /' -e 's/gpu1 mlx5_0/gpu1 mlx5_2/; s/gpu1 mlx5_1/gpu1 mlx5_10/' \
	-e '1i admin@head:~$ sudo ibnetdiscover -g' \
	-e '/^  \[3\]/i ibwarn: [71] mad_rpc: _do_madrpc failed' "$cluster" >"$scratch/pasted.topo"
lab_up --topology "$scratch/pasted.topo" --hosts gpu1,gpu2,old --set PathRecordSource=SA \
	2>"$scratch/said"
assert_eq "an NDR host keeps its GID, its high LID and its rate" '["fe80::b8ce:f603:0:200",40000,400]' \
	"$(resolved gpu1 192.0.2.2 '[.dgid, .dlid, .rate_gbps]')"
assert_eq "so does a host on port 2, and a machine's name means its first adapter" \
	'["fe80::2:c903:0:302",14,40,"fe80::b8ce:f603:0:100"]' \
	"$(resolved gpu1 192.0.2.3 '[.dgid, .dlid, .rate_gbps, .sgid]')"
assert_match "ibnetdiscover finds the LID, LMC and rate of an adapter that runs no ibatd" \
	'\(b8cef60300000101\)[^#]*# lid 12 lmc 1 "MF0;leaf:MQM9700/U1" lid 2 4xHDR' \
	"$(umad_on S-b8cef60300000a00 ibnetdiscover)"

said=$(<"$scratch/said")
assert_match "NDR is reported once" '8xHDR \(400 Gb/s\) in the lab, and 4xNDR [^:]*2 more like it' "$said"
assert_match "a lower rate is reported" '\(600 Gb/s\) in the lab, and 4xXDR \(800 Gb/s\)' "$said"
assert_match "the moved port is reported" 'old port 2: the port number is 1 in the lab' "$said"
assert_match "the router is reported" 'R-0002c90300000400: .* a router in the file' "$said"
assert_eq "five links, six node GUIDs, a description, that port and that router are all that differs" 14 \
	"$(wc -l <"$lab/lab.differences")"
lab_down

# OpenSM has to change one of two equal LIDs.
sed 's/# lid 18 /# lid 16 /' "$cluster" >"$scratch/twice.topo"
lab_up --topology "$scratch/twice.topo" 2>"$scratch/said"
assert_match "a changed LID is reported" 'the LID is [0-9]+ in the lab, and 16 in' "$(<"$scratch/said")"
assert_eq "a switch's aggregation node is not a default host" H-b8cef60300000101,H-b8cef60300000100 \
	"$(paste -sd, "$lab/live/hosts")"
lab_down

cp "$source_dir/tools/lab/mixed6.topo" "$scratch/example.topo"
lab_up --topology "$scratch/example.topo" --hosts h1
assert_silent "ibsim makes the example exactly" cat "$lab/lab.differences"
lab_down

echo 'do Baselid "h1"[1] 77' >>"$scratch/example.topo"
lab_up --topology "$scratch/example.topo" --hosts h1 2>"$scratch/said"
assert_match "ibsim's own statements reach it" 'lid 77 ' "$(ibsim_console 'Dump "h1"')"
assert_match "and the lab says that it did not compare" 'nor compared' "$(<"$scratch/said")"
