/* SPDX-License-Identifier: MIT */
/* From a path record to an rdma_cm route. Inline, so that libibat does not depend on librdmacm. */
#ifndef IBAT_RDMACM_H
#define IBAT_RDMACM_H

#include <errno.h>
#include <infiniband/sa.h>
#include <rdma/rdma_cma.h>
#include <string.h>

/*
 * Takes the place of rdma_resolve_route(), once id's address is resolved, and asks the SA nothing.
 * record is the 64 bytes of an IBAT_PATH_BLOB, an ib_path_rec_t or a struct ibat_path_record.
 * RDMA_CM_EVENT_ROUTE_RESOLVED follows on id's channel, or is in id->event if id is synchronous.
 *
 * Returns 0 or a negative errno: -EINVAL if the record holds no path or id is in another state,
 * and -EADDRNOTAVAIL if the record starts from another GID than id does.
 */
static inline int ibat_rdma_set_path(struct rdma_cm_id *id, const void *record)
{
	const union ibv_gid *sgid = &id->route.addr.addr.ibaddr.sgid;
	struct ibv_path_data data;

	memset(&data, 0, sizeof(data));
	memcpy(&data.path, record, sizeof(data.path));
	if (!data.path.pkey || !id->verbs)
		return -EINVAL;
	/* The kernel would send from id's port with the other one's LID, and get no answer. */
	if (data.path.sgid.global.interface_id != sgid->global.interface_id)
		return -EADDRNOTAVAIL;
	/* A RoCE path's rate is only the port's, rounded down, and must not become a limit. */
	if (!data.path.dlid)
		data.path.rate &= 0xc0;

	data.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL;
	if (rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)))
		return -errno;

	/* Only a synchronous id holds an event. Its next call must not find the new one waiting. */
	if (!id->event)
		return 0;
	rdma_ack_cm_event(id->event);
	id->event = NULL;
	return rdma_get_cm_event(id->channel, &id->event) ? -errno : 0;
}

#endif
