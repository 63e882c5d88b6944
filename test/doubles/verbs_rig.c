// SPDX-License-Identifier: MIT
#include "test/doubles/verbs_rig.h"

#include <event2/event.h>
#include <poll.h>
#include <sys/param.h>

struct fake_clock fake_clock;
struct link *subject;
struct link_binding binding;
struct why why;
uint32_t next_tag;

int try_open(void)
{
	struct link_config config = { .send_depth = DEPTH, .receive_depth = DEPTH };

	return verbs_link_open(&fake_clock.runtime, "fake0", 1, &config, &subject, &why);
}

void rig_prepare(uint8_t link_layer)
{
	fake_verbs_reset(link_layer);
	fake_clock_init(&fake_clock, 1);
	fake_clock.runtime.events = event_base_new();
	binding = (struct link_binding){
		.gid = test_gid("fe80::1"), .qkey = 0xb1b, .lid = 7, .pkey_index = 1, .mtu = MTU
	};
	next_tag = 0;
}

int bind_link(void)
{
	return subject->ops->bind(subject, &binding, &why);
}

void rig_begin(uint8_t link_layer)
{
	rig_prepare(link_layer);
	REQUIRE(!try_open());
	REQUIRE(!bind_link());
}

void rig_end(void)
{
	if (subject)
		subject->ops->close(subject);
	subject = NULL;
	CHECK_EQUAL(fake.objects, 0);
	event_base_free(fake_clock.runtime.events);
}

struct link_ah *ah_by(const struct link_address *address)
{
	struct link_ah *ah = NULL;

	REQUIRE(!subject->ops->create_ah(subject, address, &ah));
	return ah;
}

struct link_ah *ah_to(uint8_t peer)
{
	struct link_address address = { .gid = test_gid("fe80::"), .qpn = peer, .lid = peer };

	address.gid.raw[15] = peer;
	return ah_by(&address);
}

int send_some(struct link_ah *ah, int count)
{
	int sent = 0, reserved = 1;

	while (sent < count && reserved > 0) {
		struct link_buffer buffers[5];

		reserved = subject->ops->reserve(subject, ah, buffers,
						 (unsigned int)MIN(count - sent, 5));
		for (int i = 0; i < reserved; i++, next_tag++, sent++) {
			memset(buffers[i].data, 0xff, buffers[i].length);
			memcpy(buffers[i].data, &next_tag, sizeof(next_tag));
		}
		if (reserved > 0)
			subject->ops->send(subject, ah, buffers, (unsigned int)reserved);
	}
	subject->ops->flush(subject);
	return sent ? sent : reserved;
}

bool wakes_within(int timeout_ms)
{
	bool readable = poll(&(struct pollfd){ subject->fd, POLLIN, 0 }, 1, timeout_ms) > 0;

	subject->ops->disarm(subject, readable);
	return readable;
}

void settle(void)
{
	struct link_datagram datagrams[DEPTH];

	for (int turns = 0;; turns++) {
		REQUIRE(turns < 100);
		subject->ops->receive(subject, datagrams, DEPTH);
		subject->ops->release(subject);
		if (subject->ops->arm(subject) && !wakes_within(0))
			break;
	}
	event_base_loop(fake_clock.runtime.events, EVLOOP_NONBLOCK);
}

void await_sent(unsigned int count)
{
	for (settle(); fake.sent_count < count; settle()) {
		if (fake.outstanding)
			fake_complete(DEPTH);
		else
			REQUIRE(wakes_within(TIMEOUT_MS));
	}
	CHECK_EQUAL(fake.sent_count, count);
}

void check_in_order(unsigned int first, unsigned int count, uint32_t tag)
{
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQUAL(fake.sent[first + i].tag, tag + i);
}

struct counter_query {
	struct counter_sink sink;
	const char *name;
	int64_t value;
};

static void on_counter(struct counter_sink *sink, const char *name, const char *help,
		       uint64_t value)
{
	struct counter_query *query = container_of(sink, struct counter_query, sink);

	if (!strcmp(name, query->name))
		query->value = (int64_t)value;
}

int64_t counter(const char *name)
{
	struct counter_query query = { { on_counter }, name, -1 };

	subject->ops->counters(subject, &query.sink);
	return query.value;
}
