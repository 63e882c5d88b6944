// SPDX-License-Identifier: MIT
/* The shared table, read as a client reads it: through a mapping of its own. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "common/address.h"
#include "provider/answers/answer_writer.h"
#include "test/support/unit.h"

#define NOW 1000000
#define LATER (NOW + 10000)
#define SUBNET 49151
#define SIZE sizeof(struct answer_table)

static struct answer_writer *writer;
static const struct answer_table *table;

static void open_table(void)
{
	struct why why;

	if (writer)
		munmap((void *)table, SIZE);
	answer_writer_close(writer);
	REQUIRE(!answer_writer_open(&writer, &why));
	table = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, answer_writer_fd(writer), 0);
	REQUIRE(table != MAP_FAILED);
}

static struct ibat_query query_for(uint32_t peer)
{
	return (struct ibat_query){ .destination = ip_from_v4(htobe32(0x0a000000 + peer)) };
}

static struct ibat_mac mac_of(uint32_t peer)
{
	return (struct ibat_mac){ { 2, 0, 0, (uint8_t)(peer >> 16), (uint8_t)(peer >> 8),
				    (uint8_t)peer } };
}

/* Every byte but the MAC's and the source's tells the edition, so any mixture of two shows. */
static struct ibat_path path_for(uint32_t peer, uint8_t edition)
{
	struct ibat_path path;

	memset(&path, edition, sizeof(path));
	path.mac = mac_of(peer);
	path.local = ip_from_v4(0);
	return path;
}

static void put_as(const struct ibat_query *query, uint32_t peer, uint8_t edition)
{
	struct ibat_path path = path_for(peer, edition);

	answer_writer_put(writer, query, &path, LATER, NOW);
}

static void put(uint32_t peer, uint8_t edition)
{
	struct ibat_query query = query_for(peer);

	put_as(&query, peer, edition);
}

static void invalidate(uint32_t peer)
{
	struct ibat_mac mac = mac_of(peer);

	answer_writer_invalidate(writer, &mac);
}

static bool has(const struct ibat_query *query, msec_t now)
{
	struct ibat_path path;

	return answer_table_find(table, answer_key_for(query), now, &path, sizeof(path));
}

#define ABSENT 0
#define TORN (-1)

static int edition_of(uint32_t peer)
{
	struct ibat_query query = query_for(peer);
	struct ibat_path path, expected;

	if (!answer_table_find(table, answer_key_for(&query), NOW, &path, sizeof(path)))
		return ABSENT;
	expected = path_for(peer, path.pcp);
	return memcmp(&path, &expected, sizeof(path)) ? TORN : path.pcp;
}

static void a_record_alone_is_64_bytes(void)
{
	struct ibat_query query = query_for(1);
	uint8_t bytes[66] = { 0 };

	open_table();
	put(1, 7);
	CU_ASSERT(answer_table_find(table, answer_key_for(&query), NOW, bytes + 1, 64));
	for (size_t i = 0; i < sizeof(bytes); i++)
		CHECK_EQUAL(bytes[i], i == 0 || i == 65 ? 0 : 7);
}

static bool within(size_t offset, size_t start, size_t size)
{
	return offset >= start && offset < start + size;
}

#define IN_FIELD(offset, field) \
	within(offset, offsetof(struct ibat_query, field), sizeof(((struct ibat_query *)0)->field))

static bool matters(uint32_t by, size_t offset, int bit)
{
	struct ibat_query no_wait = { .flags = IBAT_QUERY_NO_WAIT };

	if (IN_FIELD(offset, destination))
		return by == IBAT_BY_IP;
	if (IN_FIELD(offset, mac))
		return by == IBAT_BY_MAC;
	if (IN_FIELD(offset, gid))
		return by == IBAT_BY_GID;
	return !IN_FIELD(offset, timeout_ms) && !(((uint8_t *)&no_wait)[offset] & 1 << bit);
}

static void every_bit_of_a_query_that_matters_counts(void)
{
	for (uint32_t by = IBAT_BY_IP; by <= IBAT_BY_GID; by++) {
		const struct ibat_query asked = { .by = by };

		open_table();
		put_as(&asked, 1, 1);
		for (size_t bit = 0; bit < 8 * sizeof(asked); bit++) {
			struct ibat_query other = asked;

			((uint8_t *)&other)[bit / 8] ^= (uint8_t)(1 << bit % 8);
			CHECK_EQUAL(has(&other, NOW), !matters(by, bit / 8, bit % 8));
		}
	}
}

