/* SPDX-License-Identifier: MIT */
/*
 * The answers that the provider shares with its clients, and how to read one. The provider is the
 * only writer. A reader never waits or tries again: whatever is amiss, it asks over the socket.
 *
 * A lookup is fast while the table stays in the processor's cache. So entries are small, lie in
 * the hash table itself, and take no more of it than their number needs. An entry holds what
 * differs from peer to peer. The rest of the query and of the answer, the upper halves of addresses
 * included, is in a profile, which many entries share, and which does not change while one does.
 */
#ifndef COMMON_ANSWER_TABLE_H
#define COMMON_ANSWER_TABLE_H

#include <assert.h>
#include <endian.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include <ibat/types.h>

#include "common/util.h"

/* Any change to the layout, the key or the hash needs a new version. */
#define ANSWER_TABLE_VERSION 2

#define ANSWER_ENTRIES_MAX (1U << 18)
#define ANSWER_HOMES_MAX (ANSWER_ENTRIES_MAX / 3 * 4)
#define ANSWER_REACH_MAX 512
/* Slot 0 and profile 0 are never used. */
#define ANSWER_SLOTS (ANSWER_HOMES_MAX + ANSWER_REACH_MAX)
#define ANSWER_SEQUENCES 256
#define ANSWER_PROFILES (1U << 15)
/* 32 bits of these last for 17 years from boot. */
#define ANSWER_TICK_MS 128

/* All of a query but the lower half of its destination, and how long it may take. */
struct answer_question {
	uint64_t prefix; /* the upper half */
	uint64_t kind;	 /* by, and the flags that bear on the answer */
	uint64_t source[2];
	uint64_t port_guid;
	uint64_t interface; /* scope_id and adapter */
	uint64_t service_id;
	uint64_t overrides; /* qos_class, gid_index, traffic_class and service_level */
};

struct answer_key {
	uint64_t destination;
	struct answer_question question;
};

struct answer_entry {
	uint64_t destination;
	ibat_be64 guid;	  /* the lower half of the DGID */
	uint32_t expires; /* in ticks of CLOCK_MONOTONIC_COARSE; 0 in a free slot */
	ibat_be16 dlid;
	_Atomic uint16_t profile;
};

/* The rest of an entry, kept apart because a caller who wants only the record never reads it. */
struct answer_lladdr {
	struct ibat_mac mac;
	uint8_t qpn[sizeof(uint32_t)];
};

struct answer_profile {
	uint64_t epoch;
	struct answer_question question;
	struct ibat_path path; /* zero where the entry has the value */
};

struct answer_table {
	/* A provider that is dead or stopped no longer moves this on. */
	_Atomic uint64_t lease_until_ms;
	/* Profiles of any other epoch are invalidated. No two providers use the same. */
	_Atomic uint64_t epoch;
	/* A key hashes to one of this many slots, its home. The number grows with the entries. */
	_Atomic uint32_t homes;
	/* An entry is within this many slots from its home on. Free ones may lie between. */
	_Atomic uint32_t reach;
	uint64_t reserved[5];
	/* Slots share these. One is odd while any of its slots changes. */
	_Atomic uint32_t sequences[ANSWER_SEQUENCES];
	struct answer_profile profiles[ANSWER_PROFILES];
	struct answer_entry entries[ANSWER_SLOTS];
	struct answer_lladdr lladdrs[ANSWER_SLOTS];
};

static_assert(sizeof(struct answer_entry) == 24, "fixed layout");
static_assert(sizeof(struct answer_profile) == 256, "fixed layout");
static_assert(sizeof(struct answer_table) % 8 == 0, "the same size on every ABI");

/* address is an IP address or a GID. */
static ALWAYS_INLINE void answer_key_aim(struct answer_key *key, const uint8_t address[16])
{
	memcpy(&key->question.prefix, address, 8);
	memcpy(&key->destination, address + 8, 8);
}

/* These two are answer_key_for() of the commonest queries, and save making the query. */
static ALWAYS_INLINE struct answer_key answer_key_for_ip(struct ibat_ip source,
							 struct ibat_ip destination)
{
	struct answer_key key = { .question.kind = IBAT_BY_IP };

	answer_key_aim(&key, destination.raw);
	memcpy(key.question.source, &source, sizeof(source));
	return key;
}

static ALWAYS_INLINE struct answer_key answer_key_for_mac(ibat_be64 port_guid, const void *mac)
{
	uint32_t start;
	uint16_t end;

	memcpy(&start, mac, sizeof(start));
	memcpy(&end, (const char *)mac + sizeof(start), sizeof(end));
	return (struct answer_key){ .destination = (uint64_t)end << 32 | start,
				    .question = { .kind = IBAT_BY_MAC, .port_guid = port_guid } };
}

