// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/path_record.h"
#include "provider/link/soft_ring.h"
#include "test/support/cable.h"
#include "test/support/unit.h"

#define MLID 0xc000

static struct cable cable;
static struct link *a, *b;
static struct link_origin last_origin;

static void plug_two(void)
{
	cable_open(&cable);
	a = cable_plug(&cable, cable_binding(1));
	b = cable_plug(&cable, cable_binding(2));
}

static void plug_two_that_wait(void)
{
	cable_open(&cable);
	cable.config.lossless = true;
	a = cable_plug(&cable, cable_binding(1));
	b = cable_plug(&cable, cable_binding(2));
}

static void unplug_two(void)
{
	a->ops->close(a);
	b->ops->close(b);
	cable_close(&cable);
}

static void rebind(struct link *link, struct link_binding binding)
{
	struct why why;

	link->ops->unbind(link);
	REQUIRE(!link->ops->bind(link, &binding, &why));
}

static struct link_address at(uint16_t lid, const struct link *link)
{
	return (struct link_address){ .gid = cable_binding(lid).gid, .lid = lid, .qpn = link->qpn };
}

/* 1 if it was sent, or what reserve said. */
static int send_bytes(struct link *from, struct link_address to, uint32_t length)
{
	struct link_buffer buffer;
	struct link_ah *ah;
	int result;

	REQUIRE(!from->ops->create_ah(from, &to, &ah));
	result = from->ops->reserve(from, ah, &buffer, 1);
	if (result == 1) {
		memset(buffer.data, (uint8_t)length, length);
		buffer.length = length;
		from->ops->send(from, ah, &buffer, 1);
	}
	from->ops->flush(from);
	from->ops->destroy_ah(from, ah);
	return result;
}

static unsigned int take(struct link *link, unsigned int most)
{
	struct link_datagram datagram;
	unsigned int count = 0;

	for (; count < most && link->ops->receive(link, &datagram, 1); count++) {
		CHECK_EQUAL(datagram.data[datagram.length - 1], (uint8_t)datagram.length);
		last_origin = datagram.origin;
	}
	link->ops->release(link);
	return count;
}

static bool arrives(struct link *from, struct link_address address, struct link *to)
{
	return send_bytes(from, address, 100) == 1 && take(to, 1);
}

static bool is_readable(const struct link *link)
{
	return poll(&(struct pollfd){ .fd = link->fd, .events = POLLIN }, 1, 0) > 0;
}

static void go_to_sleep(struct link *link)
{
	REQUIRE(link->ops->arm(link));
}

static void silence(struct link *link)
{
	go_to_sleep(link);
	link->ops->disarm(link, true);
}

static unsigned int fill(struct link *from, struct link_address to)
{
	unsigned int sent = 0;

	while (send_bytes(from, to, 64) == 1)
		sent++;
	return sent;
}

static void unicast_has_a_grh_only_if_asked(void)
{
	struct link_address to;

	plug_two();
	to = at(2, b);
	to.sl = 5;
	CU_ASSERT(arrives(a, to, b));
	CU_ASSERT(last_origin.lid == 1 && last_origin.qpn == a->qpn && last_origin.sl == 5);
	CU_ASSERT(!last_origin.global && gid_is_zero(&last_origin.sgid));

	to.global = true;
	CU_ASSERT(arrives(a, to, b) && last_origin.global);
	CHECK_TEXT(gid_text(&last_origin.sgid).chars, "fe80::1");
	to.gid.raw[15] = 3;
	CU_ASSERT(!arrives(a, to, b));
	unplug_two();
}

static void datagrams_follow_lids_that_are_swapped(void)
{
	plug_two();
	rebind(a, cable_binding(2));
	rebind(b, cable_binding(1));
	CU_ASSERT(!arrives(a, at(2, b), b));
	CHECK_EQUAL(link_counter(b, "soft_rx_wrong_lid"), 1);
	CU_ASSERT(arrives(a, at(1, b), b) && last_origin.lid == 2);

	b->ops->unbind(b);
	send_bytes(a, at(1, b), 100);
	rebind(b, cable_binding(1));
	CHECK_EQUAL(take(b, 1), 0);
	unplug_two();
}

