# SPDX-License-Identifier: MIT
# Follows topology_read.awk. The second file is the answer to ibsim's command Dump. Prints every
# difference between the two, and one line for each kind of difference on standard error.

BEGIN {
	count = split("2 SDR 2.5  5 DDR 5  10 QDR 10  FDR10 FDR10 10  14 FDR 14  25 EDR 25 " \
		      "50 HDR 50  100 NDR 100  200 XDR 200", speeds, " ")
	for (i = 1; i < count; i += 3) {
		speed_dumped_as[speeds[i]] = speeds[i + 1]
		lane_gbps[speeds[i + 1]] = speeds[i + 2]
	}
}

/^(Switch|Ca) [0-9]+ "/ {
	dumped = inside(take("\".*\""))
	made_guid[dumped] = $4 ""
}

/^[0-9a-f]+\t\[[0-9]+\]\t"/ {
	key = dumped SUBSEP number_in($2)
	made_guid[key] = $1 ""
	made_peer[key] = take("\".*\"\\[[0-9]+\\]")
	made_lid[key] = number_in(take("lid [0-9]+"))
	made_lmc[key] = number_in(take("lmc [0-9]+"))
	take("smlid [0-9]+")
	made_rate[key] = $3 speed_dumped_as[$4 == "FDR10" ? $4 : int($4 + 0)]
	made_state[key] = $5
}

function differ(kind, where, wanted, made,    text) {
	if (wanted == "" || wanted "" == made "")
		return
	text = where ": " kind " is " made " in the lab, and " wanted " in the file"
	print text
	if (kind == "the link")
		kind = kind wanted
	if (!occurrences[kind]++)
		example[kinds[++kind_count] = kind] = text
}

function with_gbps(link,    speed) {
	speed = substr(link, index(link, "x") + 1)
	return speed in lane_gbps ? link " (" (link + 0) * lane_gbps[speed] " Gb/s)" : link
}

function hex(value) {
	return value == "" ? "" : "0x" value
}

function compare_port(node, number,    port, made, where, peer) {
	port = node SUBSEP number
	made = name[node] SUBSEP simulated_port(node, number)
	where = name[node] " port " number
	differ("the port number", where, number, simulated_port(node, number))
	differ("the port GUID", where, hex(port_guid[port]), hex(made_guid[made]))
	differ("the LID", where, lid[port], made_lid[made])
	differ("the LMC", where, lmc[port], made_lmc[made])
	differ("the state", where, "Active/LinkUp", made in made_state ? made_state[made] : "Down")
	if (!number)
		return
	peer = node_named[peer_id[port]]
	differ("the other end", where,
	       "\"" name[peer] "\"[" simulated_port(peer, peer_port[port]) "]", made_peer[made])
	# Each cable counts once, unless the file gives its ends different rates.
	if (line_of[port] < line_of[peer, peer_port[port]] || rate[port] != rate[peer, peer_port[port]])
		differ("the link", where, with_gbps(rate[port]), with_gbps(made_rate[made]))
}

function compare_node(node,    number) {
	differ("the node GUID", name[node], hex(guid[node]), hex(made_guid[name[node]]))
	differ("the description", name[node], description[node], simulated_description(node))
	if (type[node] == "Rt")
		differ("the node", name[node], "a router", "a channel adapter")
	if (type[node] == "Switch")
		compare_port(node, 0)
	for (number = 1; number <= port_count[node]; number++)
		if ((node, number) in peer_id)
			compare_port(node, number)
}

END {
	for (i = 1; i <= nodes; i++)
		compare_node(i)
	for (i = 1; i <= kind_count; i++) {
		others = occurrences[kinds[i]] - 1
		print "ibat-lab: " example[kinds[i]] (others ? " (and " others " more like it)" : "") \
			>"/dev/stderr"
	}
}
