/* SPDX-License-Identifier: MIT */
/* The IP groups that the host and its guests want to listen to. nic_multicast.c joins them. */
#ifndef PROVIDER_IPOIB_NIC_LISTENERS_H
#define PROVIDER_IPOIB_NIC_LISTENERS_H

#include "provider/ipoib/nic_state.h"

/* That an adapter listens to. */
#define GROUPS_MAX 1024

/* There may be more than GROUPS_MAX, and repeats. The caller frees them. NULL without memory. */
struct ibat_ip *listeners_read(struct nic *nic, size_t *count);

/* Whether a host that is not in this group cannot be found by IPv6. */
bool group_is_for_nd(const struct ibat_ip *group);

#endif
