#!/bin/bash
# SPDX-License-Identifier: MIT
# ibat-lab's own commands, and what it says when it cannot obey.
# shellcheck source=test/support/lab.sh
source "$(dirname "$0")/../support/lab.sh"

gone() { # PID...
	local pid
	for pid; do
		[[ $(cut -d' ' -f3 "/proc/$pid/stat" 2>/dev/null) == @(Z|) ]] || return 1
	done
}

refuses() { # REGEX IBAT-LAB-ARGUMENT...
	assert_fails "refused: ${*:2}" "$1" ibat-lab "${@:2}"
}

cd "$scratch"
require_lab
require socat
at_exit ibat-lab down "$scratch/bad"
refuses 'no command start' start bad
refuses 'no lab is up' exec bad h1 true
refuses 'no option --fast' up bad --fast
refuses 'needs a value' up bad --qos
refuses 'cannot read absent' up bad --topology absent
refuses 'NAME=VALUE' up bad --set PathRecordSource
refuses 'PathRecordSource' up bad --set PathRecordSource=Sometimes
refuses 'PathRecordSauce' up bad --set PathRecordSauce=SA
refuses 'no host h9' up bad --hosts h1,h9
refuses 'h1 twice' up bad --hosts h1,h1
refuses 'cannot name a host' up bad --no-sm --hosts ../h1
refuses 'room for 8' up bad --hosts a,b,c,d,e,f,g,h,i
echo 'not = a policy {' >nonsense
refuses 'no hosts' up bad --topology nonsense
refuses 'OpenSM rejects' up bad --partitions nonsense
refuses 'OpenSM rejects' up bad --qos nonsense
assert_silent "a failed start leaves no lab" find bad -name live -o -name '*.pid'

# A relative directory with awkward characters, too long for a socket's path; files from Windows.
lab="a \"lab\" of \$mine/$(printf 'long%.0s' {1..40})"
for file in mixed6.topo partitions.conf qos-policy.conf; do
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "$source_dir/tools/lab/$file" >"dos-$file"
done
lab_up --topology dos-mixed6.topo --partitions dos-partitions.conf --qos dos-qos-policy.conf \
	--hosts h1,h3,h6 --set PathRecordSource=SA 2>said
assert_match "a host that is too slow is reported" 'h6 stays down: .*rate-mismatch' "$(<said)"
assert_eq "the second host is 192.0.2.2, and --set holds" '["sa",13,2]' \
	"$(resolved h1 192.0.2.2 '[.source, .dlid, .sl]')"
assert_match "it has 2001:db8::2" ' 2001:db8::2/64' "$(on h3 ip -brief address show ibe0)"
assert_eq "exec stays in this directory" "$PWD" "$(on h1 pwd)"
assert_eq "and passes the status on" 7 "$(on h1 sh -c 'exit 7' || echo $?)"
refuses 'already up' up "$lab"
refuses 'no host h2' exec "$lab" h2 true
refuses 'already runs' sm "$lab" start

at_exit ibat-lab down "$scratch/other"
ibat-lab up other
assert_eq "another lab runs beside it" 12 \
	"$(json .dlid ibat-lab exec other h1 ibatctl resolve 192.0.2.2 --json)"
ibat-lab down other

assert_match "umad runs saquery" 'dlid\.+12' \
	"$(umad_on h1 saquery PR --sgid fe80::2:0:0:11 --dgid fe80::2:0:0:21)"
assert_match "ibsim's console answers" 'connected at "h3"' "$(ibsim_console Attached)"
assert_match "OpenSM's console answers" 'SM State *: Master' "$(sm status)"
sm stop
refuses 'not running' sm "$lab" status
sm start

before=$(<"$lab/h3/ibatd.pid")
kill -KILL "$before"
ibat-lab restart "$lab" h3
assert_ne "restart makes a new daemon" "$before" "$(<"$lab/h3/ibatd.pid")"
wait_until "which carries traffic" reaches h1 192.0.2.2

start_on h1 socat TCP-LISTEN:5001 /dev/null
mapfile -t pids < <(cut -d' ' -f1 "$lab"/live/*.process && echo $!)
wait_until "a command is left running" listening h1 5001
live=$(readlink "$lab/live")
lab_down
assert_ok "down ends every process" gone "${pids[@]}"
assert_ok "and removes the sockets" test ! -e "$live"
assert_silent "leaving only logs and settings" find "$lab" ! -type f ! -type d -o -name '*.pid'
assert_ok "down may be repeated" lab_down
