/* SPDX-License-Identifier: MIT */
/*
 * The questions that we put to guests, so that the table keeps the quiet ones and loses the dead:
 * ARP and ND for their addresses, and IGMP and MLD for their groups. None reaches the link.
 */
#ifndef PROVIDER_IPOIB_NIC_GUEST_PROBE_H
#define PROVIDER_IPOIB_NIC_GUEST_PROBE_H

#include "provider/ipoib/nic_state.h"

/* What the questions come from. Locally administered: "IBAT" between 02 and 01. */
#define MAC_PROBER ((struct ibat_mac){ { 0x02, 0x49, 0x42, 0x41, 0x54, 0x01 } })

void probe_init(struct nic *nic);
/* Guests may be there that we do not know, and peers may not know where ours are. */
void probe_search(struct nic *nic);
void probe_stop(struct nic *nic);

/* There is new evidence for the claim. */
void probe_heard(struct nic *nic, struct guest_claim *claim);
/* to may be the broadcast MAC. */
void probe_for_address(struct nic *nic, const struct ibat_mac *to, const struct ibat_ip *ip);
/* Its new owner is checking it for conflicts, and would take a probe for one and give it up. */
void probe_spare_address(struct nic *nic, const struct ibat_ip *ip);
void probe_groups_soon(struct nic *nic, struct guest *guest);
/* Whether that MAC may be answering a query of ours. */
bool probe_awaits_report(struct nic *nic, const struct ibat_mac *mac);

#endif
