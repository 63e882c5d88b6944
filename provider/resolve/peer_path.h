/* SPDX-License-Identifier: MIT */
/*
 * How the datapath sends to a peer's interface: a lookup of our own, whose last answer stands until
 * there is a new one. Those that take no resolver ignore an interface that has never been sent to.
 */
#ifndef PROVIDER_RESOLVE_PEER_PATH_H
#define PROVIDER_RESOLVE_PEER_PATH_H

#include "provider/base/handover.h"
#include "provider/resolve/resolver_state.h"

/* There is a packet for it. -EHOSTUNREACH if no path was found a moment ago. */
int peer_path_need(struct resolver *resolver, struct peer_interface *interface);
bool peer_path_usable(const struct peer_interface *interface);
void peer_path_save(const struct peer_interface *interface, struct handover_writer *writer);
/* The backend gets the path once it is marked stale. */
void peer_path_restore(struct resolver *resolver, struct peer_interface *interface,
		       struct handover_section saved_interface);

/* Much is being sent to it. */
void peer_path_note_bulk(struct peer_interface *interface);
/* The next packet has the path looked up again. */
void peer_path_mark_stale(struct peer_interface *interface);
/* The same, for an interface that has a new QPN, LID, GID or alias. */
void peer_path_follow(struct peer_interface *interface);
/* The SA has just given this path to its peer. */
void peer_path_refresh(struct peer_interface *interface, const struct cached_path *cached);
void peer_path_free(struct peer_interface *interface);

#endif
