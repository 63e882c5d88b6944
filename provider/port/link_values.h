/* SPDX-License-Identifier: MIT */
/* What a queue pair is given, from the records that the SA gives. */
#ifndef PROVIDER_PORT_LINK_VALUES_H
#define PROVIDER_PORT_LINK_VALUES_H

#include "provider/link/link.h"
#include "provider/port/partition.h"

struct link_address link_address_from_group(const struct umad_sa_mcmember_record *group);

/* While the partition is up. */
struct link_binding link_binding_from_partition(const struct partition *partition,
						const struct ibat_gid *gid, uint16_t gid_index);
bool link_binding_equal(const struct link_binding *a, const struct link_binding *b);

#endif
