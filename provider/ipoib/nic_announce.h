/* SPDX-License-Identifier: MIT */
/* The ARP and ND that we send in the host's name: solicitations, and announcements of its
 * addresses. */
#ifndef PROVIDER_IPOIB_NIC_ANNOUNCE_H
#define PROVIDER_IPOIB_NIC_ANNOUNCE_H

#include "provider/ipoib/nic_state.h"

void announce_init(struct nic *nic);
void announce_start(struct nic *nic);
void announce_stop(struct nic *nic);
void announce_solicit(struct nic *nic, const struct ibat_ip *target);

/* These two also serve for a guest's address. */
void announce_solicit_from(struct nic *nic, const struct ibat_ip *source,
			   const struct ibat_ip *target);
void announce_address(struct nic *nic, const struct ibat_ip *ip, bool router);

#endif