static void the_short_ways_give_the_same_keys(void)
{
	struct ibat_query by_ip = { .source = test_ip("192.0.2.1"),
				    .destination = test_ip("192.0.2.2") };
	struct ibat_query by_mac = { .by = IBAT_BY_MAC, .port_guid = 7, .mac = mac_of(0x123456) };
	const struct answer_key general[] = { answer_key_for(&by_ip), answer_key_for(&by_mac) };
	const struct answer_key special[] = { answer_key_for_ip(by_ip.source, by_ip.destination),
					      answer_key_for_mac(7, &by_mac.mac) };

	CU_ASSERT(!memcmp(general, special, sizeof(general)));
}

static void answers_expire_early_for_the_coarse_clock(void)
{
	struct ibat_query query = query_for(1);
	struct ibat_path path = path_for(1, 1);

	open_table();
	put(1, 1);
	CU_ASSERT(has(&query, LATER - COARSE_CLOCK_LAG - ANSWER_TICK_MS));
	CU_ASSERT(!has(&query, LATER - COARSE_CLOCK_LAG));

	answer_writer_put(writer, &query, &path, NOW + 86400000, NOW);
	CU_ASSERT(has(&query, NOW + 299000));
	CU_ASSERT(!has(&query, NOW + 300000));

	answer_writer_put(writer, &query, &path, NOW, NOW);
	CU_ASSERT(!has(&query, NOW));

	query.flags = IBAT_QUERY_FRESH;
	put_as(&query, 1, 1);
	CU_ASSERT(!has(&query, NOW));
}

static void no_answer_comes_back_when_a_count_wraps(void)
{
	struct ibat_query query = query_for(1);
	struct ibat_path path = path_for(1, 1);

	open_table();
	for (int bit = 31; bit < 42; bit++) {
		msec_t now = (1ULL << bit) - 5000;

		put(1, 1);
		CU_ASSERT(!has(&query, NOW + (1ULL << bit)));
		answer_writer_put(writer, &query, &path, now + 10000, now);
		CHECK_EQUAL(has(&query, now + 9000), bit < 39);
		CU_ASSERT(!has(&query, now + 10000));
	}
}

static void a_stranger_is_invalidated_by_its_gid(void)
{
	struct ibat_query query = { .by = IBAT_BY_GID, .gid = test_gid("fe80::2:0:0:21") };
	struct ibat_path path = { .record.dgid = query.gid };
	struct ibat_gid other = test_gid("fe80::2:0:0:31");
	struct ibat_mac mac = stranger_mac(&other);

	open_table();
	answer_writer_put(writer, &query, &path, LATER, NOW);
	answer_writer_invalidate(writer, &mac);
	CU_ASSERT(has(&query, NOW));
	mac = stranger_mac(&query.gid);
	answer_writer_invalidate(writer, &mac);
	CU_ASSERT(!has(&query, NOW));
}

static void it_agrees_with_a_model(void)
{
	static uint8_t model[60000];
	unsigned int wrong = 0;
	uint64_t seed = 1;

	open_table();
	for (int step = 1; step <= 400000; step++) {
		uint32_t peer = unit_random(&seed) % ARRAY_SIZE(model);

		wrong += edition_of(peer) != model[peer];
		model[peer] = unit_random(&seed) % 4 ? (uint8_t)(1 + unit_random(&seed) % 200) : 0;
		if (model[peer])
			put(peer, model[peer]);
		else
			invalidate(peer);
		if (step % 150000 == 0) {
			answer_writer_invalidate_all(writer);
			memset(model, 0, sizeof(model));
		}
	}
	for (uint32_t peer = 0; peer < ARRAY_SIZE(model); peer++)
		wrong += edition_of(peer) != model[peer];
	CHECK_EQUAL(wrong, 0);
}

static void a_full_table_takes_new_answers(void)
{
	unsigned int missing = 0, present = 0;

	open_table();
	for (uint32_t peer = 0; peer < ANSWER_ENTRIES_MAX + 50000; peer++) {
		put(peer, 1);
		missing += edition_of(peer) != 1;
	}
	for (uint32_t peer = 0; peer < ANSWER_ENTRIES_MAX + 50000; peer++)
		present += edition_of(peer) == 1;
	CHECK_EQUAL(missing, 0);
	CU_ASSERT(present > ANSWER_ENTRIES_MAX - 10 && present <= ANSWER_ENTRIES_MAX);
}

