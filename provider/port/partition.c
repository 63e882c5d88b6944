// SPDX-License-Identifier: MIT
#include "provider/port/partition.h"

#include <errno.h>

#include "common/path_record.h"
#include "provider/base/shortage.h"

/* A first node cannot know the rest of the subnet, so it creates what any port can join. */
#define CREATED_MTU 2048
#define CREATED_RATE_MBPS 10000
#define ROCE_HOP_LIMIT 64

#define set_state(partition, new_state, ...) \
	((partition)->state = (new_state), why_set(&(partition)->why, __VA_ARGS__))

static double gbps(uint32_t mbps)
{
	return mbps / 1000.0;
}

/* What a missing group is created with; or, where there is no SM, the group. */
static struct umad_sa_mcmember_record make_template(const struct partition *partition)
{
	const struct settings *settings = partition->settings;
	struct umad_sa_mcmember_record group = {
		.pkey = htobe16(partition->pkey | PKEY_FULL_MEMBER),
		.qkey = htobe32(IPOIB_QKEY_DEFAULT),
		.mtu = code_exactly(mtu_code(CREATED_MTU)),
		.rate = code_exactly(rate_code(CREATED_RATE_MBPS)),
		.pkt_life = port_attr_packet_life(port_attr(partition->port)),
	};

	member_set_mgid(&group, mgid_broadcast(partition->pkey));
	if (port_sa(partition->port))
		return group;
	group.qkey = htobe32(settings->group_qkey);
	group.mtu = code_exactly(mtu_code(settings->group_mtu != SETTING_UNSET
						  ? settings->group_mtu
						  : port_attr(partition->port)->mtu));
	group.rate = code_exactly(rate_code(settings->group_rate * 1000));
	if (port_identity(partition->port)->roce)
		group.sl_flow_hop = htobe32(ROCE_HOP_LIMIT);
	return group;
}

/* An SM can be told not to check these, and without an SM nobody does. */
static int check_fit(const struct partition *partition)
{
	const struct port_attr *port = port_attr(partition->port);
	bool rate_matters = port_sa(partition->port) && !partition->settings->bypass_rate_check;

	if (partition->membership.role == MEMBER_OBSERVER)
		return 0;
	if (!mtu_bytes(partition->group.mtu))
		return -ECONNREFUSED;
	if (mtu_bytes(partition->group.mtu) > port->mtu)
		return -EMSGSIZE;
	if (rate_matters && port->rate_mbps && rate_mbps(partition->group.rate) > port->rate_mbps)
		return -ERANGE;
	return 0;
}

static void judge_missing_group(struct partition *partition)
{
	const struct port_attr *port = port_attr(partition->port);
	unsigned int pkey = partition->pkey | PKEY_FULL_MEMBER;

	if (partition->membership.role == MEMBER_OBSERVER)
		set_state(partition, PARTITION_NO_GROUP,
			  "partition 0x%04x has no IPoIB broadcast group", pkey);
	else
		set_state(partition, PARTITION_NO_GROUP,
			  "partition 0x%04x has no IPoIB broadcast group, and the SA would not let "
			  "this "
			  "port (MTU %u, %g Gb/s) create one at MTU %u and %g Gb/s",
			  pkey, port->mtu, gbps(port->rate_mbps), CREATED_MTU,
			  gbps(CREATED_RATE_MBPS));
}

static void judge_membership(struct partition *partition)
{
	const struct port_attr *port = port_attr(partition->port);
	int status = partition->membership.status;

	partition->group = partition->membership.record;
	switch (status ? status : check_fit(partition)) {
	case 0:
		partition->state = PARTITION_UP;
		partition->why.text[0] = 0;
		break;
	case -EINPROGRESS:
	case -ENETDOWN:
		set_state(partition, PARTITION_JOINING, "asking the SA for the broadcast group");
		break;
	case -ETIMEDOUT:
		set_state(partition, PARTITION_SA_SILENT, "the SA at LID %u does not answer",
			  port->sm_lid);
		break;
	case -ENOENT:
		judge_missing_group(partition);
		break;
	case -EMSGSIZE:
		set_state(partition, PARTITION_MTU_MISMATCH,
			  "the port's MTU, %u, is below the broadcast group's, %u", port->mtu,
			  mtu_bytes(partition->group.mtu));
		break;
	case -ERANGE:
		set_state(partition, PARTITION_RATE_MISMATCH,
			  "the port's rate, %g Gb/s, is below the broadcast group's, %g Gb/s",
			  gbps(port->rate_mbps), gbps(rate_mbps(partition->group.rate)));
		break;
	case -EOVERFLOW:
		set_state(partition, PARTITION_REFUSED,
			  "the SA's table for the broadcast group was cut short, or is too long");
		break;
	default:
		set_state(partition, PARTITION_REFUSED,
			  "the SA refused to let the port join %s; the SM's log says why",
			  gid_text(member_mgid(&partition->group)).chars);
	}
}

