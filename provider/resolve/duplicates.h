/* SPDX-License-Identifier: MIT */
/* The IP addresses that two ports have lately claimed at once. */
#ifndef PROVIDER_RESOLVE_DUPLICATES_H
#define PROVIDER_RESOLVE_DUPLICATES_H

#include "common/address.h"
#include "provider/base/clock.h"

#define DUPLICATES_MAX 16
#define DUPLICATE_REPORTED_MSEC 300000

struct duplicate {
	struct ibat_ip ip;
	struct ibat_gid holder, rival;
	bool ours; /* the holder is the adapter itself */
	msec_t heard_at, until;
};

/* Embed it zeroed. A new address takes the place of the one that was heard of longest ago. */
struct duplicates {
	struct duplicate records[DUPLICATES_MAX];
};

void duplicates_note(struct duplicates *duplicates, struct duplicate duplicate, msec_t now);

#endif
