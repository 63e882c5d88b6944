# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs the commands that a page of the manual gives, as they are written.
# shellcheck disable=SC2154 # $source_dir and $scratch are assert.sh's

# The commands write beside the source, so they get a directory of links to it.
enter_source_copy() {
	mkdir "$scratch/tree"
	cd "$scratch/tree" || exit
	ln -s "$source_dir"/{CMakeLists.txt,cmake,common,ibat,include,ioctl-shim,samples} .
}

# shellcheck disable=SC2016 # the backticks are Markdown's
page_commands() { # PAGE HEADING: one to a line
	sed -n "/^## $2\$/,/^## /p" "$source_dir/docs/$1" | sed -n '/^```sh$/,/^```$/{/^```/!p}' |
		sed -e ':more' -e '/\\$/{N; s/\\\n//; b more}'
}

# run_page PAGE HEADING: what they print collects in $page_output. The test's function before_command
# may wait where a reader would, and sets page_skips if it has dealt with the command itself.
run_page() {
	local command commands page_skips
	page_output=$scratch/page.output
	: >"$page_output"
	mapfile -t commands < <(page_commands "$@")
	assert_ge "$2: there are commands" 1 "${#commands[@]}"
	for command in "${commands[@]}"; do
		page_skips=
		before_command "$command"
		[[ -z $page_skips ]] || continue
		eval "$command" >>"$page_output" 2>&1 || fail "$command: $(<"$page_output")"
		pass "$command"
	done
}
