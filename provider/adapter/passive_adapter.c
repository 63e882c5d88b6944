// SPDX-License-Identifier: MIT
/* A Link=verbs or Link=soft adapter that only looks: it has no interface and joins nothing. */
#include <errno.h>
#include <stdlib.h>

#include "provider/adapter/adapter_link.h"
#include "provider/adapter/kinds.h"

struct passive_adapter {
	struct adapter *adapter;
	struct partition partition;
	struct neighbour_backend backend;
	struct resolver_self self;
	uint32_t ip_mtu;
};

static void follow_partition(struct partition *partition, bool stale)
{
	struct passive_adapter *passive =
		container_of(partition, struct passive_adapter, partition);
	struct adapter *adapter = passive->adapter;
	struct why why;
	int err = adapter_link_choose_gid(adapter, &passive->self, &why);

	passive->self.up = !err && partition->state == PARTITION_UP;
	if (err)
		adapter_set_state(adapter, ADAPTER_NO_GID, &why);
	else
		adapter_take_partition_state(adapter);
	passive->ip_mtu = passive->self.up ? adapter_link_ip_mtu(adapter) : 0;
	resolver_update(adapter->resolver, &passive->self, stale);
}

static void keep_silent(struct neighbour_backend *backend, const struct ibat_ip *target)
{
}

static void describe(struct adapter *adapter, struct ibat_adapter *info)
{
	const struct passive_adapter *passive = adapter->private;

	info->gid = passive->self.address.gid;
	info->mtu = passive->ip_mtu;
}

static void reconfigure(struct adapter *adapter)
{
	partition_review(&((struct passive_adapter *)adapter->private)->partition, false);
}

static void count_nothing(struct adapter *adapter, struct counter_sink *sink)
{
}

static void stop(struct adapter *adapter, bool for_good)
{
	struct passive_adapter *passive = adapter->private;

	resolver_destroy(adapter->resolver);
	partition_close(&passive->partition);
	free(passive);
}

static const struct adapter_ops passive_ops = {
	.describe = describe,
	.lookup = adapter_ask_resolver,
	.reconfigure = reconfigure,
	.counters = count_nothing,
	.stop = stop,
};

/* Making a queue pair is the test of device permissions and of the locked-memory limit. */
static int try_queue_pair(struct adapter *adapter, struct why *why)
{
	struct link *link;
	int err = adapter_link_open(adapter, &link, why);

	if (!err)
		link->ops->close(link);
	return err;
}

int passive_adapter_start(struct adapter *adapter, struct why *why)
{
	struct passive_adapter *passive;
	int err = adapter_link_use_port(adapter, why);

	if (!err && adapter->settings.link == IBAT_LINK_VERBS)
		err = try_queue_pair(adapter, why);
	if (err)
		return err;
	passive = malloc(sizeof(*passive));
	if (!passive)
		return fail(why, -ENOMEM, "out of memory");
	*passive = (struct passive_adapter){ .adapter = adapter, .backend.solicit = keep_silent };
	partition_open(&passive->partition, adapter->port, adapter->settings.partition_key,
		       MEMBER_OBSERVER, &adapter->settings, follow_partition);
	adapter->private = passive;
	adapter->partition = &passive->partition;
	if (adapter_create_resolver(adapter, &passive->backend, false)) {
		stop(adapter, true);
		return fail(why, -ENOMEM, "out of memory");
	}
	adapter->ops = &passive_ops;
	follow_partition(&passive->partition, false);
	return 0;
}
