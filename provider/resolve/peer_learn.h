/* SPDX-License-Identifier: MIT */
/*
 * What a packet, the SA or a silence says about the peer table. The hard case is a new QPN on a
 * known GID, which is either a restart or a further interface. It is a restart if it claims an
 * address of an interface that has been silent since. Otherwise that interface is asked for when
 * the peer is next used, and goes if none of its addresses answers.
 */
#ifndef PROVIDER_RESOLVE_PEER_LEARN_H
#define PROVIDER_RESOLVE_PEER_LEARN_H

#include "provider/resolve/peer_table.h"

/* ip, which may be NULL or unspecified, is at address. NULL if it cannot be a peer, or at a limit.
 */
struct peer_interface *peer_learn(struct peer_table *table, const struct ibat_ip *ip,
				  const struct ipoib_address *address, struct peer_origin origin);

/* As peer_learn(), but only of the port: it adds an interface only with a new peer. */
void peer_learn_port(struct peer_table *table, const struct ipoib_address *address,
		     struct peer_origin origin);

/* lid is a unicast LID. */
void peer_learn_lid_from_sa(struct peer_table *table, struct peer_entry *peer, uint16_t lid);

/* Nobody answers for the address, which may be freed. Its peer stays. */
void peer_learn_silence(struct peer_table *table, struct peer_address *address);

/* Whether it was last heard from its interface's present QPN, which nothing has superseded. */
bool peer_address_confirmed(const struct peer_address *address);

/* Addresses to ask for, to learn which of the peer's interfaces live. Returns how many. */
size_t peer_unconfirmed_addresses(const struct peer_table *table, const struct peer_entry *peer,
				  struct ibat_ip *ips, size_t capacity);

/* The interface that stands for the peer in a lookup by GID. */
struct peer_interface *peer_main_interface(const struct peer_entry *peer);

#endif
