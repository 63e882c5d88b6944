// SPDX-License-Identifier: MIT
/* What the packet thread must leave to others. The linker wraps those calls, to see who makes them.
 */
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "provider/base/thread.h"
#include "provider/datapath/datapath.h"
#include "provider/link/capture_link.h"
#include "test/doubles/verbs_rig.h"
#include "test/support/cable.h"
#include "test/support/packets.h"

#define WAIT_UNTIL(condition)                                      \
	for (int waited = 0; !(condition); waited++, usleep(1000)) \
	REQUIRE(waited < TIMEOUT_MS)

static _Thread_local bool on_packet_thread;
static void *(*packet_loop)(void *context);
static const char *_Atomic forbidden_call;
static atomic_int munmap_calls;

static struct capture capture;
static struct capture_reader reader;
static struct datapath *datapath;

static void note_call(const char *name)
{
	if (on_packet_thread)
		forbidden_call = name;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define DECLARE_WRAPPER(name) __typeof__(name) __real_##name, __wrap_##name
#define WRAP(type, name, parameters, arguments) \
	DECLARE_WRAPPER(name);                  \
	type __wrap_##name parameters           \
	{                                       \
		note_call(#name);               \
		return __real_##name arguments; \
	}

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, (void *old, size_t size), (old, size))
WRAP(struct ibv_ah *, ibv_create_ah, (struct ibv_pd * pd, struct ibv_ah_attr *attr), (pd, attr))
WRAP(int, ibv_destroy_ah, (struct ibv_ah * ah), (ah))

DECLARE_WRAPPER(free);
DECLARE_WRAPPER(munmap);
DECLARE_WRAPPER(thread_start);

void __wrap_free(void *memory)
{
	note_call("free");
	__real_free(memory);
}

int __wrap_munmap(void *address, size_t size)
{
	note_call("munmap");
	munmap_calls++;
	return __real_munmap(address, size);
}

static void *run_packet_thread(void *context)
{
	on_packet_thread = true;
	return packet_loop(context);
}

int __wrap_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context)
{
	note_call("thread_start");
	if (strcmp(name, "ibat-datapath") != 0)
		return __real_thread_start(thread, name, run, context);
	packet_loop = run;
	return __real_thread_start(thread, name, run_packet_thread, context);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

static void log_message(void *context, int level, const char *message)
{
	note_call("the logger");
}

static ssize_t read_nothing(struct frame_port *port, void *buffer, size_t size)
{
	return -EAGAIN;
}

static void start(void)
{
	REQUIRE(!datapath_start(datapath, &(struct datapath_identity){ .ip_mtu = 2044 }));
}

/* Replaces *link by one whose packets are being captured. */
static void begin(const struct runtime *runtime, struct link **link)
{
	static const struct datapath_config config = { .send_depth = DEPTH };
	static struct frame_port host = { .read = read_nothing, .fd = -1 };
	static const struct datapath_events events;

	forbidden_call = "";
	runtime->log->write = log_message;
	capture_init(&capture);
	reader = (struct capture_reader){ .format = CAPTURE_ERF };
	REQUIRE(!capture_start(&capture, &reader));
	REQUIRE(!capture_link(&capture, 0, link, &why));
	REQUIRE(!datapath_open(runtime, *link, &host, &config, &events, NULL, &datapath, &why));
	start();
}

static void end(void)
{
	datapath_close(datapath);
	CU_ASSERT(capture_has_records(&capture, &reader));
	capture_stop(&capture, &reader);
	CHECK_TEXT(forbidden_call, "");
}

static int64_t datagrams_sent(void)
{
	struct counter_probe probe = counter_probe("tx_datagrams");

	datapath_counters(datapath, &probe.sink);
	return probe.value;
}

/* Returns once the packet thread has given the datagram to the link. */
static void send_to(uint8_t peer, uint32_t qpn)
{
	struct link_address address = { .gid.raw[15] = peer, .qpn = qpn, .lid = peer };
	struct bytes datagram = hex("88b5 0000 c0ffee");
	struct tx_key key = { { peer } };
	int64_t before = datagrams_sent();

	REQUIRE(!datapath_set_tx_entry(datapath, &key, &address, MSEC_NEVER));
	REQUIRE(!datapath_send(datapath, &key, datagram.data, datagram.length));
	WAIT_UNTIL(datagrams_sent() > before);
}

static void on_infiniband(void)
{
	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	begin(&fake_clock.runtime, &subject);
	send_to(2, 2);
	datapath_stop(datapath);
	await_sent(1);

	REQUIRE(!bind_link());
	start();
	send_to(2, 2);
	send_to(2, 3);
	end();
	await_sent(3);
	rig_end();
}

static void on_roce(void)
{
	rig_begin(IBV_LINK_LAYER_ETHERNET);
	begin(&fake_clock.runtime, &subject);
	fake_neighbour_silent(2);
	fake_neighbour_silent(3);
	send_to(2, 2);
	send_to(2, 2);
	send_to(3, 3);
	fake_neighbour_answer(2, 0);
	WAIT_UNTIL(fake.handles == 1);
	fake_neighbour_answer(3, ETIMEDOUT);
	WAIT_UNTIL(counter("link_held_dropped") == 1);
	end();
	await_sent(2);
	rig_end();
}

static void when_a_peer_leaves_the_soft_link(void)
{
	struct link *own, *peer;
	struct cable cable;

	cable_open(&cable);
	own = cable_plug(&cable, cable_binding(1));
	peer = cable_plug(&cable, cable_binding(2));
	cable_settle(&cable);
	begin(&cable.runtime, &own);
	send_to(2, peer->qpn);
	peer->ops->close(peer);

	/* The two rings are freed all the same. */
	munmap_calls = 0;
	WAIT_UNTIL((cable_settle(&cable), munmap_calls == 2));
	end();
	own->ops->close(own);
	cable_close(&cable);
}

UNIT_MAIN(TEST(on_infiniband), TEST(on_roce), TEST(when_a_peer_leaves_the_soft_link))