static void keys_are_checked(void)
{
	const struct {
		uint16_t from, to;
		bool arrives;
	} cases[] = {
		{ 0x8001, 0x8001, true },  { 0x0001, 0x8001, true },  { 0x8001, 0x0001, true },
		{ 0x0001, 0x0001, false }, { 0x8001, 0x8002, false },
	};
	struct link_binding from = cable_binding(1), to = cable_binding(2);

	plug_two();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		from.pkey = cases[i].from;
		to.pkey = cases[i].to;
		rebind(a, from);
		rebind(b, to);
		CHECK_EQUAL(arrives(a, at(2, b), b), cases[i].arrives);
	}
	CHECK_EQUAL(link_counter(b, "soft_rx_wrong_pkey"), 2);
	to.pkey = from.pkey;
	to.qkey++;
	rebind(b, to);
	CU_ASSERT(!arrives(a, at(2, b), b));
	CHECK_EQUAL(link_counter(b, "soft_rx_wrong_qkey"), 1);
	unplug_two();
}

static void nothing_exceeds_either_mtu(void)
{
	struct link_binding small = cable_binding(2);

	plug_two();
	small.mtu = 2048;
	rebind(b, small);
	send_bytes(a, at(2, b), 2048);
	send_bytes(a, at(2, b), 2049);
	CHECK_EQUAL(take(b, 2), 1);
	CHECK_EQUAL(link_counter(b, "soft_rx_too_long"), 1);
	send_bytes(b, at(1, a), 2049);
	CHECK_EQUAL(take(a, 1), 0);
	CHECK_EQUAL(link_counter(b, "soft_tx_too_long"), 1);
	unplug_two();
}

static void multicast_reaches_the_attached_but_not_the_sender(void)
{
	struct link_address group = { mgid_broadcast(PKEY_DEFAULT), QPN_MULTICAST, .lid = MLID };
	struct link *same_port;

	plug_two();
	same_port = cable_plug(&cable, cable_binding(2));
	REQUIRE(!a->ops->attach(a, &group.gid, MLID) && !b->ops->attach(b, &group.gid, MLID));
	REQUIRE(!same_port->ops->attach(same_port, &group.gid, MLID + 1));
	CU_ASSERT(arrives(a, group, b));
	CU_ASSERT(last_origin.global && gid_equal(&last_origin.dgid, &group.gid));
	CHECK_EQUAL(take(a, 1) + take(b, 1) + take(same_port, 1), 0);

	b->ops->detach(b, &group.gid, MLID);
	CU_ASSERT(!arrives(a, group, b));
	CHECK_EQUAL(take(same_port, 1), 0);
	CU_ASSERT(arrives(a, at(2, same_port), same_port) && !take(b, 1));
	same_port->ops->close(same_port);
	unplug_two();
}

static void a_restarted_peer_has_a_new_qpn(void)
{
	plug_two();
	/* More often than the fabric has places, which must thus be freed. */
	for (int i = 0; i < 140; i++) {
		struct link_address old = at(2, b);

		send_bytes(b, at(1, a), 100);
		b->ops->close(b);
		b = cable_plug(&cable, cable_binding(2));
		CHECK_EQUAL(take(a, 1), 1);
		CHECK_EQUAL(send_bytes(a, old, 100), -ENOBUFS);
		REQUIRE(arrives(a, at(2, b), b));
	}
	unplug_two();
}

