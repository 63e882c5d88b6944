// SPDX-License-Identifier: MIT
/* The server's limits and shares, as the real client reports them, with 1 GiB of address space. */
#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/protocol_registry.h"
#include "common/unix_socket.h"
#include "ibat/client/channel.h"
#include "provider/base/event_clock.h"
#include "provider/datapath/upcall.h"
#include "provider/server/publisher.h"
#include "provider/server/registry_requests.h"
#include "provider/server/server.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

#define LARGE_REPLY (USER_BACKLOG_MAX / 4)
#define SOCKETS_MAX 128

enum {
	ROOT,
	ALICE = 60001,
	BOB
};
enum {
	OP_NOW = OP_ADAPTERS,
	OP_NEVER = 0x7000,
	OP_LARGE,
	OP_GREEDY
};

static struct {
	char directory[32];
	struct event_clock clock;
	struct logger log;
	struct limits limits;
	struct runtime runtime;
	struct server *server;
	struct registry_requests *registry;
	struct publisher publisher;
	int sockets[SOCKETS_MAX];
	size_t socket_count, handled, greedy, greedy_before_now;
} rig;

static char zeros[LARGE_REPLY];

static void abandon(struct request *request)
{
}

static void handle(void *context, struct request *request)
{
	rig.handled++;
	rig.greedy += request->operation == OP_GREEDY;
	if (request->operation == OP_NOW)
		rig.greedy_before_now = rig.greedy;
	if (request->operation == OP_KEY_CREATE)
		registry_requests_handle(rig.registry, request);
	else if (request->operation == OP_ANSWER_TABLE)
		publisher_serve(&rig.publisher, request);
	else if (request->operation == OP_NEVER)
		request->abandon = abandon;
	else
		request_reply(request, zeros, request->operation == OP_LARGE ? LARGE_REPLY : 0);
}

/* For this thread only, which libc's function is not. */
static void become(uid_t user)
{
	REQUIRE(!syscall(SYS_setresuid, -1, user, -1));
}

/* The server admits clients to three quarters of the descriptors that it finds at its start. */
static void start(rlim_t descriptors)
{
	struct why why;
	rlim_t usual;

	if (syscall(SYS_setresuid, -1, ALICE, -1))
		unit_skip("only root can become other users");
	become(ROOT);
	unit_cap_memory(RLIMIT_AS);
	memset(&rig, 0, sizeof(rig));
	rig.runtime = (struct runtime){ &rig.clock.clock, &rig.log, event_base_new(), &rig.limits };
	event_clock_init(&rig.clock, rig.runtime.events);
	snprintf(rig.directory, sizeof(rig.directory), "/tmp/ibat-limits-XXXXXX");
	REQUIRE(mkdtemp(rig.directory) && !chmod(rig.directory, 0755));
	usual = unit_limit_descriptors(descriptors);
	REQUIRE(!server_open(&rig.runtime, rig.directory, handle, NULL,
			     (struct handover_section){ 0 }, &rig.server, &why));
	unit_limit_descriptors(usual);
}

static void turn(void)
{
	event_base_loop(rig.runtime.events, EVLOOP_NONBLOCK | EVLOOP_ONCE);
}

static void hang_up_all(void)
{
	while (rig.socket_count)
		close(rig.sockets[--rig.socket_count]);
	while (server_has_clients(rig.server))
		turn();
}

static void stop(void)
{
	char lock[64];

	server_stop(rig.server);
	hang_up_all();
	server_close(rig.server);
	event_base_free(rig.runtime.events);
	snprintf(lock, sizeof(lock), "%s/ibatd.lock", rig.directory);
	REQUIRE(!unlink(lock) && !rmdir(rig.directory));
}

static int connect_as(uid_t user)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	REQUIRE(fd >= 0 && rig.socket_count < SOCKETS_MAX);
	become(user);
	REQUIRE(!unix_connect(fd, rig.directory, SOCKET_NAME));
	become(ROOT);
	return rig.sockets[rig.socket_count++] = fd;
}

static void send_many(int fd, uint16_t operation, size_t count)
{
	static struct message_header headers[CLIENT_REQUESTS_MAX + 1];
	size_t size = count * sizeof(*headers);

	for (size_t i = 0; i < count; i++)
		headers[i] = (struct message_header){ 0, PROTOCOL_VERSION, operation, i + 1, 0, 0 };
	REQUIRE(send(fd, headers, size, MSG_DONTWAIT) == (ssize_t)size);
}

