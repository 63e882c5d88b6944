// SPDX-License-Identifier: MIT
#include "provider/answers/answer_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "common/address.h"
#include "provider/base/hash.h"
#include "provider/base/shortage.h"

/* By then a reader asks again, and so the resolver learns that the peer is still in use. */
#define ANSWER_LIFETIME_MAX 300000
#define PEER_BUCKETS (1U << 15)
#define HOMES_AT_FIRST 1024
#define SWEPT_PER_PUT 4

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

/* An entry's place among those whose peers hash alike. */
struct peer_link {
	uint32_t prev, next;
};

/* What one slot holds, on its way in. */
struct contents {
	struct answer_entry entry;
	struct answer_lladdr lladdr;
};

/* Like the table, this takes memory only where it has been used. Index 0 is "none" throughout. */
struct answer_writer {
	int fd;
	struct answer_table *table; /* NULL until it can be made */
	struct answer_listener *listener;
	uint32_t entry_count, hand;
	uint32_t last_profile, free_profile;
	struct profile_use *by_contents;
	struct profile_use profiles[ANSWER_PROFILES];
	uint32_t by_peer[PEER_BUCKETS];
	struct peer_link links[ANSWER_SLOTS];
};

static int map_table(int fd, struct answer_table **table)
{
	void *mapped;
	int err;

	if (ftruncate(fd, sizeof(**table)))
		return -errno;
	mapped = mmap(NULL, sizeof(**table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		return -errno;
	err = fcntl(fd, F_ADD_SEALS, SEALS) ? -errno : 0;
	if (err)
		munmap(mapped, sizeof(**table));
	else
		*table = mapped;
	return err;
}

int answer_writer_make_table(struct answer_writer *writer)
{
	struct timespec now;
	int err;

	if (writer->table)
		return 0;
	writer->fd = memfd_create("ibat-answers", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (writer->fd < 0)
		return -errno;
	err = map_table(writer->fd, &writer->table);
	if (!writer->table) {
		close(writer->fd);
		return err;
	}
	/* No earlier provider can have counted this far. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	writer->table->epoch = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	writer->table->homes = HOMES_AT_FIRST;
	return 0;
}

int answer_writer_open(struct answer_writer **writer, struct why *why)
{
	int err;

	*writer = calloc(1, sizeof(**writer));
	if (!*writer)
		return fail(why, -ENOMEM, "out of memory");
	err = answer_writer_make_table(*writer);
	if (err)
		return fail(why, err, "cannot make sealed shared memory%s: %s",
			    is_shortage(err) ? " yet" : ", which needs Linux 5.1", strerror(-err));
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
		close(writer->fd);
	}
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

bool answer_writer_find(const struct answer_writer *writer, const struct ibat_query *query,
			msec_t now, struct ibat_path *path)
{
	return writer && writer->table &&
	       answer_table_find(writer->table, answer_key_for(query), now, path, sizeof(*path));
}

void answer_writer_lease(struct answer_writer *writer, msec_t until)
{
	if (writer->table)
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
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): misled by uthash's links */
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

static struct ibat_mac peer_of(const struct answer_table *table, uint32_t slot)
{
	const struct answer_entry *entry = &table->entries[slot];
	struct ibat_gid gid = table->profiles[entry->profile].path.record.dgid;

	if (!mac_is_zero(&table->lladdrs[slot].mac))
		return table->lladdrs[slot].mac;
	memcpy(gid.raw + 8, &entry->guid, sizeof(entry->guid));
	return stranger_mac(&gid);
}

static uint32_t *peer_bucket(struct answer_writer *writer, struct ibat_mac mac)
{
	unsigned int hash;

	HASH_VALUE(&mac, sizeof(mac), hash);
	return &writer->by_peer[hash % PEER_BUCKETS];
}

static void link_to_peer(struct answer_writer *writer, uint32_t slot)
{
	uint32_t *first = peer_bucket(writer, peer_of(writer->table, slot));

	writer->links[slot] = (struct peer_link){ .next = *first };
	writer->links[*first].prev = slot;
	*first = slot;
}

static void unlink_from_peer(struct answer_writer *writer, uint32_t slot)
{
	struct peer_link link = writer->links[slot];

	writer->links[link.next].prev = link.prev;
	if (link.prev)
		writer->links[link.prev].next = link.next;
	else
		*peer_bucket(writer, peer_of(writer->table, slot)) = link.next;
}

/* Once to begin a change, and once to end it. */
static void step_sequence(struct answer_table *table, uint32_t slot)
{
	_Atomic uint32_t *sequence = &table->sequences[slot % ANSWER_SEQUENCES];

	atomic_store_explicit(sequence, *sequence + 1, memory_order_release);
	atomic_thread_fence(memory_order_release);
}

static void fill_slot(struct answer_writer *writer, uint32_t slot, const struct contents *contents)
{
	step_sequence(writer->table, slot);
	writer->table->entries[slot] = contents->entry;
	writer->table->lladdrs[slot] = contents->lladdr;
	step_sequence(writer->table, slot);
	link_to_peer(writer, slot);
	writer->entry_count++;
}

/* The hold on its profile passes to the caller. */
static void empty_slot(struct answer_writer *writer, uint32_t slot)
{
	step_sequence(writer->table, slot);
	writer->table->entries[slot].expires = 0;
	step_sequence(writer->table, slot);
	unlink_from_peer(writer, slot);
	writer->entry_count--;
}

static void remove_entry(struct answer_writer *writer, uint32_t slot)
{
	empty_slot(writer, slot);
	profile_release(writer, writer->table->entries[slot].profile);
}

/* The first slot within reach of home that is taken, or that is free; or 0. */
static uint32_t first_slot(const struct answer_table *table, uint32_t home, bool taken)
{
	for (uint32_t slot = home; slot < home + ANSWER_REACH_MAX; slot++)
		if (!!table->entries[slot].expires == taken)
			return slot;
	return 0;
}

/* If there is no room, an entry near its home makes way. */
static void add_entry(struct answer_writer *writer, const struct contents *contents)
{
	struct answer_table *table = writer->table;
	struct answer_key key = { contents->entry.destination,
				  table->profiles[contents->entry.profile].question };
	uint32_t home = answer_home(&key, table->homes);
	uint32_t slot = first_slot(table, home, false);

	if (!slot || writer->entry_count >= ANSWER_ENTRIES_MAX) {
		uint32_t victim = first_slot(table, home, true);

		if (victim)
			remove_entry(writer, victim);
		slot = first_slot(table, home, false);
	}
	fill_slot(writer, slot, contents);
	if (slot - home >= table->reach)
		table->reach = slot - home + 1;
}

/*
 * In small steps, so that the table stays two thirds to three quarters full. Homes only move up, so
 * the highest entries go first. Until its entry has moved, a reader uses the socket.
 */
static void grow_if_crowded(struct answer_writer *writer)
{
	struct answer_table *table = writer->table;
	uint32_t homes = table->homes, last = homes + table->reach - 1;

	if (writer->entry_count < homes / 4 * 3 || homes == ANSWER_HOMES_MAX)
		return;
	table->homes = MIN(homes + homes / 8, ANSWER_HOMES_MAX);
	table->reach = 0;
	for (uint32_t slot = last; slot; slot--) {
		struct contents moved = { table->entries[slot], table->lladdrs[slot] };

		if (!moved.entry.expires)
			continue;
		empty_slot(writer, slot);
		add_entry(writer, &moved);
	}
}

static uint32_t ticks(msec_t time)
{
	return (uint32_t)MIN(time / ANSWER_TICK_MS, UINT32_MAX);
}

/* Frees the next slot in turn, if its entry is of no more use. */
static void sweep(struct answer_writer *writer, msec_t now)
{
	const struct answer_table *table = writer->table;
	const struct answer_entry *entry;

	writer->hand = (writer->hand + 1) % (table->homes + table->reach);
	entry = &table->entries[writer->hand];
	if (entry->expires &&
	    (entry->expires <= ticks(now) || table->profiles[entry->profile].epoch != table->epoch))
		remove_entry(writer, writer->hand);
}

static void remove_key(struct answer_writer *writer, const struct answer_key *key)
{
	const struct answer_table *table = writer->table;
	uint32_t home = answer_home(key, table->homes);

	for (uint32_t slot = home; slot < home + table->reach; slot++) {
		const struct answer_entry *entry = &table->entries[slot];

		if (answer_matches(entry, &table->profiles[entry->profile], key)) {
			remove_entry(writer, slot);
			return;
		}
	}
}

static struct answer_profile profile_for(const struct answer_writer *writer,
					 const struct answer_key *key, const struct ibat_path *path)
{
	struct answer_profile profile = { writer->table->epoch, key->question, *path };

	memset(profile.path.record.dgid.raw + 8, 0, sizeof(ibat_be64));
	profile.path.record.dlid = 0;
	profile.path.mac = (struct ibat_mac){ { 0 } };
	profile.path.qpn = 0;
	return profile;
}

static struct contents contents_for(const struct answer_key *key, const struct ibat_path *path,
				    uint32_t profile, uint32_t expires)
{
	struct contents contents = {
		.entry = { key->destination, gid_guid(&path->record.dgid), expires,
			   path->record.dlid, (uint16_t)profile },
		.lladdr.mac = path->mac,
	};

	memcpy(contents.lladdr.qpn, &path->qpn, sizeof(path->qpn));
	return contents;
}

static bool same_prefix(const uint8_t a[16], const uint8_t b[16])
{
	return !memcmp(a, b, 8);
}

/* Behind a router, each peer may have a prefix of its own. */
static bool is_remote(const struct ibat_query *query, const struct ibat_path *path)
{
	return !same_prefix(path->record.dgid.raw, path->record.sgid.raw) ||
	       (query->by == IBAT_BY_IP && !same_prefix(query->destination.raw, path->local.raw));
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
	bool custom = is_custom(query, &key) || is_remote(query, path);
	msec_t until = MIN(valid_until, now + ANSWER_LIFETIME_MAX);
	uint32_t expires = until > COARSE_CLOCK_LAG ? ticks(until - COARSE_CLOCK_LAG) : 0;
	struct answer_profile wanted;
	struct contents contents;
	uint32_t profile;

	if (!writer || !writer->table || query->flags & (IBAT_QUERY_FRESH | IBAT_QUERY_CONFIRM))
		return;
	remove_key(writer, &key);
	if (expires <= ticks(now))
		return;
	for (int i = 0; i < SWEPT_PER_PUT; i++)
		sweep(writer, now);

	/* Custom queries must not crowd out everybody's plain ones. */
	if (custom && writer->entry_count >= ANSWER_ENTRIES_MAX / 2)
		return;
	wanted = profile_for(writer, &key, path);
	profile = profile_acquire(writer, &wanted,
				  custom ? ANSWER_PROFILES / 2 : ANSWER_PROFILES - 1);
	if (!profile)
		return;
	grow_if_crowded(writer);
	contents = contents_for(&key, path, profile, expires);
	add_entry(writer, &contents);
}

void answer_writer_invalidate_all(struct answer_writer *writer)
{
	if (!writer)
		return;
	if (writer->table)
		writer->table->epoch++;
	if (writer->listener)
		writer->listener->invalidated(writer->listener, NULL);
}

void answer_writer_invalidate(struct answer_writer *writer, const struct ibat_mac *mac)
{
	if (!writer)
		return;
	for (uint32_t slot = *peer_bucket(writer, *mac), next; slot; slot = next) {
		struct ibat_mac peer = peer_of(writer->table, slot);

		next = writer->links[slot].next;
		if (mac_equal(&peer, mac))
			remove_entry(writer, slot);
	}
	if (writer->listener)
		writer->listener->invalidated(writer->listener, mac);
}

void answer_writer_listen(struct answer_writer *writer, struct answer_listener *listener)
{
	writer->listener = listener;
}

void answer_writer_peer_heard(struct answer_writer *writer, const struct ibat_mac *mac,
			      const struct ibat_gid *gid, const struct ibat_ip *ip)
{
	if (writer && writer->listener)
		writer->listener->heard(writer->listener, mac, gid, ip);
}