static void a_link_may_send_as_soon_as_it_is_open(void)
{
	struct link_binding binding = cable_binding(2);
	struct why why;

	cable_open(&cable);
	a = cable_plug(&cable, cable_binding(1));
	REQUIRE(!soft_link_open(&cable.runtime, cable.directory, &cable.config, &b, &why));
	rebind(b, binding);
	go_to_sleep(a);
	CHECK_EQUAL(send_bytes(b, at(1, a), 100), 1);
	cable_settle(&cable);
	CU_ASSERT(is_readable(a) && take(a, 1));
	unplug_two();
}

static void a_sleeper_is_woken_once_for_a_batch(void)
{
	plug_two();
	silence(b);
	send_bytes(a, at(2, b), 100);
	CU_ASSERT(!is_readable(b) && !b->ops->arm(b));
	take(b, 1);
	go_to_sleep(b);
	for (int i = 0; i < 10; i++)
		send_bytes(a, at(2, b), 100);
	CU_ASSERT(is_readable(b));
	CHECK_EQUAL(link_counter(a, "soft_tx_wakeups"), 1);
	unplug_two();
}

static void the_receiver_sets_the_depth(void)
{
	cable_open(&cable);
	a = cable_plug(&cable, cable_binding(1));
	cable.config.receive_depth = 256;
	cable.config.receive_ratio = 3;
	b = cable_plug(&cable, cable_binding(2));
	CHECK_EQUAL(fill(a, at(2, b)), 768);
	CHECK_EQUAL(fill(b, at(1, a)), 128);
	CHECK_EQUAL(take(b, 1000), 768);
	unplug_two();
}

static void the_buffers_last_half_a_millisecond_at_the_ports_rate(void)
{
	struct link_binding fast = cable_binding(2);
	struct link *late;

	cable_open(&cable);
	cable.config.receive_by_rate = true;
	a = cable_plug(&cable, cable_binding(1));
	fast.rate_mbps = 100000;
	fast.mtu = 2048;
	b = cable_plug(&cable, fast);
	late = cable_plug(&cable, cable_binding(3));
	CHECK_EQUAL(fill(a, at(2, b)), 3052);
	CHECK_EQUAL(fill(late, at(2, b)), 3052);

	fast.rate_mbps = 2500;
	rebind(b, fast);
	CHECK_EQUAL(fill(a, at(2, b)), 128);
	fast.rate_mbps = 1200000;
	rebind(b, fast);
	CHECK_EQUAL(fill(a, at(2, b)), SOFT_BUFFERS_MAX);
	late->ops->close(late);
	unplug_two();
}

static void a_peer_with_no_buffer_is_not_waited_for(void)
{
	plug_two();
	CHECK_EQUAL(fill(a, at(2, b)), 128);
	CHECK_EQUAL(send_bytes(a, at(2, b), 64), -ENOBUFS);
	take(b, 1);
	CHECK_EQUAL(fill(a, at(2, b)), 1);
	CHECK_EQUAL(link_counter(a, "soft_tx_no_buffer"), 3);
	CHECK_EQUAL(link_counter(a, "soft_tx_waits"), 0);
	unplug_two();
}

/* Does what a datapath does when it has nothing to send. */
static void sleep_until_woken(struct link *link)
{
	if (!link->ops->arm(link))
		return;
	REQUIRE(poll(&(struct pollfd){ .fd = link->fd, .events = POLLIN }, 1, 60000) > 0);
	link->ops->disarm(link, true);
	link->ops->flush(link);
}

/* 512 datagrams take 6.8 ms at 2.5 Gb/s. However slow the machine, they cannot take less. */
static void check_paced(bool lossless, bool multicast)
{
	struct link_address to = { mgid_broadcast(PKEY_DEFAULT), QPN_MULTICAST, .lid = MLID };
	struct link_binding fast = cable_binding(1);
	unsigned int arrived = 0;
	msec_t start;

	cable_open(&cable);
	cable.config = (struct link_config){
		.send_depth = 512, .receive_depth = 512, .paced = true, .lossless = lossless
	};
	fast.rate_mbps = 100000;
	a = cable_plug(&cable, fast);
	b = cable_plug(&cable, cable_binding(2));
	REQUIRE(!b->ops->attach(b, &to.gid, MLID));
	if (!multicast)
		to = at(2, b);
	to.rate = rate_code(2500);

	start = monotonic_now();
	for (int i = 0; i < 512; i++)
		while (send_bytes(a, to, LINK_MTU_MAX) != 1) {
			REQUIRE(lossless);
			sleep_until_woken(a);
		}
	while ((arrived += take(b, 512)) < 512)
		sleep_until_woken(a);
	CU_ASSERT(monotonic_now() - start >= 6);
	unplug_two();
}