static ALWAYS_INLINE struct answer_key answer_key_for(const struct ibat_query *query)
{
	uint32_t flags = query->flags & ~(uint32_t)IBAT_QUERY_NO_WAIT;
	struct answer_key key = answer_key_for_ip(query->source, query->destination);

	if (query->by == IBAT_BY_MAC) {
		key.destination = answer_key_for_mac(0, &query->mac).destination;
		key.question.prefix = 0;
	} else if (query->by == IBAT_BY_GID) {
		answer_key_aim(&key, query->gid.raw);
	}
	key.question.kind = (uint64_t)flags << 32 | query->by;
	key.question.port_guid = query->port_guid;
	key.question.interface = (uint64_t)query->adapter << 32 | query->scope_id;
	key.question.service_id = query->service_id;
	key.question.overrides = (uint64_t)query->qos_class << 32 |
				 (uint64_t)query->gid_index << 16 |
				 (uint64_t)query->traffic_class << 8 | query->service_level;
	return key;
}

/* Below range. The golden ratio spreads consecutive values more evenly than chance would. */
static ALWAYS_INLINE uint32_t answer_hash(uint64_t value, uint32_t range)
{
	return (uint32_t)((value * 0x9e3779b97f4a7c15 >> 32) * range >> 32);
}

static ALWAYS_INLINE uint32_t answer_home(const struct answer_key *key, uint32_t homes)
{
	const struct answer_question *asked = &key->question;
	uint64_t rest = asked->prefix + asked->kind + asked->source[0] + asked->source[1] +
			asked->port_guid + asked->interface + asked->service_id + asked->overrides;

	return 1 + answer_hash(be64toh(key->destination) + (rest ^ rest >> 32) * 0xbf58476d1ce4e5b9,
			       homes);
}

static ALWAYS_INLINE bool answer_matches(const struct answer_entry *entry,
					 const struct answer_profile *profile,
					 const struct answer_key *key)
{
	const struct answer_question *a = &profile->question, *b = &key->question;

	return entry->destination == key->destination && entry->expires &&
	       !((a->prefix ^ b->prefix) | (a->kind ^ b->kind) | (a->source[0] ^ b->source[0]) |
		 (a->source[1] ^ b->source[1]) | (a->port_guid ^ b->port_guid) |
		 (a->interface ^ b->interface) | (a->service_id ^ b->service_id) |
		 (a->overrides ^ b->overrides));
}

#define ANSWER_PUT(answer, member, value) \
	memcpy((char *)(answer) + offsetof(struct ibat_path, member), &(value), sizeof(value))

static ALWAYS_INLINE void answer_assemble(const struct answer_entry *entry,
					  const struct answer_lladdr *lladdr,
					  const struct answer_profile *profile, void *answer,
					  size_t size)
{
	/* In pieces: for the whole, GCC picks a string instruction that doubles the cost. */
#pragma GCC unroll 12
	for (size_t at = 0; at < size; at += 16)
		memcpy((char *)answer + at, (const char *)&profile->path + at,
		       size - at < 16 ? size - at : 16);
	ANSWER_PUT(answer, record.dgid.raw[8], entry->guid);
	ANSWER_PUT(answer, record.dlid, entry->dlid);
	if (size == sizeof(struct ibat_path)) {
		ANSWER_PUT(answer, mac, lladdr->mac);
		ANSWER_PUT(answer, qpn, lladdr->qpn);
	}
}

/*
 * answer is a struct ibat_path or only its record, as size says, and need not be aligned. After
 * false it may hold anything. The lease is the caller's to check.
 */
static ALWAYS_INLINE bool answer_table_find(const struct answer_table *table, struct answer_key key,
					    uint64_t now_ms, void *answer, size_t size)
{
	uint64_t epoch = atomic_load_explicit(&table->epoch, memory_order_acquire);
	uint32_t slot =
		answer_home(&key, atomic_load_explicit(&table->homes, memory_order_relaxed));
	uint32_t end = slot + atomic_load_explicit(&table->reach, memory_order_relaxed);

	for (; slot < end && slot < ANSWER_SLOTS; slot++) {
		const struct answer_entry *entry = &table->entries[slot];
		const _Atomic uint32_t *guard = &table->sequences[slot % ANSWER_SEQUENCES];
		uint32_t sequence = atomic_load_explicit(guard, memory_order_acquire);
		uint16_t shared = atomic_load_explicit(&entry->profile, memory_order_relaxed);
		const struct answer_profile *profile = &table->profiles[shared % ANSWER_PROFILES];

		if (!answer_matches(entry, profile, &key))
			continue;
		if (sequence & 1 || now_ms / ANSWER_TICK_MS >= entry->expires ||
		    profile->epoch != epoch)
			return false;
		answer_assemble(entry, &table->lladdrs[slot], profile, answer, size);
		atomic_thread_fence(memory_order_acquire);
		/* The epoch too, for another provider's table may have been mapped in meanwhile. */
		return atomic_load_explicit(guard, memory_order_relaxed) == sequence &&
		       atomic_load_explicit(&table->epoch, memory_order_relaxed) == epoch;
	}
	return false;
}

#endif
