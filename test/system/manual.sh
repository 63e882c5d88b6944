#!/bin/bash
# SPDX-License-Identifier: MIT
# Every installed program, function and setting is described, and the shell completes them.
# shellcheck source=test/support/installed.sh
source "$(dirname "$0")/../support/installed.sh"

require man

page() { # [SECTION] NAME
	MANWIDTH=200 man --warnings -M "$prefix/share/man" "$@" 2>>"$scratch/warnings"
}

completes() { # WORD...: the last is the one being typed
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=() function
	function=$(complete -p "$1" | sed 's/.* -F \([^ ]*\).*/\1/')
	"$function" "$1" "${*: -1}" "${*: -2:1}"
	echo "${COMPREPLY[*]}"
}

version=$(pkg-config --modversion ibat)
for program in "$prefix"/bin/*; do
	name=${program##*/}
	assert_eq "$name --version" "$name $version" "$("$program" --version)"
	help=$("$program" --help)
	assert_match "$name --help has an example" "[Uu]sage: $name.*[Ee]xamples?:.*$name" "$help"
	assert_match "$name has a page" "[Uu]sage: $name" "$(page "$name")"
done
assert_match "ibatctl's page has its commands' options" '--service-id' "$(page ibatctl)"

inline=$(sed -n 's/^static inline .*\(ibat_[a-z_]*\)(.*/\1/p' "$prefix"/include/ibat/*.h)
for function in $(exported ibat) $(exported ibat-provider) $inline; do
	assert_match "$function has a page" "SYNOPSIS.*${function%_sized}\(" "$(page 3 "$function")"
done

service_file >"$config"
daemon_start
json '.[].name' ibatctl reg list --json >"$scratch/settings"
assert_ge "ibatd lists its settings" 40 "$(wc -l <"$scratch/settings")"
assert_eq "ibat.reg's page lacks none" "" \
	"$(grep -vxFf <(sed -n 's/^\.B //p' "$prefix/share/man/man5/ibat.reg.5") "$scratch/settings" || true)"
page 5 ibat.reg >/dev/null
assert_eq "the pages are well formed" "" "$(<"$scratch/warnings")"

# shellcheck source=system/completion.bash
source "$prefix/share/bash-completion/completions/ibatctl"
assert_eq "commands complete" "resolve reg restart" "$(completes ibatctl --json re)"
assert_eq "options complete" "--fresh --from" "$(completes ibatctl resolve --fr)"
assert_eq "values complete" "sa" "$(completes ibatctl resolve --from s)"
assert_eq "actions complete" "import" "$(completes ibatctl reg i)"
assert_eq "settings complete" "PathRecordSource" "$(completes ibatctl reg set PathR)"
assert_eq "a name with a star stays text" '\*LsoV1IPv4' "$(completes ibatctl reg get '*LsoV1')"
assert_eq "file names are left to the shell" "" "$(completes ibatctl reg import '')"
assert_eq "ibatd's options complete" "--check --config" "$(completes ibatd --c)"
assert_eq "the lab's commands complete" "up umad" "$(completes ibat-lab u)"
daemon_stop