static void a_slow_path_is_paced_and_loses_nothing(void)
{
	for (int kind = 0; kind < 4; kind++)
		check_paced(kind & 1, kind & 2);
}

static void an_idle_ring_gives_its_memory_back(void)
{
	static struct soft_writer writer;
	static struct link_buffer buffers[1000];
	struct soft_reader reader = { 0 };
	int fd = soft_writer_open(&writer);
	struct soft_envelope envelope = { 0 };
	const uint8_t *data;
	struct stat memory;

	REQUIRE(fd >= 0 && !soft_reader_open(&reader, fd));
	soft_writer_offer(&writer, buffers, ARRAY_SIZE(buffers));
	soft_writer_commit(&writer, &envelope, buffers, ARRAY_SIZE(buffers));
	CU_ASSERT(soft_writer_is_large(&writer) && !soft_writer_trim(&writer));
	soft_reader_discard(&reader);
	CU_ASSERT(soft_writer_trim(&writer) && !soft_writer_is_large(&writer));
	CU_ASSERT(!fstat(fd, &memory) && memory.st_blocks * 512 <= 2 << 20);

	soft_writer_offer(&writer, buffers, 1);
	buffers[0].data[0] = 7;
	soft_writer_commit(&writer, &envelope, buffers, 1);
	CU_ASSERT(!soft_reader_next(&reader, &envelope, &data) && *data == 7);
	soft_ring_unmap(reader.ring);
	soft_ring_unmap(writer.ring);
	close(fd);
}

static void a_lossless_link_waits_once_for_a_stopped_peer(void)
{
	plug_two_that_wait();
	fill(a, at(2, b));
	while (send_bytes(a, at(2, b), 64) == -EAGAIN)
		sleep_until_woken(a);
	CU_ASSERT(link_counter(a, "soft_tx_no_buffer") >= 1);

	/* One that crawls gets what it has room for, and no sender waits for it again. */
	take(b, 31);
	CHECK_EQUAL(fill(a, at(2, b)), 31);
	CHECK_EQUAL(send_bytes(a, at(2, b), 64), -ENOBUFS);
	CHECK_EQUAL(link_counter(a, "soft_tx_waits"), 1);
	take(b, 32);
	CHECK_EQUAL(fill(a, at(2, b)), 32);
	CHECK_EQUAL(link_counter(a, "soft_tx_waits"), 2);
	unplug_two();
}

static void a_waiting_sender_is_woken_at_the_low_mark(void)
{
	static struct soft_writer writer;
	static struct link_buffer buffers[128];
	struct soft_reader reader = { 0 };
	int fd = soft_writer_open(&writer);
	struct soft_envelope envelope = { 0 };
	const uint8_t *data;

	REQUIRE(fd >= 0 && !soft_reader_open(&reader, fd));
	soft_writer_offer(&writer, buffers, 128);
	soft_writer_commit(&writer, &envelope, buffers, 128);
	REQUIRE(soft_writer_sleep(&writer, 96));
	for (int taken = 1; taken <= 40; taken++) {
		REQUIRE(!soft_reader_next(&reader, &envelope, &data));
		CHECK_EQUAL(soft_reader_release(&reader), taken == 32);
	}
	soft_ring_unmap(reader.ring);
	soft_ring_unmap(writer.ring);
	close(fd);
}