static void custom_queries_leave_room_for_plain_ones(void)
{
	struct ibat_query query = query_for(1);

	open_table();
	put(2, 2);
	query.flags = IBAT_QUERY_SERVICE_ID;
	for (query.service_id = 1; query.service_id < 3ULL * ANSWER_PROFILES; query.service_id++)
		put_as(&query, 1, 1);
	put(3, 3);
	CHECK_EQUAL(edition_of(2), 2);
	CHECK_EQUAL(edition_of(3), 3);

	/* An override of zero is one too: the flags alone make thousands of questions. */
	query.service_id = 0;
	put_as(&query, 1, 1);
	CU_ASSERT(!has(&query, NOW));

	query.service_id = 1;
	CU_ASSERT(has(&query, NOW));
	invalidate(1);
	CU_ASSERT(!has(&query, NOW));
}

static void remote_peers_leave_room_too(void)
{
	struct ibat_query query = { .destination = test_ip("2001:db8::1") };
	unsigned int present = 0;

	open_table();
	for (uint32_t subnet = 0; subnet < ANSWER_PROFILES; subnet++) {
		memcpy(query.destination.raw + 4, &subnet, sizeof(subnet));
		put_as(&query, 1, 1);
		present += has(&query, NOW);
	}
	CHECK_EQUAL(present, ANSWER_PROFILES / 2);
	put(2, 2);
	CHECK_EQUAL(edition_of(2), 2);
}

static void growing_loses_nothing_at_any_stride(void)
{
	for (int shift = 0; shift <= 48; shift += 4) {
		struct ibat_query query = { .by = IBAT_BY_GID };
		unsigned int present = 0;

		open_table();
		for (uint64_t peer = 0; peer < SUBNET; peer++) {
			query.gid = gid_make(0, htobe64(peer << shift));
			put_as(&query, (uint32_t)peer, 1);
		}
		for (uint64_t peer = 0; peer < SUBNET; peer++) {
			query.gid = gid_make(0, htobe64(peer << shift));
			present += has(&query, NOW);
		}
		CHECK_EQUAL(present, SUBNET);
		CU_ASSERT(table->homes <= SUBNET * 3 / 2);
	}
}

