#!/bin/bash
# SPDX-License-Identifier: MIT
# ibatctl restart with a bad program, bad settings, a state of another version, or few privileges.
# shellcheck source=test/support/daemon.sh
source "$(dirname "$0")/../support/daemon.sh"

real=$build_dir/bin/ibatd installed=$scratch/bin/ibatd

install_script() { # LINE...
	printf '%s\n' '#!/bin/bash' "$@" >"$installed.new"
	chmod +x "$installed.new"
	mv "$installed.new" "$installed"
}

takeovers() {
	grep -c 'is taking over' "$scratch/ibatd.log" || true
}

assert_refused() { # WHAT REGEX
	local before
	before=$(takeovers)
	assert_fails "$1" "not restarted, and still serving: .*$2" ibatctl restart
	assert_eq "$1: the old one goes on" "700 $before" \
		"$(json .value ibatctl reg get SaTimeout --json) $(takeovers)"
}

assert_fails "with no daemon there is nothing to restart" 'is not running' ibatctl restart
mkdir "$scratch/bin"
ln -s "$real" "$installed"
service_file '"SaTimeout"="700"' >"$config"
PATH=$scratch/bin:$PATH daemon_start

rm "$installed"
assert_refused "a missing program" "cannot run $installed: No such file"
head -c 3000 "$real" >"$installed"
assert_refused "one that may not be run" 'Permission denied'
chmod +x "$installed"
assert_refused "half a program" "$installed"
install_script 'exit 0'
assert_refused "another program" 'cannot take over'
install_script 'kill -KILL $$'
assert_refused "one that crashes" 'ended with a signal.*Killed'
install_script 'echo "error while loading shared libraries: libgone.so" >&2' 'exit 127'
assert_refused "one that lacks a library" 'libgone.so'
install_script "touch -d '1 hour ago' '$installed'" "exec '$real' \"\$@\""
assert_refused "one that changes meanwhile" 'changed while it was being tried'

ln -sf "$real" "$installed"
service_file '"SaTimeout"="800"' nonsense >"$config"
assert_refused "a broken file" 'ibat.reg:6'
service_file '"SaTimeout"="800"' '"PathRecordSource"="SM"' >"$config"
assert_refused "a slip in a value" 'ibat.reg:6: .*PathRecordSource'
rm "$config"
assert_refused "a missing file" 'cannot read'

service_file '"SaTimeout"="900"' >"$config"
mkfifo "$scratch/gate"
install_script "[[ \$* != *can-resume ]] || { : >'$scratch/tried'; read -r <'$scratch/gate'; }" \
	"exec -a ibatd '$real' \"\$@\""
ibatctl restart --json >"$scratch/result" &
restart=$!
wait_until "the new program is being tried" test -e "$scratch/tried"
assert_eq "the old one serves meanwhile" 700 "$(json .value ibatctl reg get SaTimeout --json)"
assert_fails "one restart at a time" 'under way already' ibatctl restart
echo >"$scratch/gate"
wait $restart
assert_json "the reply comes from the new one" "$(ibatd --version)" '"ibatd " + .version' "$(<"$scratch/result")"
assert_eq "which has read the settings" 900 "$(json .value ibatctl reg get SaTimeout --json)"
daemon_stop

ln -sf "$real" "$installed"
PATH=$scratch/bin:$PATH daemon_start
# shellcheck disable=SC2016 # the script expands it
install_script 'last=${*: -1}' \
	'[[ $last != --resume=* ]] || printf "\177" | dd "of=/dev/fd/${last#*=}" bs=1 seek=9 conv=notrunc' \
	"exec '$real' \"\$@\""
assert_fails "a state of an unknown version ends its connections" 'could not use the state' ibatctl restart
wait_until "but the new program serves" ibatctl ports
assert_match "and says why it dropped it" 'starts with empty caches.*has version [0-9]+, and this program knows only 1' \
	"$(<"$scratch/ibatd.log")"
daemon_stop

ln -sf "$real" "$installed"
PATH=$scratch/bin:$PATH daemon_start
rm "$scratch/tried"
install_script "echo \$\$ >'$scratch/tried'" "read -r <'$scratch/gate'"
ibatctl restart 2>/dev/null &
wait_until "a trial hangs" test -s "$scratch/tried"
daemon_stop
assert_fails "a stop ends it" 'No such process' kill -0 "$(<"$scratch/tried")"

ibatd --config "$config" --passive &
daemon_pid=$!
wait_until "a passive daemon answers" ibatctl ports
assert_eq "it cannot hand over" 3 "$(ibatctl restart 2>/dev/null || echo $?)"
daemon_stop

as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
ambient=(--inh-caps +net_admin --ambient-caps +net_admin)
chmod a+rx "$scratch"
if ! "${as_nobody[@]}" "${ambient[@]}" ibatd --version &>/dev/null; then
	skip_check "other users" "it takes root, and a build that others may run"
	exit 0
fi
daemon_start
assert_fails "another user may not restart it" 'only root' "${as_nobody[@]}" ibatctl restart
capabilities=$(grep ^Cap "/proc/$daemon_pid/status")
ibatctl restart
assert_eq "root's daemon has the capabilities that it had" "$capabilities" \
	"$(grep ^Cap "/proc/$daemon_pid/status")"
daemon_stop

chown -R 65534 "$IBAT_RUNTIME_DIR" "$scratch/etc"
"${as_nobody[@]}" "${ambient[@]}" ibatd --config "$config" &
daemon_pid=$!
wait_until "another user's daemon answers" ibatctl ports
ibatctl restart
assert_match "it keeps an ambient capability" 'CapEff:.0*1000$' "$(grep CapEff "/proc/$daemon_pid/status")"
daemon_stop
