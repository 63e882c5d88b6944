/* SPDX-License-Identifier: MIT */
/*
 * IPv6 neighbour discovery (RFC 4861), in Ethernet's form and in IPoIB's (RFC 4391, section 9.3).
 * A message starts at its ICMPv6 header, as on a raw socket. Its checksum, source_ip and
 * destination_ip are left to the caller.
 */
#ifndef COMMON_ND_MESSAGE_H
#define COMMON_ND_MESSAGE_H

#include <netinet/icmp6.h>

#include "common/lladdr.h"

/* Of what nd_message_write() makes. */
#define ND_MESSAGE_SIZE_MAX 48

#define ND_HOP_LIMIT 255
#define ND_FLAG_ROUTER 0x80
#define ND_FLAG_SOLICITED 0x40
#define ND_FLAG_OVERRIDE 0x20

#define IP_ALL_NODES ((struct ibat_ip){ { 0xff, 0x02, [15] = 1 } })
#define IP_ALL_ROUTERS ((struct ibat_ip){ { 0xff, 0x02, [15] = 2 } })

struct nd_message {
	uint8_t type;  /* ND_ROUTER_SOLICIT to ND_REDIRECT */
	uint8_t flags; /* of a neighbour advertisement */
	struct ibat_ip source_ip;
	struct ibat_ip destination_ip;
	struct ibat_ip target_ip; /* zero in the router messages */

	/* The link-layer address options, each only in the messages that RFC 4861 gives it to. */
	bool has_source;
	bool has_target;
	struct lladdr_pair source;
	struct lladdr_pair target;
};

/* Where solicitations for target go. */
static inline struct ibat_ip nd_solicited_node(const struct ibat_ip *target)
{
	return (struct ibat_ip){ { 0xff, 0x02, [11] = 1, 0xff, target->raw[13], target->raw[14],
				   target->raw[15] } };
}

/* 0, or -EBADMSG: not ND in that form, or its options are wrong. */
int nd_message_read(enum link_form form, const uint8_t *message, size_t length,
		    struct nd_message *nd);

/* Makes a neighbour solicitation or advertisement, and returns its length. */
size_t nd_message_write(enum link_form form, const struct nd_message *nd,
			uint8_t message[ND_MESSAGE_SIZE_MAX]);

/*
 * Copies a message that was read in the other form, with the link addresses that nd has now. Other
 * options keep their places. Returns the length, or -EMSGSIZE.
 */
int nd_message_rewrite(enum link_form form, const struct nd_message *nd, const uint8_t *message,
		       size_t length, uint8_t *copy, size_t capacity);

#endif
