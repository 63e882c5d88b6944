/* SPDX-License-Identifier: MIT */
/* Picks the port that the Device and Port settings mean, from those that a driver offers. */
#ifndef PROVIDER_PORT_CHOICE_H
#define PROVIDER_PORT_CHOICE_H

#include "provider/port/port.h"

/* Zeroed but for the first two. */
struct port_choice {
	const char *device; /* "" for any */
	uint32_t number;    /* SETTING_UNSET for any */

	unsigned int offered, fitting;
	struct port_identity chosen;
	struct why offered_names, fitting_names;
};

void port_choice_offer(struct port_choice *choice, const struct port_identity *port);

/* -ENODEV, naming the candidates, unless exactly one fits. */
int port_choice_result(const struct port_choice *choice, struct port_identity *port,
		       struct why *why);

#endif
