# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for ibatctl, ibatd and ibat-lab. The words come from their --help and from the running
# ibatd, so there is no list to keep up. Where none fits, the shell completes file names.

_ibat_offer() { # Of the words on standard input. Unlike compgen -W, this does not expand them.
	local word
	while read -r word; do
		[[ $word != "${COMP_WORDS[COMP_CWORD]}"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done
}

_ibat_options() { # COMMAND...
	_ibat_offer < <("$@" --help 2>/dev/null | sed '/^[Ee]xample/,$d' | grep -oE -- '--[a-z-]+' | sort -u)
}

_ibat_section() { # HEADING COMMAND...: the first word of each line in that part of the help
	_ibat_offer < <("${@:2}" --help 2>/dev/null | sed -n "/^$1:/,/^\$/s/^  \([a-z-]\+\).*/\1/p")
}

_ibat_field() { # NAME COMMAND...: its values in the command's JSON
	_ibat_offer < <("${@:2}" --json 2>/dev/null | grep -oE "\"$1\": *\"[^\"]*" | cut -d '"' -f 4)
}

_ibatctl() { # PROGRAM WORD PREVIOUS-WORD
	local word words=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -* ]] || words+=("$word")
	done
	case $3 in
	--adapter) _ibat_field interface "$1" ports && return ;;
	--port-guid) _ibat_field port_guid "$1" ports && return ;;
	--from) _ibat_offer <<<$'broadcast\nsa' && return ;;
	--format) _ibat_offer <<<$'erf\nipoib' && return ;;
	--hosts | --config | --file | --output) return ;;
	esac
	[[ $2 != -* ]] || { _ibat_options "$1" "${words[@]:0:1}" && return; }
	case ${words[*]} in
	'') _ibat_section Commands "$1" ;;
	reg) _ibat_section Actions "$1" reg ;;
	'reg get' | 'reg set' | 'reg delete') _ibat_field name "$1" reg list ;;
	resolve* | prefetch* | audit* | monitor*) _ibat_field ip "$1" neighbours ;;
	esac
}

_ibatd() {
	[[ $2 != -* ]] || _ibat_options "$1"
}

_ibat_lab() {
	if [[ $2 == -* ]]; then
		_ibat_options "$1"
	elif ((COMP_CWORD == 1)); then
		_ibat_offer < <("$1" --help | sed -n '/^$/q; s/.*ibat-lab \([a-z-]\+\).*/\1/p')
	fi
}

complete -o default -F _ibatctl ibatctl
complete -o default -F _ibatd ibatd
complete -o default -F _ibat_lab ibat-lab
