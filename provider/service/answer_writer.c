// SPDX-License-Identifier: MIT
#include "provider/service/answer_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "common/address.h"
#include "provider/base/hash.h"

/* By then a reader asks again, and so the resolver learns that the peer is still in use. */
#define ANSWER_LIFETIME_MAX 300000
#define PEER_BUCKET_BITS 15
#define SWEPT_PER_PUT 2

#define OVERRIDE_FLAGS                                                             \
	(IBAT_QUERY_SERVICE_ID | IBAT_QUERY_QOS_CLASS | IBAT_QUERY_TRAFFIC_CLASS | \
	 IBAT_QUERY_SERVICE_LEVEL | IBAT_QUERY_GID_INDEX)
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL)

/* A profile, found by its contents. */
struct profile_use {
	uint32_t entries;
	uint32_t next_free;
	UT_hash_handle hh;
};

/* An entry's place among those whose peers hash alike. In a free entry, next is the free list. */
struct peer_link {
	uint32_t prev, next;
};

/* Like the table, this takes memory only where it has been used. Index 0 is "none" throughout. */
struct answer_writer {
	int fd;
	struct answer_table *table;
	uint32_t entry_count, last_entry, free_entry, hand;
	uint32_t last_profile, free_profile;
	struct profile_use *by_contents;
	struct profile_use profiles[ANSWER_PROFILES];
	uint32_t by_peer[1U << PEER_BUCKET_BITS];
	struct peer_link links[ANSWER_ENTRIES];
};

