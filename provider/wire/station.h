/* SPDX-License-Identifier: MIT */
/* A link address as ARP and ND carry it: six bytes on the host's side, twenty on the fabric's. */
#ifndef PROVIDER_WIRE_STATION_H
#define PROVIDER_WIRE_STATION_H

#include "provider/wire/ipoib.h"

enum link_form {
	FORM_ETHERNET,
	FORM_IPOIB,
};

/* Reading fills in one field and writing uses one, so to translate is to fill in the other. */
struct station {
	struct ibat_mac mac;
	struct ipoib_address address;
};

static inline enum link_form form_opposite(enum link_form form)
{
	return form == FORM_IPOIB ? FORM_ETHERNET : FORM_IPOIB;
}

static inline size_t station_size(enum link_form form)
{
	return form == FORM_IPOIB ? sizeof(struct ipoib_address) : sizeof(struct ibat_mac);
}

/* The flags offer connected mode, which we never take up, so they are dropped here. */
static inline void station_read(enum link_form form, const uint8_t *bytes, struct station *station)
{
	if (form == FORM_IPOIB) {
		memcpy(&station->address, bytes, sizeof(station->address));
		station->address.flags = 0;
	} else {
		memcpy(&station->mac, bytes, sizeof(station->mac));
	}
}

static inline void station_write(enum link_form form, const struct station *station, uint8_t *bytes)
{
	if (form == FORM_IPOIB)
		memcpy(bytes, &station->address, sizeof(station->address));
	else
		memcpy(bytes, &station->mac, sizeof(station->mac));
}

#endif
