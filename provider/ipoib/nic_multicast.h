/* SPDX-License-Identifier: MIT */
/* Which groups an adapter needs: the broadcast group, and those the host listens or sends to. */
#ifndef PROVIDER_IPOIB_NIC_MULTICAST_H
#define PROVIDER_IPOIB_NIC_MULTICAST_H

#include "provider/ipoib/nic_state.h"

void multicast_init(struct nic *nic);
/* Follows the partition's broadcast group and the settings. */
int multicast_up(struct nic *nic, struct why *why);
void multicast_down(struct nic *nic);
bool multicast_can_send(struct nic *nic, const struct tx_key *key);
/* Sends the frame, or holds it and joins its group. */
void multicast_transmit(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
			size_t length);
void multicast_tx_entry_used(struct nic *nic, const struct tx_key *key);
/* The host's or the guests' groups may have changed. */
void multicast_follow_host(struct nic *nic);

#endif