static void serve_until(size_t handled)
{
	while (rig.handled < handled)
		turn();
}

struct call {
	uid_t user;
	uint16_t operation;
	size_t length;
	atomic_bool done;
	struct why outcome;
};

static void *make_call(void *context)
{
	struct channel channel = { .directory = rig.directory };
	struct call *call = context;

	syscall(SYS_setresuid, -1, call->user, -1);
	if (channel_connect(&channel) ||
	    channel_call(&channel, call->operation, zeros, call->length, NULL))
		why_set(&call->outcome, "%s%s", failure_sentence(),
			failure_cause() == IBAT_CAUSE_LIMIT ? "" : " (no limit)");
	channel_close(&channel);
	call->done = true;
	return NULL;
}

/* "served", or what the user is told. */
static const char *outcome(uid_t user, uint16_t operation, size_t length)
{
	static struct call call;
	pthread_t thread;

	call = (struct call){ user, operation, length, false, { "served" } };
	REQUIRE(!pthread_create(&thread, NULL, make_call, &call));
	while (!call.done) {
		turn();
		usleep(100);
	}
	pthread_join(thread, NULL);
	turn();
	return call.outcome.text;
}

static const char *reported(enum limit limit)
{
	return rig.limits.records[limit][0].cause;
}

static void a_request_is_only_so_long(void)
{
	const char *refusal =
		"the request is over the limit of 4096 bytes for users who may not change settings";

	start(1024);
	CHECK_TEXT(outcome(ALICE, OP_NOW, REQUEST_BODY_MAX), "served");
	CHECK_TEXT(outcome(ALICE, OP_NOW, REQUEST_BODY_MAX + 1), refusal);
	CHECK_CONTAINS(reported(LIMIT_REQUEST_SIZE), refusal);
	/* The server hangs up while this one is still being written. */
	CHECK_TEXT(outcome(ALICE, OP_NOW, PRIVILEGED_BODY_MAX), refusal);
	CHECK_TEXT(outcome(ROOT, OP_NOW, PRIVILEGED_BODY_MAX), "served");
	CHECK_TEXT(outcome(ROOT, OP_NOW, PRIVILEGED_BODY_MAX + 1),
		   "a request may have at most 16 MiB");
	stop();
}

static void fill_places(uid_t user, int count)
{
	while (count--)
		REQUIRE(send(connect_as(user), "half a header", 13, 0) == 13);
}

static void silent_clients_leave_places_for_others(void)
{
	start(64);
	fill_places(ALICE, 23);
	CHECK_TEXT(outcome(ALICE, OP_NOW, 0), "served");
	fill_places(ALICE, 1);
	/* The refusal may come before the request is written, or after. */
	for (int i = 0; i < 200; i++)
		CHECK_TEXT(outcome(ALICE, OP_NOW, 0), "this user is at the limit of 24 clients");
	CHECK_CONTAINS(reported(LIMIT_CLIENTS), "limit of 24 clients");
	fill_places(BOB, 11);
	CHECK_TEXT(outcome(BOB, OP_NOW, 0), "served");
	fill_places(BOB, 1);
	CHECK_TEXT(outcome(BOB, OP_NOW, 0), "the provider is at its limit of 36 clients");
	fill_places(ROOT, 11);
	CHECK_TEXT(outcome(ROOT, OP_NOW, 0), "served");
	fill_places(ROOT, 1);
	CHECK_TEXT(outcome(ROOT, OP_NOW, 0), "the provider is at its limit of 48 clients");
	hang_up_all();
	CHECK_TEXT(outcome(ALICE, OP_NOW, 0), "served");
	stop();
}

/* Their ends of the connections are in another process, which lives until it is killed. */
static pid_t start_crowd(size_t count)
{
	size_t target = rig.server->connections.share.client_count + count;
	pid_t crowd = fork();

	REQUIRE(crowd >= 0);
	if (!crowd) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (count--) {
			int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

			while (unix_connect(fd, rig.directory, SOCKET_NAME))
				usleep(1000);
		}
		pause();
	}
	while (rig.server->connections.share.client_count < target)
		turn();
	return crowd;
}

