/* SPDX-License-Identifier: MIT */
/*
 * How a DHCPv4 message names its client, which is all that differs between Ethernet and IPoIB
 * (RFC 4390). A packet starts at its IP header.
 */
#ifndef PROVIDER_WIRE_DHCP_H
#define PROVIDER_WIRE_DHCP_H

#include "common/address.h"

/* The values of the DhcpClientId setting. */
enum dhcp_id_form {
	DHCP_ID_WINDOWS = 0, /* ff:00:00:00:00:00:02:00:00:02:c9:00, then the port GUID */
	DHCP_ID_GUID = 1,    /* 20, then the port GUID */
	DHCP_ID_HOST = 2,    /* the host's own; if it sends none, the first form */
};

/* Option 61. */
struct dhcp_id {
	uint8_t length; /* 0 if there is none */
	uint8_t bytes[255];
};

struct dhcp_client {
	uint8_t hardware_type; /* ARPHRD_ETHER or ARPHRD_INFINIBAND */
	uint8_t hardware_length;
	uint8_t hardware[16];
	bool broadcast; /* it wants replies by broadcast */
	struct dhcp_id id;
};

struct dhcp_message {
	bool reply;
	bool configured; /* the client has an address already */
	ibat_be32 xid;
	ibat_be32 granted; /* the address in an acknowledgement, or 0 */
	struct dhcp_client client;
};

/* 0. -ENOMSG: it is not DHCP, though it may be BOOTP. -EBADMSG: bad checksum or options. */
int dhcp_read(const uint8_t *packet, size_t length, struct dhcp_message *dhcp);

/* Copies a packet that dhcp_read() took, naming this client. Returns the length, or -EMSGSIZE. */
int dhcp_rewrite(const struct dhcp_client *client, const uint8_t *packet, size_t length,
		 uint8_t *copy, size_t capacity);

struct dhcp_id dhcp_id_for_guid(enum dhcp_id_form form, ibat_be64 guid);
/* The identifier of a guest, which goes wherever its MAC does; and whether an identifier is one. */
struct dhcp_id dhcp_id_for_guest(const struct ibat_mac *mac);
bool dhcp_id_guest(const struct dhcp_id *id, struct ibat_mac *mac);

/* What the sender of a request is called on the other side. */
struct dhcp_client dhcp_client_on_ipoib(const struct dhcp_message *request, enum dhcp_id_form form,
					ibat_be64 guid);
struct dhcp_client dhcp_client_on_ethernet(const struct dhcp_message *request,
					   const struct ibat_mac *mac);

/* False unless the client is named in Ethernet's way. */
bool dhcp_client_mac(const struct dhcp_client *client, struct ibat_mac *mac);

static inline bool dhcp_id_equal(const struct dhcp_id *a, const struct dhcp_id *b)
{
	return a->length == b->length && !memcmp(a->bytes, b->bytes, a->length);
}

#endif
