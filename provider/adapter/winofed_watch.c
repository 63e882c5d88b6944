// SPDX-License-Identifier: MIT
#include "provider/adapter/winofed_watch.h"

#include <errno.h>

#include "provider/port/kernel_ipoib.h"

/* Nothing tells us of a new group, and each look costs the SA a query. */
#define RECHECK_PERIOD (300 * (msec_t)MSEC_PER_SEC)

#define SHARED_PORT \
	"%s has the same port and partition, and WinOFED cannot tell the two interfaces apart; "

/*
 * WinOFED joins ff12:1405:P::MAC for each multicast MAC that is not IPv4's. With IPv6, which
 * Windows has by default, 33:33:00:00:00:01 is always among them.
 */
static struct ibat_gid winofed_all_nodes(uint16_t pkey)
{
	struct ibat_gid mgid = mgid_broadcast(pkey);

	memcpy(mgid.raw + 2, (uint8_t[]){ 0x14, 0x05 }, 2);
	memcpy(mgid.raw + 10, (uint8_t[]){ 0x33, 0x33, 0, 0, 0, 1 }, sizeof(struct ibat_mac));
	return mgid;
}

static void update_warning(struct winofed_watch *watch)
{
	bool shared = *watch->kernel_interface;

	if (watch->client_heard)
		adapter_warn(watch->adapter, WARNING_WINOFED_PEER, shared,
			     SHARED_PORT "%s sent a DHCP request in WinOFED's format",
			     watch->kernel_interface, gid_text(&watch->client).chars);
	else
		adapter_warn(watch->adapter, WARNING_WINOFED_PEER, shared && watch->group_exists,
			     SHARED_PORT "the SA has its multicast group %s",
			     watch->kernel_interface, gid_text(&watch->mgid).chars);
}

static void on_client(struct winofed_listener *listener, const struct ibat_gid *gid)
{
	struct winofed_watch *watch = container_of(listener, struct winofed_watch, listener);

	/* One is enough, and each change of the warning is logged. */
	if (watch->client_heard)
		return;
	watch->client_heard = true;
	watch->client = *gid;
	update_warning(watch);
}

static void on_group(struct membership *observer)
{
	struct winofed_watch *watch = container_of(observer, struct winofed_watch, observer);

	if (!observer->status || observer->status == -ENOENT)
		watch->group_exists = !observer->status;
	groups_leave(observer);
	update_warning(watch);
}

static void look_for_group(struct winofed_watch *watch)
{
	const struct partition *partition = watch->adapter->partition;
	struct umad_sa_mcmember_record template = partition->group;

	watch->mgid = winofed_all_nodes(partition->pkey);
	member_set_mgid(&template, watch->mgid);
	groups_leave(&watch->observer);
	/* If the port has too many groups now, the next look tries again. */
	groups_join(port_groups(partition->port), &watch->observer, &template);
}

static void review(struct winofed_watch *watch, bool look_due)
{
	const struct adapter *adapter = watch->adapter;
	const struct partition *partition = adapter->partition;
	bool was_shared = *watch->kernel_interface;

	if (adapter->settings.link != IBAT_LINK_VERBS || !port_sa(partition->port))
		return;
	if (partition->state != PARTITION_UP ||
	    !kernel_ipoib_find_up(port_identity(partition->port)->port_guid, partition->pkey,
				  watch->kernel_interface)) {
		*watch->kernel_interface = '\0';
		watch->group_exists = false;
		groups_leave(&watch->observer);
	} else if (look_due || !was_shared) {
		look_for_group(watch);
	}
	update_warning(watch);
	if (look_due || !was_shared)
		timer_arm(adapter->runtime->clock, &watch->recheck,
			  clock_jitter(adapter->runtime->clock, RECHECK_PERIOD));
}

static void on_recheck(struct timer *timer)
{
	review(container_of(timer, struct winofed_watch, recheck), true);
}

void winofed_watch_init(struct winofed_watch *watch, struct adapter *adapter)
{
	*watch = (struct winofed_watch){
		.listener.heard = on_client,
		.adapter = adapter,
		.observer = { .role = MEMBER_OBSERVER,
			      .settings = &adapter->settings,
			      .changed = on_group },
		.recheck.fire = on_recheck,
	};
}

void winofed_watch_review(struct winofed_watch *watch)
{
	review(watch, false);
}

void winofed_watch_stop(struct winofed_watch *watch)
{
	timer_cancel(watch->adapter->runtime->clock, &watch->recheck);
	groups_leave(&watch->observer);
}
