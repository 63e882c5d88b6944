/* SPDX-License-Identifier: MIT */
/* Neighbour discovery in whole packets, which start at the IPv6 header. */
#ifndef PROVIDER_WIRE_ND_H
#define PROVIDER_WIRE_ND_H

#include "common/nd_message.h"

/* Of what nd_write() makes. */
#define ND_SIZE_MAX (40 + ND_MESSAGE_SIZE_MAX)

/* 0, or -EBADMSG: not ND in that form, or its hop limit, checksum or options are wrong. */
int nd_read(enum link_form form, const uint8_t *packet, size_t length, struct nd_message *nd);

/* Makes a neighbour solicitation or advertisement, and returns its length. */
size_t nd_write(enum link_form form, const struct nd_message *nd, uint8_t packet[ND_SIZE_MAX]);

/* As nd_message_rewrite(), for a packet that nd_read() took. */
int nd_rewrite(enum link_form form, const struct nd_message *nd, const uint8_t *packet,
	       size_t length, uint8_t *copy, size_t capacity);

#endif
