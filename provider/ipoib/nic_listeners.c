// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_listeners.h"

#include <stdlib.h>

#include "provider/base/limits.h"
#include "provider/wire/igmp_mld.h"
#include "provider/wire/nd.h"

/* Guests leave this many to the host. */
#define GROUPS_NOT_FOR_GUESTS 64
/* With all-systems and all-nodes, which nobody reports. */
#define GUESTS_LIST_MAX (GUEST_GROUPS_MAX + 2)

bool group_is_for_nd(const struct ibat_ip *group)
{
	struct ibat_ip solicited_node = nd_solicited_node(group);

	return ip_equal(group, &solicited_node) || ip_equal(group, &IP_ALL_NODES);
}

/* All of them, since the newest may come first. The guests' will fit behind. */
static struct ibat_ip *read_host_groups(struct nic *nic)
{
	const struct ip_host *host = nic->config.ip;

	for (;;) {
		size_t capacity = nic->host_group_count + GROUPS_MAX;
		struct ibat_ip *ips = calloc(capacity + GUESTS_LIST_MAX, sizeof(*ips));

		if (!ips)
			return NULL;
		nic->host_group_count = host ? host->groups(host, ips, capacity) : 0;
		if (nic->host_group_count <= capacity)
			return ips;
		free(ips);
	}
}

/* They get the room that the host leaves, but no program of the host may take their IPv6 away. */
static size_t list_guest_groups(struct nic *nic, struct ibat_ip ips[GUESTS_LIST_MAX])
{
	size_t wanted = 0, kept = 0;

	ips[wanted++] = IP_ALL_SYSTEMS;
	ips[wanted++] = IP_ALL_NODES;
	wanted += guest_table_groups(&nic->guests.table, ips + wanted, GUEST_GROUPS_MAX);
	for (size_t i = 0; i < wanted; i++)
		if (nic->host_group_count + kept < GROUPS_MAX - GROUPS_NOT_FOR_GUESTS ||
		    group_is_for_nd(&ips[i]))
			ips[kept++] = ips[i];
	if (kept < wanted)
		limit_reached(nic->config.runtime, LIMIT_GROUPS, nic->config.settings->interface,
			      "the host and its guests are near the limit of %u multicast groups, "
			      "so some of the guests' are not joined",
			      GROUPS_MAX);
	return kept;
}

struct ibat_ip *listeners_read(struct nic *nic, size_t *count)
{
	struct ibat_ip *ips = read_host_groups(nic);

	if (!ips)
		return NULL;
	*count = nic->host_group_count;
	nic->host_is_router = false;
	for (size_t i = 0; i < *count; i++)
		nic->host_is_router |= ip_equal(&ips[i], &IP_ALL_ROUTERS);
	if (nic->guests.table.guests)
		*count += list_guest_groups(nic, ips + *count);
	return ips;
}