static void the_socket_of_a_killed_peer_is_removed(void)
{
	pid_t child;

	cable_open(&cable);
	child = fork();
	REQUIRE(child >= 0);
	if (!child) {
		cable_plug(&cable, cable_binding(3));
		raise(SIGKILL);
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
	a = cable_plug(&cable, cable_binding(1));
	a->ops->close(a);
	cable_close(&cable);
}

static bool is_inside(const struct soft_ring *ring, const uint8_t *data)
{
	return data >= (const uint8_t *)ring->slots && data + LINK_MTU_MAX <= ring->guard;
}

static void a_corrupt_ring_leads_neither_end_astray(void)
{
	static struct soft_writer writer;
	struct soft_reader reader = { 0 };
	int fd = soft_writer_open(&writer);
	uint64_t seed = 2;

	REQUIRE(fd >= 0 && !soft_reader_open(&reader, fd));
	CU_ASSERT(ftruncate(fd, 0) < 0);
	for (int round = 0; round < 20000; round++) {
		struct soft_envelope envelope = { 0 };
		uint32_t noise = unit_random(&seed);
		uint32_t backlog = soft_writer_backlog(&writer);
		struct link_buffer buffer = { 0 };
		const uint8_t *data;

		REQUIRE(backlog <= 128 && writer.spare_count <= 128);
		if (backlog < 128) {
			soft_writer_offer(&writer, &buffer, 1);
			REQUIRE(is_inside(writer.ring, buffer.data));
			soft_writer_commit(&writer, &envelope, &buffer, 1);
		}
		reader.ring->order[(writer.head - noise % 4) % SOFT_ORDER_SIZE] = (uint16_t)noise;
		reader.ring->head += noise % 5 ? 0 : noise >> noise % 32;
		if (!soft_reader_next(&reader, &envelope, &data))
			REQUIRE(is_inside(reader.ring, data));
		reader.ring->tail = noise % 3 ? writer.head - noise % 200 : noise;
	}
	soft_ring_unmap(reader.ring);
	soft_ring_unmap(writer.ring);
	close(fd);

	fd = memfd_create("unsealed", MFD_CLOEXEC);
	REQUIRE(!ftruncate(fd, sizeof(struct soft_ring)));
	CHECK_EQUAL(soft_reader_open(&reader, fd), -EPROTO);
	close(fd);
}

static void a_directory_that_cannot_be_made_is_named(void)
{
	struct why why;

	plug_two();
	CHECK_EQUAL(soft_link_open(&cable.runtime, "/dev/null/fabric", &cable.config, &a, &why),
		    -ENOTDIR);
	CHECK_TEXT(why.text, "cannot open the soft fabric /dev/null/fabric: Not a directory");
	unplug_two();
}

UNIT_MAIN(TEST(unicast_has_a_grh_only_if_asked), TEST(datagrams_follow_lids_that_are_swapped),
	  TEST(keys_are_checked), TEST(nothing_exceeds_either_mtu),
	  TEST(multicast_reaches_the_attached_but_not_the_sender),
	  TEST(a_restarted_peer_has_a_new_qpn), TEST(a_link_may_send_as_soon_as_it_is_open),
	  TEST(a_sleeper_is_woken_once_for_a_batch), TEST(the_receiver_sets_the_depth),
	  TEST(the_buffers_last_half_a_millisecond_at_the_ports_rate),
	  TEST(a_peer_with_no_buffer_is_not_waited_for),
	  TEST(a_slow_path_is_paced_and_loses_nothing), TEST(an_idle_ring_gives_its_memory_back),
	  TEST(a_lossless_link_waits_once_for_a_stopped_peer),
	  TEST(a_waiting_sender_is_woken_at_the_low_mark),
	  TEST(the_socket_of_a_killed_peer_is_removed),
	  TEST(a_corrupt_ring_leads_neither_end_astray),
	  TEST(a_directory_that_cannot_be_made_is_named))
