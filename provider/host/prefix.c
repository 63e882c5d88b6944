// SPDX-License-Identifier: MIT
#include "provider/host/prefix.h"

#include <sys/param.h>

#define IPV4_MAPPED_BITS 96

static struct prefix first_bits(const struct ibat_ip *ip, unsigned int bits)
{
	struct prefix prefix = { .bits = (uint8_t)bits };

	memcpy(prefix.ip.raw, ip->raw, bits / 8);
	if (bits % 8)
		prefix.ip.raw[bits / 8] = ip->raw[bits / 8] & (uint8_t)(0xff00 >> bits % 8);
	return prefix;
}

struct prefix prefix_make(const struct ibat_ip *ip, unsigned int length)
{
	return first_bits(ip, MIN(length + (ip_is_v4(ip) ? IPV4_MAPPED_BITS : 0U), IP_BITS));
}

/* The length of the longest prefix that covers both. */
static unsigned int shared_bits(const struct prefix *a, const struct prefix *b)
{
	unsigned int limit = MIN(a->bits, b->bits), bits = 0;

	while (bits < limit && a->ip.raw[bits / 8] == b->ip.raw[bits / 8])
		bits += 8;
	while (bits < limit && !((a->ip.raw[bits / 8] ^ b->ip.raw[bits / 8]) & 0x80 >> bits % 8))
		bits++;
	return MIN(bits, limit);
}

static bool covers(const struct prefix *outer, const struct prefix *inner)
{
	return shared_bits(outer, inner) == outer->bits;
}

static void replace_covered(struct prefix_list *list, const struct prefix *prefix)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < list->count; i++)
		if (!covers(prefix, &list->prefixes[i]))
			list->prefixes[kept++] = list->prefixes[i];
	list->prefixes[kept] = *prefix;
	list->count = kept + 1;
}

static void merge_closest(struct prefix_list *list)
{
	struct prefix merged = { 0 };

	for (unsigned int i = 0; i < list->count; i++) {
		for (unsigned int j = 0; j < i; j++) {
			unsigned int bits = shared_bits(&list->prefixes[i], &list->prefixes[j]);

			if (bits > merged.bits)
				merged = first_bits(&list->prefixes[i].ip, bits);
		}
	}
	replace_covered(list, &merged);
}

void prefix_set_add(struct prefix_set *set, const struct prefix *prefix)
{
	struct prefix_list *list = ip_is_v4(&prefix->ip) ? &set->v4 : &set->v6;

	for (unsigned int i = 0; i < list->count; i++)
		if (covers(&list->prefixes[i], prefix))
			return;
	replace_covered(list, prefix);
	if (list->count > PREFIXES_PER_FAMILY)
		merge_closest(list);
}

static bool list_overlaps(const struct prefix_list *list, const struct prefix *prefix)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (covers(&list->prefixes[i], prefix) || covers(prefix, &list->prefixes[i]))
			return true;
	return false;
}

bool prefix_set_overlaps(const struct prefix_set *set, const struct prefix *prefix)
{
	return list_overlaps(ip_is_v4(&prefix->ip) ? &set->v4 : &set->v6, prefix);
}

static bool lists_overlap(const struct prefix_list *a, const struct prefix_list *b)
{
	for (unsigned int i = 0; i < b->count; i++)
		if (list_overlaps(a, &b->prefixes[i]))
			return true;
	return false;
}

bool prefix_sets_overlap(const struct prefix_set *a, const struct prefix_set *b)
{
	return lists_overlap(&a->v4, &b->v4) || lists_overlap(&a->v6, &b->v6);
}
