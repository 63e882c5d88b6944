/* SPDX-License-Identifier: MIT */
/* What a NIC keeps about its guests. */
#ifndef PROVIDER_IPOIB_GUEST_STATE_H
#define PROVIDER_IPOIB_GUEST_STATE_H

#include "provider/base/why.h"
#include "provider/ipoib/guest_table.h"
#include "provider/wire/guest_route.h"

/* How long a trouble counts as present after it has last shown. It is logged once in that time. */
#define GUEST_TROUBLE_MSEC 300000

enum guest_trouble_kind {
	TROUBLE_HOST_ADDRESS,
	TROUBLE_ADDRESS_LIMIT,
	TROUBLE_GROUP_LIMIT,
	TROUBLE_KINDS,
};

struct guest_state {
	struct guest_table table;

	/* nic_guests.c */
	struct guest_routes routes;
	struct host_receiver *host_receivers;
	struct timer review;
	bool review_due;
	uint32_t master;

	/* nic_guest_learn.c */
	struct guest_trouble {
		msec_t until;
		struct why why;
	} troubles[TROUBLE_KINDS];

	/* nic_guest_probe.c */
	struct guest_probes {
		struct timer turn;
		msec_t turn_at;
		struct timer search;
		bool searching;
		unsigned int rounds_left;
		msec_t all_queried_until;
	} probes;
};

#endif
