// SPDX-License-Identifier: MIT
/* The commands that show one of the provider's reports. */
#include <stdio.h>

#include "ibat/format/table.h"
#include "ibat/ibatctl/command.h"

static const struct field port_fields[] = {
	{ .key = "adapter", .label = "Adapter" },
	{ .key = "state", .label = "State" },
	{ .key = "reason", .label = "Reason" },
	{ .key = "link", .label = "Link" },
	{ .key = "device", .label = "Device" },
	{ .key = "port", .label = "Port" },
	{ .key = "link_layer", .label = "Link layer" },
	{ .key = "port_guid", .label = "Port GUID" },
	{ .key = "gid", .label = "GID" },
	{ .key = "lid", .label = "LID" },
	{ .key = "qpn", .label = "QPN", .notation = NOTATION_HEX },
	{ .key = "mac", .label = "MAC" },
	{ .key = "pkey", .label = "P_Key", .notation = NOTATION_HEX },
	{ .key = "membership", .label = "Membership" },
	{ .key = "mtu", .label = "MTU" },
	{ .key = "rate_gbps", .label = "Rate", .unit = " Gb/s" },
	{ .key = "path_source", .label = "Path source" },
	{ .key = "addresses", .label = "Addresses" },
	{ 0 },
};

static const struct field neighbour_fields[] = {
	{ .key = "interface", .label = "INTERFACE" },
	{ .key = "ip", .label = "IP" },
	{ .key = "mac", .label = "MAC" },
	{ .key = "gid", .label = "GID" },
	{ .key = "qpn", .label = "QPN", .notation = NOTATION_HEX },
	{ .key = "lid", .label = "LID" },
	{ .key = "age_s", .label = "AGE", .unit = " s" },
	{ .key = "state", .label = "STATE" },
	{ 0 },
};

static const struct field group_fields[] = {
	{ .key = "device", .label = "DEVICE" },
	{ .key = "port", .label = "PORT" },
	{ .key = "mgid", .label = "MGID" },
	{ .key = "mlid", .label = "MLID", .notation = NOTATION_HEX },
	{ .key = "pkey", .label = "P_KEY", .notation = NOTATION_HEX },
	{ .key = "qkey", .label = "Q_KEY", .notation = NOTATION_HEX },
	{ .key = "mtu", .label = "MTU" },
	{ .key = "rate_gbps", .label = "RATE", .unit = " Gb/s" },
	{ .key = "sl", .label = "SL" },
	{ .key = "join_state", .label = "JOIN" },
	{ .key = "members", .label = "MEMBERS" },
	{ .key = "state", .label = "STATE" },
	{ 0 },
};

static const struct field guest_fields[] = {
	{ .key = "interface", .label = "INTERFACE" },
	{ .key = "mac", .label = "MAC" },
	{ .key = "ip", .label = "IP" },
	{ .key = "learned_from", .label = "FROM" },
	{ .key = "age_s", .label = "AGE", .unit = " s" },
	{ .key = "groups", .label = "GROUPS" },
	{ 0 },
};

static void print_ports(const json_t *ports)
{
	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		printf("%s%s\n", i ? "\n" : "", text_of(port, "interface"));
		print_fields(port, port_fields, "  ");
	}
}

static void print_neighbours(const json_t *neighbours)
{
	print_table(neighbours, neighbour_fields);
}

static void print_groups(const json_t *groups)
{
	print_table(groups, group_fields);
}

static void print_guests(const json_t *guests)
{
	print_table(guests, guest_fields);
}

/* A report has the name of its command. */
static int show_report(const struct invocation *invocation, void (*print)(const json_t *rows),
		       const char *if_empty)
{
	const char *name = invocation->argv[0];
	json_t *rows;
	int err;

	if (invocation->argc > 1)
		return usage_error("%s takes no arguments", name);
	err = fetch_report(invocation->channel, name, &rows);
	if (err)
		return err;
	if (invocation->json)
		return print_json(rows);

	if (json_array_size(rows))
		print(rows);
	else
		puts(if_empty);
	json_decref(rows);
	return 0;
}

static int run_ports(const struct invocation *invocation)
{
	return show_report(invocation, print_ports, "There are no adapters.");
}

static int run_neighbours(const struct invocation *invocation)
{
	return show_report(invocation, print_neighbours, "No neighbours are known.");
}

static int run_groups(const struct invocation *invocation)
{
	return show_report(invocation, print_groups, "No groups are joined.");
}

static int run_guests(const struct invocation *invocation)
{
	return show_report(invocation, print_guests, "No guests are known.");
}

const struct command command_ports = {
	.name = "ports",
	.summary = "list the adapters and their states",
	.help = "An adapter is one network interface, on one port and in one partition, such as\n"
		"ib0 or ib0.8001. If an adapter is down, the list says why.\n"
		"\nExamples:\n"
		"  ibatctl ports\n"
		"  ibatctl ports --json | jq -r '.[].port_guid'\n",
	.run = run_ports,
};

const struct command command_neighbours = {
	.name = "neighbours",
	.summary = "list the peers that each adapter knows",
	.help = "On InfiniBand, a peer is \"stale\" once PathCacheTimeout has expired, or after a\n"
		"port or subnet manager event. ibatd checks a stale peer when it is next used.\n"
		"\nExamples:\n"
		"  ibatctl neighbours\n"
		"  ibatctl neighbours --json | jq -r '.[].gid'\n",
	.run = run_neighbours,
};

const struct command command_groups = {
	.name = "groups",
	.summary = "list each port's multicast groups",
	.help = "JOIN is the port's JoinState: the sum of 1 for a full member, 2 for a non-member\n"
		"and 4 for a send-only non-member. MEMBERS counts the group's users within this\n"
		"ibatd, and not its members on the subnet.\n"
		"\nExamples:\n"
		"  ibatctl groups\n"
		"  ibatctl groups --json | jq -r '.[].mgid'\n",
	.run = run_groups,
};

const struct command command_guests = {
	.name = "guests",
	.summary = "list the containers and virtual machines behind each adapter",
	.help = "The list has a line for each IP address. FROM is the kind of packet that ibatd\n"
		"learned the address from, and GROUPS is the number of multicast groups that the\n"
		"guest listens to.\n"
		"\nExamples:\n"
		"  ibatctl guests\n"
		"  ibatctl guests --json | jq -r '.[].ip // empty'\n",
	.run = run_guests,
};
