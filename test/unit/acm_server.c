// SPDX-License-Identifier: MIT
/* The stand-in for ibacm, one turn of the loop at a time, with an adapter that never answers. */
#include <endian.h>
#include <errno.h>
#include <event2/event.h>
#include <netdb.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/unix_socket.h"
#include "provider/acm/acm_names.h"
#include "provider/acm/acm_server.h"
#include "provider/base/fair_share.h"
#include "test/support/fake_clock.h"
#include "test/support/unit.h"

#define TYPE_NAME 0x01
#define TYPE_PATH 0x10
#define FLAG_DESTINATION (1U << 1)
#define FLAG_NO_DELAY (1U << 30)
#define FLAG_ASK_SA (1U << 31)
#define BACKGROUND_CALLS_MAX 65536
#define ANSWER_WITHIN 2500

static struct fake_clock fake;
static struct adapter adapter;
static struct adapter_set set;
static struct settings settings;
static struct acm_server *server;
static unsigned int started, cancelled;
static uint64_t last_cancelled;
static uint32_t last_flags;

static sem_t name_server;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
__typeof__(getaddrinfo) __wrap_getaddrinfo;

int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list)
{
	sem_wait(&name_server);
	return EAI_AGAIN;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void note_cancel(struct lookup *lookup)
{
	cancelled++;
	last_cancelled = lookup->query.service_id;
}

static void keep_waiting(struct adapter *asked, struct lookup *lookup)
{
	started++;
	last_flags = lookup->query.flags;
	lookup->cancel = note_cancel;
	lookup->waiting_on = asked;
}

static void begin(void)
{
	static const struct adapter_ops ops = { .lookup = keep_waiting };

	fake_clock_init(&fake, 1);
	fake.runtime.events = event_base_new();
	adapter = (struct adapter){ .ops = &ops };
	set = (struct adapter_set){ .runtime = &fake.runtime, .adapters = &adapter };
	settings = (struct settings){ .serve_ibacm = true, .ibacm_directory = "/tmp/ibat-XXXXXX" };
	started = cancelled = 0;
	server = acm_server_create(&set);
	REQUIRE(fake.runtime.events && server && mkdtemp(settings.ibacm_directory));
	acm_server_apply(server, &settings);
}

static void end(void)
{
	char lock[64];

	acm_server_destroy(server);
	CHECK_EQUAL(cancelled, started);
	CU_ASSERT(!fake.armed);
	event_base_free(fake.runtime.events);
	snprintf(lock, sizeof(lock), "%.32s/ibacm.pid", settings.ibacm_directory);
	CU_ASSERT(!unlink(lock) && !rmdir(settings.ibacm_directory));
}

/* Sockets only: timers fire when the fake clock is advanced. */
static void take_turn(void)
{
	event_base_loop(fake.runtime.events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static int connect_client(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	REQUIRE(fd >= 0 && !unix_connect(fd, settings.ibacm_directory, "ibacm.sock"));
	take_turn();
	return fd;
}

/* With no destination, so each is refused at once. Their IDs count up from 1. */
static void send_empty_requests(int fd, size_t count)
{
	for (uint64_t id = 1; id <= count; id++) {
		struct acm_header header = { ACM_VERSION, ACM_RESOLVE, .length = sizeof(header),
					     .id = id };

		REQUIRE(write(fd, &header, sizeof(header)) == sizeof(header));
	}
}

/* number is its ID, and its service ID too. */
static void send_lookup(int fd, uint32_t flags, uint64_t number)
{
	struct acm_message message = {
		{ ACM_VERSION, ACM_RESOLVE, .id = number,
		  .length = sizeof(struct acm_header) + sizeof(struct acm_entry) },
		.entries = { { flags, TYPE_PATH,
			       .path = { .service_id = htobe64(number),
					 .dgid = test_gid("fe80::2") } } },
	};

	REQUIRE(write(fd, &message, message.header.length) == message.header.length);
}

/* Its ID is 0 if there is none. */
static struct acm_header next_reply(int fd)
{
	struct acm_header header;

	return read(fd, &header, sizeof(header)) == sizeof(header) ? header
								   : (struct acm_header){ 0 };
}

static void a_client_gets_one_request_served_in_each_turn(void)
{
	int greedy, other;

	begin();
	greedy = connect_client();
	other = connect_client();
	send_empty_requests(greedy, 30);
	send_empty_requests(other, 1);
	take_turn();
	CHECK_EQUAL(next_reply(other).id, 1);
	CHECK_EQUAL(next_reply(greedy).id, 1);
	CHECK_EQUAL(next_reply(greedy).id, 0);

	/* The rest need nothing more from the socket. */
	fake_clock_advance(&fake, 0);
	for (uint64_t id = 2; id <= 30; id++)
		CHECK_EQUAL(next_reply(greedy).id, id);
	close(greedy);
	close(other);
	end();
}

static void send_from_each(const int *clients, size_t count)
{
	while (count--)
		send_empty_requests(clients[count], 1);
}

static size_t count_replies(const int *clients, size_t count)
{
	size_t replies = 0;

	while (count--)
		replies += next_reply(clients[count]).id;
	return replies;
}

static void many_clients_gain_a_user_nothing(void)
{
	int clients[FAIR_REQUESTS_PER_ROUND + 10];

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = connect_client();
	/* libevent's array of events grows only when a wait has filled it. */
	for (int warm_up = 0; warm_up < 2; warm_up++) {
		send_from_each(clients, ARRAY_SIZE(clients));
		for (size_t replies = 0; replies < ARRAY_SIZE(clients);) {
			take_turn();
			fake_clock_advance(&fake, 0);
			replies += count_replies(clients, ARRAY_SIZE(clients));
		}
	}
	take_turn();

	send_from_each(clients, ARRAY_SIZE(clients));
	take_turn();
	CHECK_EQUAL(count_replies(clients, ARRAY_SIZE(clients)), FAIR_REQUESTS_PER_ROUND);
	fake_clock_advance(&fake, 0);
	CHECK_EQUAL(count_replies(clients, ARRAY_SIZE(clients)), 10);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		close(clients[i]);
	end();
}

static void requests_behind_a_slow_one_outlast_the_clients_shutdown(void)
{
	char byte;
	int fd;

	begin();
	fd = connect_client();
	send_empty_requests(fd, 1);
	send_lookup(fd, 0, 100);
	send_empty_requests(fd, 2);
	shutdown(fd, SHUT_WR);
	for (int i = 0; i < 5; i++)
		take_turn();
	fake_clock_advance(&fake, 0);
	CHECK_EQUAL(next_reply(fd).id, 1);
	CHECK_EQUAL(next_reply(fd).id, 0);

	fake_clock_advance(&fake, ANSWER_WITHIN);
	take_turn();
	CHECK_EQUAL(next_reply(fd).status, ACM_TIMED_OUT);
	CHECK_EQUAL(next_reply(fd).id, 1);
	CHECK_EQUAL(next_reply(fd).id, 2);
	CHECK_EQUAL(read(fd, &byte, 1), 0);
	close(fd);
	end();
}

static void a_lookup_goes_on_after_it_is_declined(void)
{
	int fd;

	begin();
	fd = connect_client();
	send_lookup(fd, 0, 1);
	take_turn();
	fake_clock_advance(&fake, ANSWER_WITHIN - 1);
	CHECK_EQUAL(next_reply(fd).id, 0);
	fake_clock_advance(&fake, 1);
	CHECK_EQUAL(next_reply(fd).status, ACM_TIMED_OUT);
	close(fd);
	take_turn();
	CHECK_EQUAL(started, 1);
	CHECK_EQUAL(cancelled, 0);
	end();
}

/* With the name server silent, until the user is refused. Returns how many lookups began. */
static int ask_for_names(int fd)
{
	struct acm_message message = {
		{ ACM_VERSION, ACM_RESOLVE, .id = 1,
		  .length = sizeof(struct acm_header) + sizeof(struct acm_entry) },
		.entries = { { FLAG_DESTINATION, TYPE_NAME, .name = "node2" } },
	};

	for (int count = 0;; count++) {
		uint8_t status;

		REQUIRE(write(fd, &message, message.header.length) > 0);
		take_turn();
		fake_clock_advance(&fake, ANSWER_WITHIN);
		status = next_reply(fd).status;
		if (status == ACM_NO_MEMORY)
			return count;
		REQUIRE(status == ACM_TIMED_OUT && count < ACM_NAME_LOOKUPS_MAX);
	}
}

static void answer_names(int count)
{
	for (int i = 0; i < count; i++)
		sem_post(&name_server);
	/* Each lookup has an event until its thread has reported. */
	for (int events = event_base_get_num_events(fake.runtime.events, EVENT_BASE_COUNT_ADDED);
	     events - event_base_get_num_events(fake.runtime.events, EVENT_BASE_COUNT_ADDED) <
	     count;)
		event_base_loop(fake.runtime.events, EVLOOP_ONCE);
}

static void a_silent_name_server_holds_up_nobody(void)
{
	int fd;

	begin();
	sem_init(&name_server, 0, 0);
	fd = connect_client();
	CHECK_EQUAL(ask_for_names(fd), ACM_NAME_LOOKUPS_PER_USER_MAX);
	CU_ASSERT(fake_limit_reached(&fake, LIMIT_IBACM_NAMES));
	answer_names(ACM_NAME_LOOKUPS_PER_USER_MAX);
	CHECK_EQUAL(next_reply(fd).id, 0);
	close(fd);
	end();
}

static void one_user_cannot_take_all_the_lookups_of_names(void)
{
	int fds[3];

	if (seteuid(60001) || seteuid(0))
		unit_skip("only root can become other users");
	begin();
	REQUIRE(!chmod(settings.ibacm_directory, 0755));
	for (uid_t i = 0; i < ARRAY_SIZE(fds); i++) {
		REQUIRE(!seteuid(60001 + i));
		fds[i] = connect_client();
		REQUIRE(!seteuid(0));
		CHECK_EQUAL(ask_for_names(fds[i]), i < 2 ? ACM_NAME_LOOKUPS_PER_USER_MAX : 0);
	}
	answer_names(ACM_NAME_LOOKUPS_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
	end();
}

static void the_setting_and_the_request_choose_the_source(void)
{
	static const struct {
		enum path_source_setting setting;
		uint32_t request, query;
		bool waits;
	} cases[] = {
		{ PATHS_FROM_SA, 0, IBAT_QUERY_FROM_SA, true },
		{ PATHS_FROM_SA, FLAG_NO_DELAY, IBAT_QUERY_FROM_SA, false },
		{ PATHS_FROM_BROADCAST, 0, IBAT_QUERY_FROM_BROADCAST, true },
		{ PATHS_FROM_BROADCAST, FLAG_ASK_SA | FLAG_NO_DELAY,
		  IBAT_QUERY_FROM_SA | IBAT_QUERY_FRESH, true },
	};

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = connect_client();

		settings.ibacm_path_source = cases[i].setting;
		acm_server_apply(server, &settings);
		send_lookup(fd, cases[i].request, 1);
		take_turn();
		CHECK_EQUAL(last_flags, cases[i].query | IBAT_QUERY_SERVICE_ID);
		CHECK_EQUAL(next_reply(fd).id, cases[i].waits ? 0 : 1);
		close(fd);
	}
	end();
}

static void a_client_that_never_reads_is_hung_up_on(void)
{
	struct acm_header header = { ACM_VERSION, ACM_RESOLVE, .length = sizeof(header) };
	int fd, sent = 0;

	begin();
	fd = connect_client();
	while (send(fd, &header, sizeof(header), MSG_NOSIGNAL) > 0 && ++sent < 1000000)
		take_turn();
	CHECK_EQUAL(errno, EPIPE);
	close(fd);
	end();
}

static void the_end_leaves_no_lookup_or_timer_behind(void)
{
	int waiting, hasty;

	begin();
	waiting = connect_client();
	hasty = connect_client();
	send_lookup(waiting, 0, 1);
	send_lookup(hasty, FLAG_NO_DELAY, 2);
	send_empty_requests(hasty, 3);
	take_turn();
	CHECK_EQUAL(started, 2);
	end();
	close(waiting);
	close(hasty);
}

static void the_oldest_lookup_that_nobody_awaits_gives_way(void)
{
	int waiting, greedy, other;

	begin();
	waiting = connect_client();
	greedy = connect_client();
	other = connect_client();
	send_lookup(waiting, 0, 1000000);
	for (uint64_t number = 1; number <= BACKGROUND_CALLS_MAX; number++) {
		send_lookup(greedy, FLAG_NO_DELAY, number);
		take_turn();
		REQUIRE(next_reply(greedy).id == number);
	}
	CHECK_EQUAL(cancelled, 0);
	CU_ASSERT_FALSE(fake_limit_reached(&fake, LIMIT_IBACM_LOOKUPS));

	send_lookup(other, FLAG_NO_DELAY, 2000000);
	take_turn();
	CHECK_EQUAL(next_reply(other).status, ACM_NO_DATA);
	CHECK_EQUAL(started, BACKGROUND_CALLS_MAX + 2);
	CHECK_EQUAL(cancelled, 1);
	CHECK_EQUAL(last_cancelled, 1);
	CU_ASSERT(fake_limit_reached(&fake, LIMIT_IBACM_LOOKUPS));
	close(waiting);
	close(greedy);
	close(other);
	end();
}

static void crowded_sockets_are_reported_for_as_long_as_they_are_shut(void)
{
	rlim_t usual = unit_limit_descriptors(256);
	int fds[256 / 8 * 3 / 4];

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		CU_ASSERT_FALSE(fake_limit_reached(&fake, LIMIT_IBACM_CLIENTS));
		fds[i] = connect_client();
	}
	CHECK_CONTAINS(fake.last_message, "24 of the 32 places");
	fake_clock_advance(&fake, (msec_t)3 * LIMIT_REPORTED_MSEC);
	CU_ASSERT(fake_limit_reached(&fake, LIMIT_IBACM_CLIENTS));
	send_empty_requests(fds[0], 1);
	take_turn();
	CHECK_EQUAL(next_reply(fds[0]).id, 1);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
	take_turn();
	fake_clock_advance(&fake, LIMIT_REPORTED_MSEC);
	CU_ASSERT_FALSE(fake_limit_reached(&fake, LIMIT_IBACM_CLIENTS));
	end();
	unit_limit_descriptors(usual);
}

/* With each number of descriptors that is too few. */
static void the_sockets_are_opened_once_a_shortage_has_passed(void)
{
	for (rlim_t allowed = 0;; allowed++) {
		rlim_t usual;
		bool was_short;

		begin();
		settings.serve_ibacm = false;
		acm_server_apply(server, &settings);
		settings.serve_ibacm = true;
		usual = unit_limit_descriptors(allowed);
		acm_server_apply(server, &settings);
		fake_clock_advance(&fake, 5000);
		unit_limit_descriptors(usual);
		was_short = !acm_server_serves_ibacm(server);
		CHECK_EQUAL(fake_limit_reached(&fake, LIMIT_SYSTEM), was_short);
		if (was_short)
			CHECK_CONTAINS(acm_server_refusal(server), "Too many open files");
		fake_clock_advance(&fake, 1000);
		CHECK_TEXT(acm_server_refusal(server), "");
		close(connect_client());
		end();
		if (!was_short)
			return;
	}
}

UNIT_MAIN(TEST(crowded_sockets_are_reported_for_as_long_as_they_are_shut),
	  TEST(the_sockets_are_opened_once_a_shortage_has_passed),
	  TEST(a_client_gets_one_request_served_in_each_turn),
	  TEST(many_clients_gain_a_user_nothing),
	  TEST(requests_behind_a_slow_one_outlast_the_clients_shutdown),
	  TEST(a_lookup_goes_on_after_it_is_declined), TEST(a_silent_name_server_holds_up_nobody),
	  TEST(the_setting_and_the_request_choose_the_source),
	  TEST(a_client_that_never_reads_is_hung_up_on),
	  TEST(the_end_leaves_no_lookup_or_timer_behind),
	  TEST(the_oldest_lookup_that_nobody_awaits_gives_way),
	  TEST(one_user_cannot_take_all_the_lookups_of_names))
