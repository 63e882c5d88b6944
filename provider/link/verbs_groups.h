/* SPDX-License-Identifier: MIT */
/*
 * A queue pair's multicast attachments. On RoCE a socket joins each group too, on the GID's
 * interface: snooping switches forward only what MLD asks for, and Soft-RoCE receives only that.
 */
#ifndef PROVIDER_LINK_VERBS_GROUPS_H
#define PROVIDER_LINK_VERBS_GROUPS_H

#include <infiniband/verbs.h>

#include "common/address.h"

/* Zero it and set qp. */
struct verbs_groups {
	struct ibv_qp *qp;
	struct attachment *attachments;
	uint32_t ifindex; /* 0 while there is no socket */
	int socket;
};

/* Moves the socket's memberships to an interface, or with 0 ends them. */
int verbs_groups_listen(struct verbs_groups *groups, uint32_t ifindex);

/* As with the verbs themselves, attaching twice is attaching once. */
int verbs_groups_attach(struct verbs_groups *groups, const struct ibat_gid *mgid, uint16_t mlid);
void verbs_groups_detach(struct verbs_groups *groups, const struct ibat_gid *mgid, uint16_t mlid);

/* A queue pair cannot be destroyed while it is attached. */
void verbs_groups_clear(struct verbs_groups *groups);

#endif
