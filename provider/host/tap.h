/* SPDX-License-Identifier: MIT */
/* The Ethernet card that the host sees. */
#ifndef PROVIDER_HOST_TAP_H
#define PROVIDER_HOST_TAP_H

#include "provider/host/frames.h"
#include "provider/host/netns.h"

/* The offloads to offer the host. Segmentation needs the checksum. */
struct tap_config {
	bool checksum, tso_ipv4, tso_ipv6;
	bool big_tcp; /* if the kernel takes it */
};

struct tap {
	struct frame_port frames;
	uint32_t ifindex;
};

/*
 * Creates the interface or takes it over, with no carrier and the offloads of config.
 * It is persistent, so that its addresses and routes outlive a restart or a crash.
 */
int tap_open(struct tap *tap, struct netns *netns, const char *name,
	     const struct tap_config *config, struct why *why);
/* The same for a descriptor that is attached already, which it takes. The carrier is left alone. */
int tap_adopt(struct tap *tap, int fd, uint32_t ifindex, const struct tap_config *config);
int tap_set_carrier(struct tap *tap, bool carrier);
/* Its name and MAC, whichever namespace it is in. It fails once the interface has been deleted. */
int tap_identify(const struct tap *tap, char name[IBAT_INTERFACE_NAME_SIZE], struct ibat_mac *mac);

/* Part of tap_open(). kernel_release is as from uname(). */
void tap_offer_big_tcp(struct frame_port *frames, const char *kernel_release);

/* With remove, the interface goes too. */
void tap_close(struct tap *tap, bool remove);

#endif