static void on_membership(struct membership *membership)
{
	struct partition *partition = container_of(membership, struct partition, membership);
	/* What was learned since the event may predate the SM that has now answered. */
	bool stale = partition->rejoining && !membership->status;

	if (stale)
		partition->rejoining = false;
	judge_membership(partition);
	partition->changed(partition, stale);
}

/* Whether the port is fit to join; if not, the state says why. */
static bool judge_port(struct partition *partition)
{
	const struct port_attr *port = port_attr(partition->port);
	bool by_default = partition->wanted_pkey == SETTING_UNSET;
	uint16_t wanted = by_default ? port->pkeys[0] : (uint16_t)partition->wanted_pkey;
	int index = port_attr_find_pkey(port, wanted);

	if (index >= 0) {
		partition->pkey = port->pkeys[index];
		partition->pkey_index = (uint16_t)index;
	}
	if (port->state == PORT_UNKNOWN)
		set_state(partition, PARTITION_JOINING, "reading the port");
	else if (port->state == PORT_DOWN)
		set_state(partition, PARTITION_PORT_DOWN, "the port has no physical link");
	else if (port->state != PORT_ACTIVE)
		set_state(partition, PARTITION_NO_SM, "no subnet manager has activated the port");
	else if (index < 0 && by_default)
		set_state(partition, PARTITION_NO_PKEY, "the SM has not given the port a P_Key");
	else if (index < 0)
		set_state(partition, PARTITION_NO_PKEY, "P_Key 0x%04x is not in the port's table",
			  wanted | PKEY_FULL_MEMBER);
	else
		return true;
	return false;
}

static void join(struct partition *partition)
{
	int err = groups_join(port_groups(partition->port), &partition->membership,
			      &partition->template);

	if (!err) {
		judge_membership(partition);
		return;
	}
	if (err == -ENOMEM)
		set_state(partition, PARTITION_JOINING,
			  "there is not enough memory to join the broadcast group");
	else
		set_state(partition, PARTITION_REFUSED, "the port is at its limit of %u groups",
			  PORT_GROUPS_MAX);
	timer_arm(port_runtime(partition->port)->clock, &partition->retry, SHORTAGE_RETRY_MSEC);
}

static void follow_port(struct partition *partition)
{
	struct membership *membership = &partition->membership;
	struct umad_sa_mcmember_record template;

	if (!judge_port(partition)) {
		groups_leave(membership);
		return;
	}
	template = make_template(partition);
	if (membership->group && !memcmp(&template, &partition->template, sizeof(template))) {
		judge_membership(partition);
		return;
	}
	groups_leave(membership);
	partition->template = template;
	join(partition);
}

void partition_review(struct partition *partition, bool stale)
{
	partition->rejoining |= stale;
	follow_port(partition);
	partition->changed(partition, stale);
}

static void on_port(struct port_listener *listener, bool stale)
{
	partition_review(container_of(listener, struct partition, listener), stale);
}

static void on_retry(struct timer *timer)
{
	partition_review(container_of(timer, struct partition, retry), false);
}

void partition_open(struct partition *partition, struct port *port, uint32_t pkey,
		    enum member_role role, const struct settings *settings,
		    void (*changed)(struct partition *partition, bool stale))
{
	*partition = (struct partition){
		.pkey = pkey == SETTING_UNSET ? PKEY_DEFAULT : (uint16_t)pkey,
		.port = port,
		.settings = settings,
		.wanted_pkey = pkey,
		.changed = changed,
		.listener.changed = on_port,
		.retry.fire = on_retry,
		.membership = { .role = role, .settings = settings, .changed = on_membership },
	};
	port_listen(port, &partition->listener);
	follow_port(partition);
}

void partition_close(struct partition *partition)
{
	timer_cancel(port_runtime(partition->port)->clock, &partition->retry);
	groups_leave(&partition->membership);
	port_unlisten(partition->port, &partition->listener);
}
