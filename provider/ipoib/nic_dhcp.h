/* SPDX-License-Identifier: MIT */
/*
 * DHCP for a client or a server on the host or a guest. A request has its client renamed for the
 * other side, and the reply gets the old name back. Whatever concerns neither passes unchanged.
 */
#ifndef PROVIDER_IPOIB_NIC_DHCP_H
#define PROVIDER_IPOIB_NIC_DHCP_H

#include "provider/ipoib/nic_state.h"

struct granted_lease {
	struct ibat_ip ip;
	struct ibat_mac guest; /* zero if it is the host's */
};

/* These write the other side's packet and return its length. lease is set if one is granted. */
int nic_dhcp_to_link(struct nic *nic, const struct packet *packet, const struct ibat_mac *sender,
		     uint8_t copy[PACKET_MAX]);
int nic_dhcp_to_host(struct nic *nic, const struct packet *packet, const struct ibat_mac *sender,
		     struct granted_lease *lease, uint8_t copy[PACKET_MAX]);

#endif
