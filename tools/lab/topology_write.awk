# SPDX-License-Identifier: MIT
# Follows topology_read.awk, and prints the topology in the form from which ibsim makes the
# nearest subnet.

BEGIN {
	# ibsim knows no speed above HDR, but more lanes of HDR give the same rate, up to 600 Gb/s.
	count = split("1xNDR 2xHDR  2xNDR 4xHDR  4xNDR 8xHDR  1xXDR 4xHDR  2xXDR 8xHDR", pairs, " ")
	for (i = 1; i < count; i += 2)
		same_rate[pairs[i]] = pairs[i + 1]
}

function simulated_rate(wanted) {
	if (wanted in same_rate)
		return same_rate[wanted]
	if (wanted ~ /^(4|8|12)x[NX]DR$/)
		return "12xHDR"
	return wanted ~ /^(1|2|4|8|12)x([SDQFEH]DR|FDR10)$/ ? wanted : ""
}

function guid_before(value,    last, head) {
	last = index("123456789abcdef", substr(value, length(value)))
	head = substr(value, 1, length(value) - 1)
	return last ? head substr("0123456789abcde", last, 1) : guid_before(head) "f"
}

# ibsim gives port N the node's GUID plus N. GIDs and partitions depend on the port's GUID, so
# that one is kept and the node's gives way.
function simulated_guid(node,    first) {
	first = port_guid[node, first_port[node]]
	return type[node] == "Switch" || first == "" ? guid[node] : guid_before(first)
}

function lid_text(port) {
	return lid[port] ? " lid " lid[port] " lmc " (lmc[port] + 0) : ""
}

function write_port(node, number,    port, peer, link) {
	port = node SUBSEP number
	peer = node_named[peer_id[port]]
	link = simulated_rate(rate[port])
	printf "[%d] \"%s\"[%d]", simulated_port(node, number), name[peer],
		simulated_port(peer, peer_port[port])
	if (link == "")
		print options[port] (lid[port] ? " #" lid_text(port) : "")
	else
		print " #" lid_text(port) " \"\" lid 0 " link
}

# A router becomes a channel adapter, because ibsim ignores the LID and rate of a router's port.
function write_node(node,    is_switch, text, number) {
	is_switch = type[node] == "Switch"
	printf "%s", identity[node]
	if (simulated_guid(node) != "")
		print (is_switch ? "switchguid" : "caguid") "=0x" simulated_guid(node)
	text = simulated_description(node)
	printf "%s %d \"%s\" # \"%s\"", is_switch ? "Switch" : "Ca", port_count[node], name[node], text
	if (is_switch)
		printf " %s port 0%s", enhanced[node] ? "enhanced" : "base", lid_text(node SUBSEP 0)
	else if (type[node] == "Rt" || text ~ /Aggregation Node/)
		printf " not a host"
	print ""
	for (number = 1; number <= port_count[node]; number++)
		if ((node, number) in peer_id)
			write_port(node, number)
	print ""
}

END {
	for (i = 1; i <= nodes; i++)
		write_node(i)
}
