/* SPDX-License-Identifier: MIT */
/* What a NIC keeps about its guests. */
#ifndef PROVIDER_IPOIB_GUEST_STATE_H
#define PROVIDER_IPOIB_GUEST_STATE_H

#include "provider/base/why.h"
#include "provider/ipoib/guest_table.h"
#include "provider/wire/guest_route.h"

/* How long a conflict is reported after it has last shown. It is logged once in that time. */
#define GUEST_CONFLICT_MSEC 300000

struct guest_state {
	struct guest_table table;

	/* nic_guests.c */
	struct guest_routes routes;
	struct host_receiver *host_receivers;
	struct timer review;
	bool review_due;
	uint32_t master;

	/* nic_guest_learn.c */
	struct guest_conflict {
		msec_t until;
		struct why why;
	} conflict; /* a guest has claimed an address of the host */

	/* nic_guest_probe.c */
	struct guest_probes {
		struct timer turn;
		msec_t turn_at;
		struct timer search;
		bool searching;
		unsigned int rounds_left;
		msec_t all_queried_until;
		/* The latest IPv4 addresses that the host or a guest has checked for a conflict. */
		struct address_check {
			struct ibat_ip ip;
			msec_t until;
		} checks[64];
		size_t next_check;
	} probes;
};

#endif
