/* SPDX-License-Identifier: MIT */
/*
 * What ibatd has given a TAP, kept in the interface's alias so that it lasts exactly as long. The
 * next ibatd can thus tell its own doing from the administrator's, and find the adapter's name.
 */
#ifndef PROVIDER_ADAPTER_TAP_LABEL_H
#define PROVIDER_ADAPTER_TAP_LABEL_H

#include "provider/host/interfaces.h"

struct tap_label {
	uint32_t adapter;
	struct ibat_mac mac; /* zero until the interface has been given one, and been set up */
	uint32_t mtu;	     /* likewise */
	bool automatic_name; /* the adapter has no Interface setting */
};

/* False, and a zeroed label, if the alias is empty or is not a label. */
bool tap_label_read(const struct interface *interface, struct tap_label *label);
/* It leaves an alias that somebody else has set. */
void tap_label_write(struct netns *netns, const struct interface *interface,
		     const struct tap_label *label);
/* The TAP that was named automatically for the adapter, or NULL. */
const struct interface *tap_label_find(struct netns *netns, uint32_t adapter);

#endif
