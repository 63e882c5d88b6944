/* SPDX-License-Identifier: MIT */
/* A link address as ARP and ND carry it: six bytes on the host's side, twenty on the fabric's. */
#ifndef COMMON_LLADDR_H
#define COMMON_LLADDR_H

#include "common/address.h"

/* IPoIB's 20-byte link address. A UD-only node sends the flags clear and ignores them on receipt.
 */
struct ipoib_address {
	uint8_t flags;
	uint8_t qpn[3];
	struct ibat_gid gid;
};

static inline uint32_t ipoib_address_qpn(const struct ipoib_address *address)
{
	return (uint32_t)(address->qpn[0] << 16 | address->qpn[1] << 8 | address->qpn[2]);
}

static inline struct ipoib_address ipoib_address_make(uint32_t qpn, const struct ibat_gid *gid)
{
	return (struct ipoib_address){
		.qpn = { (uint8_t)(qpn >> 16), (uint8_t)(qpn >> 8), (uint8_t)qpn },
		.gid = *gid,
	};
}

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
