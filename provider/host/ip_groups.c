// SPDX-License-Identifier: MIT
/* The host's multicast memberships. On most kernels only /proc lists those of IPv4. */
#include "provider/host/netns.h"
#include "provider/host/netns_private.h"

#define LINE_SIZE 128

struct group_list {
	const struct interface_table *interfaces;
	uint32_t ifindex;
	struct ibat_ip *groups;
	size_t capacity;
	size_t count;
};

static void add(struct group_list *list, struct ibat_ip group)
{
	if (list->count < list->capacity)
		list->groups[list->count] = group;
	list->count++;
}

static bool is_wanted(const struct group_list *list, const char *line)
{
	uint32_t ifindex = (uint32_t)strtoul(line, NULL, 10);

	return ifindex == list->ifindex ||
	       interface_table_carries(list->interfaces, list->ifindex,
				       interface_table_find(list->interfaces, ifindex));
}

/* Without the flush, stdio may serve the old text from its buffer. */
static bool start_over(FILE *file)
{
	return file && !fflush(file) && !fseek(file, 0, SEEK_SET);
}

/* An interface's line, then an indented one for each group: its four bytes as a native number. */
static void read_ipv4(FILE *file, struct group_list *list)
{
	char line[LINE_SIZE];
	bool wanted = false;

	while (fgets(line, sizeof(line), file)) {
		if (line[0] != '\t')
			wanted = is_wanted(list, line);
		else if (wanted)
			add(list, ip_from_v4((ibat_be32)strtoul(line, NULL, 16)));
	}
}

/* Index, name, and the group as 32 hexadecimal digits. */
static void read_ipv6(FILE *file, struct group_list *list)
{
	char line[LINE_SIZE], digits[2 * sizeof(struct ibat_ip) + 1];
	struct ibat_ip group;

	while (fgets(line, sizeof(line), file)) {
		if (!is_wanted(list, line) || sscanf(line, "%*s %*s %32s", digits) != 1)
			continue;
		for (size_t i = 0; i < sizeof(group.raw); i++)
			group.raw[i] = (uint8_t)strtoul(
				(char[]){ digits[2 * i], digits[2 * i + 1], 0 }, NULL, 16);
		/* Interface-local groups never reach a link. */
		if ((group.raw[1] & 0xf) > 1)
			add(list, group);
	}
}

size_t netns_groups(struct netns *netns, uint32_t ifindex, struct ibat_ip *groups, size_t capacity)
{
	struct group_list list = { &netns->interfaces, ifindex, groups, capacity, 0 };

	if (start_over(netns->igmp))
		read_ipv4(netns->igmp, &list);
	if (start_over(netns->igmp6))
		read_ipv6(netns->igmp6, &list);
	return list.count;
}