static void the_most_clients_are_served_and_no_more(void)
{
	struct rlimit files;
	pid_t crowd;

	REQUIRE(!getrlimit(RLIMIT_NOFILE, &files));
	if (files.rlim_max < FAIR_CLIENTS_MAX + SOCKETS_MAX)
		unit_skip("the hard limit on descriptors is too low for the last test");
	files.rlim_cur = files.rlim_max;
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &files));
	start(files.rlim_max);
	/* There are no adapters here to leave a quarter of the descriptors to. */
	if (files.rlim_max / 4 * 3 < FAIR_CLIENTS_MAX)
		rig.server->connections.limit = FAIR_CLIENTS_MAX;
	crowd = start_crowd(FAIR_CLIENTS_MAX - 1);
	CHECK_TEXT(outcome(ROOT, OP_NOW, 0), "served");
	fill_places(ROOT, 1);
	CHECK_TEXT(outcome(ROOT, OP_NOW, 0), "the provider is at its limit of 16384 clients");
	kill(crowd, SIGKILL);
	waitpid(crowd, NULL, 0);
	stop();
}

static void ask_for_a_key(int fd)
{
	struct {
		struct message_header header;
		struct registry_request request;
		char path[8];
	} message = { { sizeof(message) - sizeof(message.header), PROTOCOL_VERSION, OP_KEY_CREATE,
			1, 0, 0 },
		      { .scope_length = sizeof(message.path) },
		      { 'H', 'K', 'L', 'M', '\\', 'k', 'e', 'y' } };

	REQUIRE(send(fd, &message, sizeof(message), 0) == sizeof(message));
	serve_until(rig.handled + 1);
}

/* The registry's loop is never turned, so to it the first change is being saved for ever. */
static void waiting_changes_are_limited(void)
{
	struct runtime stalled = { .events = event_base_new() };
	struct config *config;
	struct why why;
	char file[64];
	int fd;

	start(1024);
	snprintf(file, sizeof(file), "%s/ibat.reg", rig.directory);
	REQUIRE(!config_open(file, true, &rig.log, &config, &why));
	REQUIRE(!registry_requests_open(&stalled, config, &(struct registry_hooks){ 0 },
					&rig.registry));
	fd = connect_as(ROOT);
	for (int i = 0; i < 1 + 1024; i++)
		ask_for_a_key(fd);
	CHECK_EQUAL(rig.server->connections.counters.requests_failed, 0);
	CHECK_TEXT(outcome(ROOT, OP_KEY_CREATE, 0),
		   "the limit is 1024 changes waiting to be saved");
	CHECK_CONTAINS(reported(LIMIT_CHANGES), "1024 changes");
	registry_requests_close(rig.registry);
	config_close(config);
	event_base_free(stalled.events);
	CHECK_EQUAL(unlink(file), 0);
	stop();
}

static void requests_in_flight_are_limited_for_each_user(void)
{
	start(1024);
	for (size_t sent = 0; sent < USER_REQUESTS_MAX; sent += CLIENT_REQUESTS_MAX) {
		/* The last of each client's is not read. */
		send_many(connect_as(ALICE), OP_NEVER, CLIENT_REQUESTS_MAX + 1);
		serve_until(sent + CLIENT_REQUESTS_MAX);
	}
	CHECK_TEXT(outcome(ALICE, OP_NOW, 0),
		   "this user is at the limit of 131072 requests in flight");
	CHECK_CONTAINS(reported(LIMIT_REQUESTS), "131072 requests");
	CHECK_EQUAL(rig.handled, USER_REQUESTS_MAX);
	CHECK_TEXT(outcome(BOB, OP_NOW, 0), "served");
	stop();
}

static void unread_replies_are_limited_for_each_user(void)
{
	start(1024);
	for (size_t i = 1; i <= USER_BACKLOG_MAX / LARGE_REPLY; i++) {
		send_many(connect_as(ALICE), OP_LARGE, 100);
		serve_until(i);
	}
	CHECK_TEXT(outcome(ALICE, OP_LARGE, 0),
		   "this user is at the limit of 256 MiB of unread replies");
	CHECK_CONTAINS(reported(LIMIT_UNREAD_REPLIES), "256 MiB");
	CHECK_EQUAL(rig.handled, USER_BACKLOG_MAX / LARGE_REPLY + 1);
	CHECK_TEXT(outcome(ALICE, OP_NOW, 0), "served");
	CHECK_TEXT(outcome(BOB, OP_LARGE, 0), "served");
	stop();
}