static int map_table(struct answer_writer *writer)
{
	void *table;

	writer->fd = memfd_create("ibat-answers", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (writer->fd < 0 || ftruncate(writer->fd, sizeof(*writer->table)))
		return -errno;
	table = mmap(NULL, sizeof(*writer->table), PROT_READ | PROT_WRITE, MAP_SHARED, writer->fd,
		     0);
	if (table == MAP_FAILED)
		return -errno;
	writer->table = table;
	return fcntl(writer->fd, F_ADD_SEALS, SEALS) ? -errno : 0;
}

int answer_writer_open(struct answer_writer **writer, struct why *why)
{
	struct answer_writer *opened = calloc(1, sizeof(*opened));
	struct timespec now;
	int err;

	if (!opened)
		return fail(why, -ENOMEM, "out of memory");
	err = map_table(opened);
	if (err) {
		answer_writer_close(opened);
		return fail(why, err, "cannot make sealed shared memory, which needs Linux 5.1: %s",
			    strerror(-err));
	}
	/* No earlier provider can have counted this far. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): errno is not 0 after a failure */
	opened->table->epoch = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	*writer = opened;
	return 0;
}

void answer_writer_close(struct answer_writer *writer)
{
	if (!writer)
		return;
	HASH_CLEAR(hh, writer->by_contents);
	if (writer->table) {
		writer->table->lease_until_ms = 0;
		munmap(writer->table, sizeof(*writer->table));
	}
	if (writer->fd >= 0)
		close(writer->fd);
	free(writer);
}

int answer_writer_fd(const struct answer_writer *writer)
{
	return writer->fd;
}

const struct answer_table *answer_writer_table(const struct answer_writer *writer)
{
	return writer->table;
}

void answer_writer_lease(struct answer_writer *writer, msec_t until)
{
	writer->table->lease_until_ms = until;
}

static void profile_free(struct answer_writer *writer, uint32_t index)
{
	writer->profiles[index].next_free = writer->free_profile;
	writer->free_profile = index;
}

static void profile_release(struct answer_writer *writer, uint32_t index)
{
	struct profile_use *use = &writer->profiles[index];

	if (--use->entries)
		return;
	HASH_DELETE(hh, writer->by_contents, use);
	profile_free(writer, index);
}

/* 0 if it would be a new one, and limit are in use. */
static uint32_t profile_acquire(struct answer_writer *writer, const struct answer_profile *wanted,
				uint32_t limit)
{
	struct profile_use *use;
	uint32_t index;

	HASH_FIND(hh, writer->by_contents, wanted, sizeof(*wanted), use);
	if (use) {
		use->entries++;
		return (uint32_t)(use - writer->profiles);
	}
	if (HASH_COUNT(writer->by_contents) >= limit)
		return 0;
	index = writer->free_profile ? writer->free_profile : ++writer->last_profile;
	use = &writer->profiles[index];
	writer->free_profile = use->next_free;
	writer->table->profiles[index] = *wanted;
	HASH_ADD_KEYPTR(hh, writer->by_contents, &writer->table->profiles[index], sizeof(*wanted),
			use);
	if (!HASH_ADDED(use->hh)) {
		profile_free(writer, index);
		return 0;
	}
	use->entries = 1;
	return index;
}

static struct ibat_mac peer_of(const struct answer_entry *entry)
{
	return mac_is_zero(&entry->mac) ? stranger_mac(&entry->dgid) : entry->mac;
}

static uint32_t *peer_bucket(struct answer_writer *writer, struct ibat_mac mac)
{
	uint64_t value = 0;

	memcpy(&value, &mac, sizeof(mac));
	return &writer->by_peer[answer_hash(value) >> (64 - PEER_BUCKET_BITS)];
}

static void link_to_peer(struct answer_writer *writer, uint32_t index)
{
	uint32_t *first = peer_bucket(writer, peer_of(&writer->table->entries[index]));

	writer->links[index] = (struct peer_link){ .next = *first };
	writer->links[*first].prev = index;
	*first = index;
}

static void unlink_from_peer(struct answer_writer *writer, uint32_t index)
{
	struct peer_link link = writer->links[index];

	writer->links[link.next].prev = link.prev;
	if (link.prev)
		writer->links[link.prev].next = link.next;
	else
		*peer_bucket(writer, peer_of(&writer->table->entries[index])) = link.next;
}

/* Once to begin a change, and once to end it. */
static void step_sequence(struct answer_entry *entry)
{
	uint32_t sequence = atomic_load_explicit(&entry->sequence, memory_order_relaxed);

	atomic_store_explicit(&entry->sequence, sequence + 1, memory_order_release);
	atomic_thread_fence(memory_order_release);
}

static void remove_entry(struct answer_writer *writer, uint32_t index)
{
	struct answer_table *table = writer->table;
	struct answer_entry *entry = &table->entries[index];
	struct answer_key key = { { entry->destination[0], entry->destination[1] },
				  table->profiles[entry->profile].question };
	_Atomic uint32_t *link = &table->buckets[answer_bucket(&key)];

	while (*link != index)
		link = &table->entries[*link].next;
	*link = entry->next;
	step_sequence(entry);
	entry->expires_ms = 0;
	step_sequence(entry);

	profile_release(writer, entry->profile);
	unlink_from_peer(writer, index);
	writer->links[index].next = writer->free_entry;
	writer->free_entry = index;
	writer->entry_count--;
}

/* Frees the next entry in turn if it is of no more use, or if there is no other room. */
static void sweep(struct answer_writer *writer, msec_t now)
{
	const struct answer_table *table = writer->table;
	const struct answer_entry *entry;

	writer->hand = writer->hand < writer->last_entry ? writer->hand + 1 : 1;
	entry = &table->entries[writer->hand];
	if (entry->expires_ms &&
	    (entry->expires_ms <= now || table->profiles[entry->profile].epoch != table->epoch ||
	     writer->entry_count == ANSWER_ENTRIES - 1))
		remove_entry(writer, writer->hand);
}

/* Removes the key's own entry, or else the one that a new one would push out of readers' reach. */
static void clear_way(struct answer_writer *writer, const struct answer_key *key)
{
	const struct answer_table *table = writer->table;
	uint32_t index = table->buckets[answer_bucket(key)];

	for (int length = 1; index; length++) {
		const struct answer_entry *entry = &table->entries[index];

		if (length == ANSWER_CHAIN_MAX ||
		    answer_matches(entry, &table->profiles[entry->profile], key)) {
			remove_entry(writer, index);
			return;
		}
		index = entry->next;
	}
}

static void add_entry(struct answer_writer *writer, const struct answer_key *key,
		      const struct ibat_path *path, uint32_t profile, msec_t expires)
{
	uint32_t index = writer->free_entry ? writer->free_entry : ++writer->last_entry;
	_Atomic uint32_t *bucket = &writer->table->buckets[answer_bucket(key)];
	struct answer_entry *entry = &writer->table->entries[index];

	writer->free_entry = writer->links[index].next;
	writer->entry_count++;

	step_sequence(entry);
	memcpy(entry->destination, key->destination, sizeof(entry->destination));
	entry->dgid = path->record.dgid;
	entry->dlid = path->record.dlid;
	entry->mac = path->mac;
	entry->qpn = path->qpn;
	entry->expires_ms = expires;
	entry->profile = profile;
	step_sequence(entry);
	entry->next = *bucket;
	*bucket = index;
	link_to_peer(writer, index);
}

static struct answer_profile profile_for(const struct answer_writer *writer,
					 const struct answer_key *key, const struct ibat_path *path)
{
	struct answer_profile profile = { writer->table->epoch, key->question, *path, 0 };

	profile.path.record.dgid = (struct ibat_gid){ { 0 } };
	profile.path.record.dlid = 0;
	profile.path.mac = (struct ibat_mac){ { 0 } };
	profile.path.qpn = 0;
	return profile;
}

/* Whether it has a number of the caller's choosing, and so could come in endless variety. */
static bool is_custom(const struct ibat_query *query, const struct answer_key *key)
{
	return query->flags & OVERRIDE_FLAGS || key->question.service_id ||
	       key->question.overrides || query->scope_id ||
	       (query->adapter && !(query->flags & IBAT_QUERY_ADAPTER));
}

void answer_writer_put(struct answer_writer *writer, const struct ibat_query *query,
		       const struct ibat_path *path, msec_t valid_until, msec_t now)
{
	struct answer_key key = answer_key_for(query);
	struct answer_profile wanted = profile_for(writer, &key, path);
	bool custom = is_custom(query, &key);
	uint32_t profile;

	if (query->flags & IBAT_QUERY_FRESH)
		return;
	clear_way(writer, &key);
	if (valid_until <= now + COARSE_CLOCK_LAG)
		return;
	for (int i = 0; i < SWEPT_PER_PUT; i++)
		sweep(writer, now);

	/* Custom queries must not crowd out everybody's plain ones. */
	if (custom && writer->entry_count >= ANSWER_ENTRIES / 2)
		return;
	profile = profile_acquire(writer, &wanted,
				  custom ? ANSWER_PROFILES / 2 : ANSWER_PROFILES - 1);
	if (profile)
		add_entry(writer, &key, path, profile,
			  MIN(valid_until, now + ANSWER_LIFETIME_MAX) - COARSE_CLOCK_LAG);
}

void answer_writer_withdraw(struct answer_writer *writer, const struct ibat_mac *mac)
{
	if (!mac) {
		writer->table->epoch++;
		return;
	}
	for (uint32_t index = *peer_bucket(writer, *mac), next; index; index = next) {
		struct ibat_mac peer = peer_of(&writer->table->entries[index]);

		next = writer->links[index].next;
		if (mac_equal(&peer, mac))
			remove_entry(writer, index);
	}
}
