// SPDX-License-Identifier: MIT
#include "provider/link/verbs_groups.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "provider/base/hash.h"

struct attachment {
	union ibv_gid mgid;
	uint16_t mlid;
	struct attachment *prev, *next;
};

static int set_membership(const struct verbs_groups *groups, const struct attachment *attachment,
			  int option)
{
	struct ipv6_mreq request = { .ipv6mr_interface = groups->ifindex };

	if (!groups->ifindex)
		return 0;
	memcpy(&request.ipv6mr_multiaddr, &attachment->mgid, sizeof(attachment->mgid));
	if (setsockopt(groups->socket, IPPROTO_IPV6, option, &request, sizeof(request)))
		return -errno;
	return 0;
}

int verbs_groups_listen(struct verbs_groups *groups, uint32_t ifindex)
{
	struct attachment *attachment;

	if (groups->ifindex)
		close(groups->socket);
	groups->ifindex = 0;
	if (!ifindex)
		return 0;

	groups->socket = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (groups->socket < 0)
		return -errno;
	groups->ifindex = ifindex;
	DL_FOREACH(groups->attachments, attachment) {
		int err = set_membership(groups, attachment, IPV6_JOIN_GROUP);

		if (err)
			return err;
	}
	return 0;
}

static struct attachment *find(const struct verbs_groups *groups, const struct ibat_gid *mgid,
			       uint16_t mlid)
{
	struct attachment *attachment;

	DL_FOREACH(groups->attachments, attachment)
		if (attachment->mlid == mlid && !memcmp(&attachment->mgid, mgid, sizeof(*mgid)))
			break;
	return attachment;
}

static void detach(struct verbs_groups *groups, struct attachment *attachment)
{
	set_membership(groups, attachment, IPV6_LEAVE_GROUP);
	ibv_detach_mcast(groups->qp, &attachment->mgid, attachment->mlid);
	DL_DELETE(groups->attachments, attachment);
	free(attachment);
}

int verbs_groups_attach(struct verbs_groups *groups, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct attachment *attachment;
	int err;

	if (find(groups, mgid, mlid))
		return 0;
	attachment = calloc(1, sizeof(*attachment));
	if (!attachment)
		return -ENOMEM;
	memcpy(&attachment->mgid, mgid, sizeof(*mgid));
	attachment->mlid = mlid;

	err = -ibv_attach_mcast(groups->qp, &attachment->mgid, mlid);
	if (!err) {
		err = set_membership(groups, attachment, IPV6_JOIN_GROUP);
		if (err)
			ibv_detach_mcast(groups->qp, &attachment->mgid, mlid);
	}
	if (err) {
		free(attachment);
		return err;
	}
	DL_APPEND(groups->attachments, attachment);
	return 0;
}

void verbs_groups_detach(struct verbs_groups *groups, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct attachment *attachment = find(groups, mgid, mlid);

	if (attachment)
		detach(groups, attachment);
}

void verbs_groups_clear(struct verbs_groups *groups)
{
	verbs_groups_listen(groups, 0);
	while (groups->attachments)
		detach(groups, groups->attachments);
}
