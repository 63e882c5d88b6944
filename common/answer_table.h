/* SPDX-License-Identifier: MIT */
/*
 * The answers that the provider shares with its clients, and how to read one. The provider is the
 * only writer. A reader never waits or tries again: whatever is amiss, it asks over the socket.
 *
 * An entry holds what differs from peer to peer, in one cache line. The rest of the query and of
 * the answer is in a profile, which many entries share, and which does not change while one does.
 */
#ifndef COMMON_ANSWER_TABLE_H
#define COMMON_ANSWER_TABLE_H

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include <ibat/types.h>

#include "common/util.h"

/* Any change to the layout, the key or the hash needs a new version. */
#define ANSWER_TABLE_VERSION 1

#define ANSWER_BUCKET_BITS 17
#define ANSWER_ENTRIES (1U << 18)
#define ANSWER_PROFILES (1U << 12)
#define ANSWER_CHAIN_MAX 16

/* All of a query but its destination, and how long it may take. */
struct answer_question {
	uint64_t kind; /* by, and the flags that bear on the answer */
	uint64_t source[2];
	uint64_t port_guid;
	uint64_t interface; /* scope_id and adapter */
	uint64_t service_id;
	uint64_t overrides; /* qos_class, gid_index, traffic_class and service_level */
};

struct answer_key {
	uint64_t destination[2];
	struct answer_question question;
};

struct answer_entry {
	_Atomic uint32_t sequence; /* odd while the entry changes */
	_Atomic uint32_t next;	   /* in its bucket. Entry 0 is never used, and ends a chain */
	uint64_t destination[2];
	struct ibat_gid dgid;
	uint64_t expires_ms; /* by CLOCK_MONOTONIC_COARSE; 0 in a free entry */
	struct ibat_mac mac;
	ibat_be16 dlid;
	uint32_t qpn;
	_Atomic uint32_t profile;
};

struct answer_profile {
	uint64_t epoch;
	struct answer_question question;
	struct ibat_path path; /* zero where the entry has the value */
	uint64_t reserved;
};

struct answer_table {
	/* A provider that is dead or stopped no longer moves this on. */
	_Atomic uint64_t lease_until_ms;
	/* Profiles of any other epoch are withdrawn. No two providers use the same. */
	_Atomic uint64_t epoch;
	uint64_t reserved[6];
	_Atomic uint32_t buckets[1U << ANSWER_BUCKET_BITS];
	struct answer_profile profiles[ANSWER_PROFILES];
	struct answer_entry entries[ANSWER_ENTRIES];
};

static_assert(sizeof(struct answer_entry) == 64, "fixed layout");
static_assert(sizeof(struct answer_profile) == 256, "fixed layout");

/* These two are answer_key_for() of the commonest queries, and save making the query. */
static ALWAYS_INLINE struct answer_key answer_key_for_ip(struct ibat_ip source,
							 struct ibat_ip destination)
{
	struct answer_key key = { .question.kind = IBAT_BY_IP };

	memcpy(key.destination, &destination, sizeof(destination));
	memcpy(key.question.source, &source, sizeof(source));
	return key;
}

static ALWAYS_INLINE struct answer_key answer_key_for_mac(ibat_be64 port_guid, const void *mac)
{
	uint32_t start;
	uint16_t end;

	memcpy(&start, mac, sizeof(start));
	memcpy(&end, (const char *)mac + sizeof(start), sizeof(end));
	return (struct answer_key){ .destination = { (uint64_t)end << 32 | start },
				    .question = { .kind = IBAT_BY_MAC, .port_guid = port_guid } };
}

static ALWAYS_INLINE struct answer_key answer_key_for(const struct ibat_query *query)
{
	uint32_t flags = query->flags & ~(uint32_t)IBAT_QUERY_NO_WAIT;
	struct answer_key key = answer_key_for_ip(query->source, query->destination);

	if (query->by == IBAT_BY_MAC) {
		key.destination[0] = answer_key_for_mac(0, &query->mac).destination[0];
		key.destination[1] = 0;
	} else if (query->by == IBAT_BY_GID) {
		memcpy(key.destination, &query->gid, sizeof(query->gid));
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

static ALWAYS_INLINE uint64_t answer_hash(uint64_t value)
{
	return (value ^ value >> 32) * 0x9e3779b97f4a7c15;
}

static ALWAYS_INLINE uint32_t answer_bucket(const struct answer_key *key)
{
	const struct answer_question *asked = &key->question;
	uint64_t rest = asked->kind + asked->source[0] + asked->source[1] + asked->port_guid +
			asked->interface + asked->service_id + asked->overrides;

	return (uint32_t)(answer_hash(answer_hash(key->destination[0] + rest) +
				      key->destination[1]) >>
			  (64 - ANSWER_BUCKET_BITS));
}

static ALWAYS_INLINE bool answer_matches(const struct answer_entry *entry,
					 const struct answer_profile *profile,
					 const struct answer_key *key)
{
	const struct answer_question *a = &profile->question, *b = &key->question;

	return entry->destination[0] == key->destination[0] &&
	       entry->destination[1] == key->destination[1] &&
	       !((a->kind ^ b->kind) | (a->source[0] ^ b->source[0]) |
		 (a->source[1] ^ b->source[1]) | (a->port_guid ^ b->port_guid) |
		 (a->interface ^ b->interface) | (a->service_id ^ b->service_id) |
		 (a->overrides ^ b->overrides));
}

#define ANSWER_PUT(answer, member, value) \
	memcpy((char *)(answer) + offsetof(struct ibat_path, member), &(value), sizeof(value))

static ALWAYS_INLINE void answer_assemble(const struct answer_entry *entry,
					  const struct answer_profile *profile, void *answer,
					  size_t size)
{
	/* In pieces: given the whole, GCC picks a string instruction that doubles a lookup's cost.
	 */
#pragma GCC unroll 12
	for (size_t at = 0; at < size; at += 16)
		memcpy((char *)answer + at, (const char *)&profile->path + at,
		       size - at < 16 ? size - at : 16);
	ANSWER_PUT(answer, record.dgid, entry->dgid);
	ANSWER_PUT(answer, record.dlid, entry->dlid);
	if (size == sizeof(struct ibat_path)) {
		ANSWER_PUT(answer, mac, entry->mac);
		ANSWER_PUT(answer, qpn, entry->qpn);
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
	uint32_t index =
		atomic_load_explicit(&table->buckets[answer_bucket(&key)], memory_order_acquire);

	for (int steps = 0; index && steps < ANSWER_CHAIN_MAX; steps++) {
		const struct answer_entry *entry = &table->entries[index % ANSWER_ENTRIES];
		uint32_t sequence = atomic_load_explicit(&entry->sequence, memory_order_acquire);
		uint32_t shared = atomic_load_explicit(&entry->profile, memory_order_relaxed);
		const struct answer_profile *profile = &table->profiles[shared % ANSWER_PROFILES];

		if (!answer_matches(entry, profile, &key)) {
			index = atomic_load_explicit(&entry->next, memory_order_acquire);
			continue;
		}
		if (sequence & 1 || now_ms >= entry->expires_ms || profile->epoch != epoch)
			return false;
		answer_assemble(entry, profile, answer, size);
		atomic_thread_fence(memory_order_acquire);
		/* The epoch too, for another provider's table may have been mapped in meanwhile. */
		return atomic_load_explicit(&entry->sequence, memory_order_relaxed) == sequence &&
		       atomic_load_explicit(&table->epoch, memory_order_relaxed) == epoch;
	}
	return false;
}

#endif
