# SPDX-License-Identifier: MIT
# Reads ibnetdiscover's output, the first file, for topology_write.awk and topology_compare.awk.
# Nodes are numbered from 1, and a port's key is (node, port number). GUIDs stay hexadecimal
# strings, because awk's numbers cannot hold 64 bits.

function refuse(line, reason) {
	printf "ibat-lab: line %d of the topology: %s\n", line, reason >"/dev/stderr"
	refused = 1
	exit 1
}

# Removes the first match from $0 and returns it.
function take(pattern,    found) {
	if (!match($0, pattern))
		return ""
	found = substr($0, RSTART, RLENGTH)
	$0 = substr($0, 1, RSTART - 1) substr($0, RSTART + RLENGTH)
	return found
}

function inside(text) {
	return substr(text, 2, length(text) - 2)
}

function number_in(text) {
	gsub(/[^0-9]/, "", text)
	return text == "" ? "" : text + 0
}

function guid_in(text) {
	text = tolower(text)
	sub(/^(0x)?0*/, "", text)
	if (text !~ /^[0-9a-f]*$/ || length(text) > 16)
		refuse(FNR, text " is not a GUID")
	return text
}

# A port that no SM has configured shows LID 0 or 65535.
function take_lid(port,    value) {
	value = number_in(take("lid[ \t]+[0-9]+"))
	lmc[port] = number_in(take("lmc[ \t]+[0-9]+"))
	if (value && value < 49152)
		lid[port] = value
}

function read_node(    node) {
	node = ++nodes
	line_of[node] = FNR
	type[node] = $1 == "Hca" ? "Ca" : $1
	port_count[node] = $2 + 0
	id[node] = inside(take("\"[^\"]*\""))
	if (id[node] == "" || port_count[node] < 1 || port_count[node] > 254)
		refuse(FNR, "a node needs 1 to 254 ports and a name in quotes")
	if (id[node] in node_named)
		refuse(FNR, id[node] " is already on line " line_of[node_named[id[node]]])
	node_named[id[node]] = node
	guid[node] = next_guid
	identity[node] = next_identity
	next_guid = next_identity = ""
	description[node] = inside(take("\".*\""))
	if (type[node] == "Switch") {
		enhanced[node] = /enhanced port 0/
		take_lid(node SUBSEP 0)
	}
}

function read_port(    number, port) {
	gsub(/\[ext [0-9]+\]/, "") # --grouping adds the number on the chassis
	number = number_in(take("^\\[[0-9]+\\]"))
	port = nodes SUBSEP number
	if (!nodes || !number || number > port_count[nodes])
		refuse(FNR, nodes ? id[nodes] " has no such port" : "a port comes before any node")
	if (port in peer_id)
		refuse(FNR, "port " number " of " id[nodes] " is already on line " line_of[port])
	line_of[port] = FNR
	port_guid[port] = guid_in(inside(take("^\\([^)]*\\)")))
	peer_id[port] = inside(take("\"[^\"]*\""))
	if (peer_id[port] == "")
		refuse(FNR, "the name of the node at the other end is missing")
	peer_port[port] = /^[ \t]*\[/ ? number_in(take("\\[[0-9]+\\]")) : 1

	# A description is free text, so it is set aside before anything is looked for.
	sub(/".*"/, "\"")
	if (type[nodes] != "Switch" && /#[ \t]*lid/)
		take_lid(port)
	rate[port] = substr(take("[ \t][0-9?]+x[^ \t]*"), 2)
	while (/[ \t][wse]=[0-9]/)
		options[port] = options[port] take("[ \t][wse]=[0-9]+")
}

function check_cable(node, number,    port, peer, far) {
	port = node SUBSEP number
	if (!(peer_id[port] in node_named))
		refuse(line_of[port], "the file does not describe " peer_id[port] "; is it cut short?")
	peer = node_named[peer_id[port]]
	far = peer SUBSEP peer_port[port]
	if (!(far in peer_id) || peer_id[far] != id[node] || peer_port[far] != number)
		refuse(line_of[port], "port " peer_port[port] " of " id[peer] " does not lead back here")
	if (rate[port] == "")
		rate[port] = rate[far]
}

function claim_guid(value, line) {
	if (value in guid_line)
		refuse(line, "the port GUID 0x" value " is already on line " guid_line[value])
	if (value != "")
		guid_line[value] = line
}

# ibsim attaches programs to a host's port 1, so the first cabled port changes places with it.
function simulated_port(node, number) {
	if (type[node] == "Switch" || !first_port[node])
		return number
	return number == first_port[node] ? 1 : number == 1 ? first_port[node] : number
}

# NodeDescription has 64 bytes, and ibsim ends it at the first quotation mark.
function simulated_description(node,    text) {
	text = substr(description[node], 1, 64)
	gsub(/"/, "'", text)
	return text
}

# The shorter one first, so that mlx5_2 comes before mlx5_10.
function sorts_before(a, b) {
	return length(a) != length(b) ? length(a) < length(b) : a < b
}

# A host that --hosts names by the first word of its description takes that name. Of a machine's
# adapters, the one whose description sorts first is chosen: "node1 mlx5_0".
function name_host(host,    node, chosen, words) {
	if (host in node_named)
		return
	for (node = 1; node <= nodes; node++) {
		split(description[node], words, /[ .]/)
		if (type[node] == "Ca" && words[1] == host &&
		    (!chosen || sorts_before(description[node], description[chosen])))
			chosen = node
	}
	if (chosen)
		name[chosen] = host
}

function finish_reading(    node, number, hosts) {
	for (node = 1; node <= nodes; node++) {
		name[node] = id[node]
		if (type[node] == "Switch")
			claim_guid(guid[node], line_of[node])
		for (number = port_count[node]; number; number--) {
			if (!((node, number) in peer_id))
				continue
			check_cable(node, number)
			claim_guid(port_guid[node, number], line_of[node, number])
			first_port[node] = number
		}
	}
	for (number = split(ENVIRON["hosts"], hosts, " "); number; number--)
		name_host(hosts[number])
}

# Titles, comments, warnings and a shell's prompt match nothing here.
NR == FNR {
	sub(/^[ \t]+/, "")
	if (/^(Switch|Ca|Hca|Rt)[ \t]+[0-9]/)
		read_node()
	else if (/^\[[0-9]+\]/)
		read_port()
	else if (take("^(switch|ca|rt)guid[ \t]*=[ \t]*"))
		next_guid = guid_in(take("^[^( \t#]*"))
	else if (/^(vendid|devid|sysimgguid)[ \t]*=/)
		next_identity = next_identity take("^[^#]*") "\n"
	next
}

END {
	if (refused)
		exit 1
	finish_reading()
}
