/* SPDX-License-Identifier: MIT */
/* IP prefixes, and sets of them that stay small by growing less exact. */
#ifndef PROVIDER_HOST_PREFIX_H
#define PROVIDER_HOST_PREFIX_H

#include "common/address.h"

#define IP_BITS 128
#define PREFIXES_PER_FAMILY 16

struct prefix {
	struct ibat_ip ip; /* zero past the length */
	uint8_t bits;	   /* of all 128, so an IPv4 prefix has at least 96 */
};

/* length is counted as the address's own family does, and may be IP_BITS for all of it. */
struct prefix prefix_make(const struct ibat_ip *ip, unsigned int length);

/* Starts zeroed. It covers all that was added; when it is full, the two closest are merged. */
struct prefix_set {
	struct prefix_list {
		struct prefix prefixes[PREFIXES_PER_FAMILY + 1];
		unsigned int count;
	} v4, v6;
};

void prefix_set_add(struct prefix_set *set, const struct prefix *prefix);
bool prefix_set_overlaps(const struct prefix_set *set, const struct prefix *prefix);
bool prefix_sets_overlap(const struct prefix_set *a, const struct prefix_set *b);

#endif