static void many_clients_gain_a_greedy_user_nothing(void)
{
	const size_t clients = 100, each = 200;
	size_t before;
	int polite;

	start(1024);
	polite = connect_as(BOB);
	for (size_t i = 0; i < clients; i++)
		send_many(connect_as(ALICE), OP_GREEDY, each);
	serve_until(1);
	before = rig.greedy;
	send_many(polite, OP_NOW, 1);
	serve_until(clients * each + 1);
	CU_ASSERT(rig.greedy_before_now <= 256 && rig.greedy_before_now - before <= 128);
	stop();
}

static void the_shared_table_is_made_once_a_shortage_has_passed(void)
{
	const struct ibat_query query = { .destination = test_ip("192.0.2.2") };
	struct answer_writer *writer;
	struct ibat_path path = { 0 };
	struct why why;
	rlim_t usual;
	int fd;

	start(1024);
	fd = connect_as(ROOT);
	turn();
	usual = unit_limit_descriptors(0);
	CHECK_EQUAL(answer_writer_open(&writer, &why), -EMFILE);
	publisher_open(&rig.publisher, &rig.runtime, rig.server, writer);
	send_many(fd, OP_ANSWER_TABLE, 1);
	serve_until(1);
	unit_limit_descriptors(usual);
	CHECK_TEXT(why.text, "cannot make sealed shared memory yet: Too many open files");
	CHECK_CONTAINS(reported(LIMIT_SYSTEM), "the shared table cannot be made yet");
	publisher_renew_if_due(&rig.publisher);
	answer_writer_put(writer, &query, &path, MSEC_NEVER, 1000);
	CU_ASSERT_FALSE(answer_writer_find(writer, &query, 1000, &path));
	answer_writer_invalidate(writer, &path.mac);
	answer_writer_invalidate_all(writer);

	CHECK_TEXT(outcome(ALICE, OP_ANSWER_TABLE, 0), "served");
	CU_ASSERT(answer_writer_table(writer)->lease_until_ms > 0);
	answer_writer_put(writer, &query, &path, MSEC_NEVER, 1000);
	CU_ASSERT(answer_writer_find(writer, &query, 1000, &path));
	publisher_close(&rig.publisher);
	answer_writer_close(writer);
	stop();
}

static void sweep_as(struct fake_subnet *subnet, uid_t user, struct fake_lookup *sweep,
		     uint32_t first, uint32_t count)
{
	for (uint32_t i = first; i < first + count; i++)
		fake_lookup_start_as(
			subnet, user, &sweep[i],
			(struct ibat_query){ .destination = ip_from_v4(htobe32(0x0a000000 + i)) });
}

static void a_sweep_of_dead_addresses_shuts_no_live_one_out(void)
{
	const uint32_t share = SOLICITATIONS_PER_USER_MAX;
	struct fake_lookup *sweep = calloc(SOLICITATIONS_MAX + 1, sizeof(*sweep));
	struct fake_subnet *subnet = fake_subnet_create(1);
	struct ibat_path path;

	REQUIRE(sweep);
	unit_cap_memory(RLIMIT_AS);
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	sweep_as(subnet, ALICE, sweep, 0, share + 1);
	CU_ASSERT(!sweep[0].done && !sweep[share - 1].done && sweep[share].err == -ENOBUFS);
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_SOLICITATIONS));
	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, 2), &path), 0);

	/* With the adapter full, only a peer that we know is still asked for. */
	sweep_as(subnet, BOB, sweep, share, share);
	CU_ASSERT(!sweep[SOLICITATIONS_MAX - 1].done);
	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, 3), &path), -ENOBUFS);
	resolver_expire(subnet->resolver, &subnet->hosts[2].ip);
	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, 2), &path), 0);
	CU_ASSERT(!sweep[0].done);
	fake_subnet_destroy(subnet);
	free(sweep);
}

static void a_sweep_ends_with_its_lookups(void)
{
	static struct fake_lookup sweep[1000];
	struct fake_subnet *subnet = fake_subnet_create(1);

	fake_subnet_start(subnet, MEMBER_BROADCAST);
	sweep_as(subnet, ALICE, sweep, 0, ARRAY_SIZE(sweep));
	for (size_t i = 0; i < ARRAY_SIZE(sweep); i++)
		lookup_cancel(&sweep[i].lookup);
	fake_subnet_run(subnet, 1100);
	CHECK_EQUAL(subnet->solicitations, SOLICIT_BURST);
	CU_ASSERT(!subnet->resolver->solicitations.by_target);
	fake_subnet_destroy(subnet);
}

