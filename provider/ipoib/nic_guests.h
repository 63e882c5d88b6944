/* SPDX-License-Identifier: MIT */
/*
 * Guests: whatever sends through the NIC from a MAC of its own, such as a container or a virtual
 * machine behind a bridge. All share the NIC's queue pair, so on the link their addresses are the
 * host's. This keeps the datapath's receivers in step with the guests, the host and the settings.
 */
#ifndef PROVIDER_IPOIB_NIC_GUESTS_H
#define PROVIDER_IPOIB_NIC_GUESTS_H

#include "provider/ipoib/nic_state.h"

void guests_init(struct nic *nic);
/* Follows the settings. restarted: peers may have to be told anew where we are. */
void guests_up(struct nic *nic, bool restarted);
/* The guests are remembered until the link is back. */
void guests_down(struct nic *nic);
void guests_clear(struct nic *nic);
/* The host's interfaces or addresses may have changed. */
void guests_follow_host(struct nic *nic);

#endif
