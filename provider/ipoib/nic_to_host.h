/* SPDX-License-Identifier: MIT */
/* ARP, ND and DHCP on their way to the host: their senders are learned, and named by MACs. */
#ifndef PROVIDER_IPOIB_NIC_TO_HOST_H
#define PROVIDER_IPOIB_NIC_TO_HOST_H

#include "provider/ipoib/nic_state.h"

void nic_datagram_to_host(struct nic *nic, const struct link_datagram *datagram);

#endif