static void a_crowded_home_keeps_its_newest(void)
{
	uint32_t crowd[ANSWER_REACH_MAX + 4];
	unsigned int found = 0, present = 0;

	open_table();
	for (uint32_t peer = 0; found < ARRAY_SIZE(crowd); peer++) {
		struct ibat_query query = query_for(peer);
		struct answer_key key = answer_key_for(&query);

		if (answer_home(&key, table->homes) == table->homes) {
			crowd[found++] = peer;
			put(peer, 1);
			CHECK_EQUAL(edition_of(peer), 1);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		present += edition_of(crowd[i]) == 1;
	CHECK_EQUAL(present, ANSWER_REACH_MAX);
}

#define HAMMERED_PEERS 3
#define HAMMER_SECONDS 3
static atomic_bool hammering;

/* Entries and profiles are freed and used again at once, each time with other contents. */
static void *hammer(void *unused)
{
	for (uint32_t step = 0; hammering; step++) {
		if (step % 7 == 0)
			invalidate(step / 7 % HAMMERED_PEERS);
		put(step % HAMMERED_PEERS, (uint8_t)(1 + step % 251));
	}
	return NULL;
}

static void no_read_is_torn(void)
{
	int last[HAMMERED_PEERS] = { 0 };
	unsigned int changes = 0, torn = 0;
	time_t enough = time(NULL) + HAMMER_SECONDS;
	pthread_t thread;

	open_table();
	hammering = true;
	REQUIRE(!pthread_create(&thread, NULL, hammer, NULL));
	/* On a shared processor or under a sanitizer changes are rare, and the time runs out. */
	for (uint32_t reads = 0; changes < 300000 && (time(NULL) < enough || changes < 20);
	     reads++) {
		uint32_t peer = reads % HAMMERED_PEERS;
		int edition = edition_of(peer);

		torn += edition == TORN;
		if (edition > 0 && edition != last[peer]) {
			last[peer] = edition;
			changes++;
		}
	}
	hammering = false;
	pthread_join(thread, NULL);
	CHECK_EQUAL(torn, 0);
}

/* The writer has dealt with the peers below this. It withdraws the odd ones as it goes. */
static _Atomic uint32_t peers_done;

static uint8_t edition_for(uint32_t peer)
{
	return (uint8_t)(1 + peer % 251);
}

static void *fill(void *unused)
{
	for (uint32_t peer = 0; peer < 2 * SUBNET; peer += 2) {
		put(peer + 1, edition_for(peer + 1));
		put(peer, edition_for(peer));
		invalidate(peer + 1);
		peers_done = peer + 2;
	}
	return NULL;
}

static void growth_shows_nothing_torn_or_invalidated(void)
{
	unsigned int wrong = 0, found = 0;
	uint64_t seed = 1;
	pthread_t thread;

	open_table();
	REQUIRE(!pthread_create(&thread, NULL, fill, NULL));
	for (uint32_t done = 0, reads = 0; done < 2 * SUBNET || reads < 1000; done = peers_done) {
		uint32_t peer = (uint32_t)(unit_random(&seed) % (done + 2));
		int edition = edition_of(peer);

		reads += done == 2 * SUBNET;
		if (edition == ABSENT)
			continue;
		found++;
		wrong += edition != edition_for(peer) || (peer % 2 && peer < done);
	}
	pthread_join(thread, NULL);
	CHECK_EQUAL(wrong, 0);
	CU_ASSERT(found > 0);
}

static void a_writer_that_died_halfway_hangs_nobody(void)
{
	struct ibat_query query = query_for(1);
	struct answer_key key = answer_key_for(&query);
	struct answer_table *writable;

	open_table();
	put(1, 1);
	writable = (struct answer_table *)answer_writer_table(writer);
	writable->sequences[answer_home(&key, table->homes) % ANSWER_SEQUENCES]++;
	CHECK_EQUAL(edition_of(1), ABSENT);
	writable->homes = UINT32_MAX / 2;
	writable->reach = UINT32_MAX / 2;
	CHECK_EQUAL(edition_of(1), ABSENT);
}

static void check_unwritable(int fd)
{
	void *view = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);

	REQUIRE(view != MAP_FAILED);
	CU_ASSERT(mprotect(view, SIZE, PROT_READ | PROT_WRITE));
	CU_ASSERT(madvise(view, SIZE, MADV_REMOVE));
	CU_ASSERT(mmap(NULL, SIZE, PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED);
	CU_ASSERT(pwrite(fd, "x", 1, 0) < 0 && errno == EPERM);
	CU_ASSERT(ftruncate(fd, 0) && errno == EPERM);
	CU_ASSERT(ftruncate(fd, 2 * SIZE) && errno == EPERM);
	CU_ASSERT(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SIZE));
	CU_ASSERT(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE) && errno == EPERM);
	munmap(view, SIZE);
}

static void a_reader_cannot_write_or_resize(void)
{
	char path[64];
	int reopened;

	open_table();
	put(1, 1);
	check_unwritable(answer_writer_fd(writer));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", answer_writer_fd(writer));
	reopened = open(path, O_RDWR | O_CLOEXEC);
	REQUIRE(reopened >= 0);
	check_unwritable(reopened);
	close(reopened);
	CHECK_EQUAL(edition_of(1), 1);
}

static void closing_ends_the_lease(void)
{
	open_table();
	answer_writer_lease(writer, LATER);
	CHECK_EQUAL(table->lease_until_ms, LATER);
	answer_writer_close(writer);
	writer = NULL;
	CHECK_EQUAL(table->lease_until_ms, 0);
}

UNIT_MAIN(TEST(a_record_alone_is_64_bytes), TEST(every_bit_of_a_query_that_matters_counts),
	  TEST(the_short_ways_give_the_same_keys), TEST(answers_expire_early_for_the_coarse_clock),
	  TEST(no_answer_comes_back_when_a_count_wraps), TEST(a_stranger_is_invalidated_by_its_gid),
	  TEST(it_agrees_with_a_model), TEST(a_full_table_takes_new_answers),
	  TEST(custom_queries_leave_room_for_plain_ones), TEST(remote_peers_leave_room_too),
	  TEST(growing_loses_nothing_at_any_stride), TEST(a_crowded_home_keeps_its_newest),
	  TEST(no_read_is_torn), TEST(growth_shows_nothing_torn_or_invalidated),
	  TEST(a_writer_that_died_halfway_hangs_nobody), TEST(a_reader_cannot_write_or_resize),
	  TEST(closing_ends_the_lease))
