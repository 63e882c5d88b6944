# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # $dir, $data_dir and $hosts are ibat-lab's
# The topology: $dir/lab.topo is the user's file, and $dir/ibsim.topo is what ibsim gets.

# Whether the file has statements that only ibsim understands. ibnetdiscover prints none of them.
topology_is_ibsim_script() {
	grep -qaE '^(@|do[[:blank:]]|include[[:blank:]]*"|hcaguids|[a-z]+guid *\+|(module|width|speed|extspeed) *=)' \
		"$dir/lab.topo"
}

topology_awk() { # PROGRAM [FILE]
	LC_ALL=C env "hosts=${hosts[*]}" awk -f "$data_dir/topology_read.awk" -f "$data_dir/$1" \
		"$dir/lab.topo" "${@:2}"
}

topology_load() { # FILE
	copy_text "$1" "$dir/lab.topo"
	rm -f -- "$dir/lab.differences"
	if topology_is_ibsim_script; then
		say "the topology has ibsim's own statements, so it is neither corrected nor compared"
		cp -- "$dir/lab.topo" "$dir/ibsim.topo"
	else
		topology_awk topology_write.awk >"$dir/ibsim.topo"
	fi
}

topology_nodes() { # KINDS
	awk -F'"' -v kinds="^($1)[ \t]" '$0 ~ kinds { print $2 }' "$dir/ibsim.topo"
}

topology_hosts() {
	awk -F'"' '/^(Ca|Hca)[ \t]/ && !/ not a host$/ { print $2 }' "$dir/ibsim.topo"
}

# OpenSM gives all hosts the same LMC.
topology_lmc() {
	awk '/^\[/ && match($0, / lmc [1-7]( |$)/) { lmc = substr($0, RSTART + 5, 1); exit }
		END { print lmc + 0 }' "$dir/ibsim.topo"
}

# ibsim's default tables are too small for a large fabric, and for LIDs from 30720.
topology_ibsim_sizes() {
	awk '/^(Switch|Ca|Hca)[ \t]/ { nodes++; ports += $2 + 1 }
		/^Switch/ { switches++ }
		match($0, / lid [0-9]+ lmc/) && substr($0, RSTART + 5) + 0 >= 30720 { lids = "-L 49152" }
		END { print "-N", nodes + 8, "-S", switches + 8, "-P", ports + 64, lids }' "$dir/ibsim.topo"
}

topology_compare() {
	! topology_is_ibsim_script || return 0
	ibsim_dump | topology_awk topology_compare.awk - >"$dir/lab.differences"
	[[ ! -s $dir/lab.differences ]] ||
		say "$dir/lab.differences lists every difference between the lab and the topology file"
}