static void count_limit(void *context, const struct limit_view *limit)
{
	CU_ASSERT(limit->name && limit->remedy);
	++*(unsigned int *)context;
}

static unsigned int limits_reported(const struct fake_clock *fake)
{
	unsigned int count = 0;

	limits_visit(&fake->runtime, count_limit, &count);
	return count;
}

static void a_limit_is_logged_once_and_reported_for_a_while(void)
{
	static struct fake_clock fake;

	fake_clock_init(&fake, 1);
	for (int i = 0; i < 100; i++)
		limit_reached(&fake.runtime, LIMIT_GROUPS, i % 2 ? "ibe1" : "ibe0", "number %d", i);
	CHECK_TEXT(fake.last_message, "ibe1: number 1");
	CHECK_EQUAL(fake.warnings, 2);
	fake_clock_advance(&fake, LIMIT_REPORTED_MSEC - 1);
	limit_reached(&fake.runtime, LIMIT_GROUPS, "ibe0", "still");
	CHECK_EQUAL(limits_reported(&fake), 2);
	fake_clock_advance(&fake, 1);
	CHECK_EQUAL(limits_reported(&fake), 1);
	limit_reached(&fake.runtime, LIMIT_GROUPS, "ibe0", "and still");
	CHECK_EQUAL(fake.warnings, 3);
	fake_clock_advance(&fake, LIMIT_REPORTED_MSEC);
	CHECK_EQUAL(limits_reported(&fake), 0);
	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		limit_reached(&fake.runtime, limit, NULL, "each");
	CHECK_EQUAL(limits_reported(&fake), LIMIT_KINDS);
}

static void ignore_datagram(void *context, const struct link_datagram *datagram)
{
}

static void count_overflow(void *context)
{
	++*(unsigned int *)context;
}

static void check_queue(enum packet_class class, unsigned int places)
{
	struct link_datagram datagram = { .data = (const uint8_t *)zeros,
					  .length = 60,
					  .origin = { .lid = 66 } };
	struct event_base *events = event_base_new();
	struct upcalls upcalls = { 0 };
	unsigned int taken = 0, overflows = 0;

	REQUIRE(!upcalls_open(&upcalls, events,
			      &(struct datapath_events){ .datagram = ignore_datagram,
							 .overflow = count_overflow },
			      &overflows));
	for (datagram.origin.qpn = 2; datagram.origin.qpn < 100000; datagram.origin.qpn++)
		taken += !upcall_datagram(&upcalls, class, &datagram);
	CHECK_EQUAL(taken, places / 2 + 16);
	for (datagram.origin.lid = 1; datagram.origin.lid < 10000; datagram.origin.lid++)
		taken += !upcall_datagram(&upcalls, class, &datagram);
	CHECK_EQUAL(taken, places);
	while (!overflows)
		event_base_loop(events, EVLOOP_ONCE);
	CHECK_EQUAL(overflows, 1);
	upcalls_close(&upcalls);
	event_base_free(events);
}

static void one_ports_flood_leaves_room_for_others(void)
{
	unit_cap_memory(RLIMIT_AS);
	check_queue(PACKET_ARP, 4096);
	check_queue(PACKET_ND, 512);
	check_queue(PACKET_DHCP, 128);
}

UNIT_MAIN(TEST(a_sweep_ends_with_its_lookups),
	  TEST(a_limit_is_logged_once_and_reported_for_a_while),
	  TEST(a_sweep_of_dead_addresses_shuts_no_live_one_out),
	  TEST(one_ports_flood_leaves_room_for_others), TEST(a_request_is_only_so_long),
	  TEST(silent_clients_leave_places_for_others),
	  TEST(requests_in_flight_are_limited_for_each_user),
	  TEST(unread_replies_are_limited_for_each_user),
	  TEST(many_clients_gain_a_greedy_user_nothing), TEST(waiting_changes_are_limited),
	  TEST(the_shared_table_is_made_once_a_shortage_has_passed),
	  TEST(the_most_clients_are_served_and_no_more))
