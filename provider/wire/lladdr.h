/* SPDX-License-Identifier: MIT */
/* A link address as ARP and ND carry it: six bytes on the host's side, twenty on the fabric's. */
#ifndef PROVIDER_WIRE_LLADDR_H
#define PROVIDER_WIRE_LLADDR_H

#include "provider/wire/ipoib.h"

enum link_form {
	FORM_ETHERNET,
	FORM_IPOIB,
};

/* Reading fills in one field and writing uses one, so to translate is to fill in the other. */
struct lladdr_pair {
	struct ibat_mac mac;
	struct ipoib_address address;
};

static inline enum link_form form_opposite(enum link_form form)
{
	return form == FORM_IPOIB ? FORM_ETHERNET : FORM_IPOIB;
}

static inline size_t lladdr_size(enum link_form form)
{
	return form == FORM_IPOIB ? sizeof(struct ipoib_address) : sizeof(struct ibat_mac);
}

/* The flags offer connected mode, which we never take up, so they are dropped here. */
static inline void lladdr_read(enum link_form form, const uint8_t *bytes,
			       struct lladdr_pair *lladdr)
{
	if (form == FORM_IPOIB) {
		memcpy(&lladdr->address, bytes, sizeof(lladdr->address));
		lladdr->address.flags = 0;
	} else {
		memcpy(&lladdr->mac, bytes, sizeof(lladdr->mac));
	}
}

static inline void lladdr_write(enum link_form form, const struct lladdr_pair *lladdr,
				uint8_t *bytes)
{
	if (form == FORM_IPOIB)
		memcpy(bytes, &lladdr->address, sizeof(lladdr->address));
	else
		memcpy(bytes, &lladdr->mac, sizeof(lladdr->mac));
}

#endif
