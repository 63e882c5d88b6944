/* SPDX-License-Identifier: MIT */
/* The host's frames on their way to the link: MACs inside them become the fabric's 20 bytes. */
#ifndef PROVIDER_IPOIB_NIC_TO_LINK_H
#define PROVIDER_IPOIB_NIC_TO_LINK_H

#include "provider/ipoib/nic_state.h"

/* By a transmit entry that is set already. */
void nic_frame_to_link(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		       size_t length);
/* The transmit entry has been set: sends what waited for it. */
void nic_release(struct nic *nic, const struct tx_key *key);
/* Returns how many frames were held for the key. */
size_t nic_drop_held(struct nic *nic, const struct tx_key *key);

#endif
