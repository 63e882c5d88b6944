/* SPDX-License-Identifier: MIT */
/* What guests' frames say about their addresses and groups, and how much of that is believed. */
#ifndef PROVIDER_IPOIB_NIC_GUEST_LEARN_H
#define PROVIDER_IPOIB_NIC_GUEST_LEARN_H

#include "provider/ipoib/nic_state.h"

/* Learns from a frame on its way to the link, whoever's it is. False if it must not go on. */
bool guest_learn_frame(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		       size_t length);

/* Returns the claim, or NULL if the guest may not have the address. */
struct guest_claim *guest_learn_address(struct nic *nic, const struct ibat_mac *mac,
					const struct ibat_ip *ip, enum claim_evidence evidence);
/* The address has been announced by somebody other than a guest. */
void guest_forget_address(struct nic *nic, const struct ibat_ip *ip);

/* These two ask for no proof, only for room. */
struct guest_claim *guest_take_address(struct nic *nic, const struct ibat_mac *mac,
				       const struct ibat_ip *ip, enum claim_evidence evidence);
void guest_take_group(struct nic *nic, const struct ibat_mac *mac, const struct ibat_ip *group);

#endif
