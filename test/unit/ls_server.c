// SPDX-License-Identifier: MIT
/* The kernel's local service, with the faults that a real kernel cannot be made to show on cue. */
#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/path_record.h"
#include "provider/acm/ls_server.h"
#include "provider/acm/ls_socket.h"
#include "test/support/fake_subnet.h"
#include "test/support/ls_requests.h"
#include "test/support/unit.h"

#define KERNELS_TIMEOUT 2000
#define CALLS_MAX 16384
#define DECLINED (-1)
#define NO_REPLY (-2)

static struct fake_subnet *subnet;
static struct adapter adapter;
static struct adapter_set set;
static struct acm_service service;
static struct ls_server *server;
static int kernel; /* its end of the socket, or -1 if nobody listens */
static bool rival_listens, event_raised, descriptors_short, overran, replies_unread;
static unsigned int unread_arp_from;
static struct ibat_path_record given;

/* These stand in for ls_socket.c. */

int ls_socket_open(struct why *why)
{
	int fds[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds));
	kernel = fds[1];
	return fds[0];
}

void ls_socket_leave(int fd)
{
}

int ls_socket_check_alone(int fd, struct why *why)
{
	if (descriptors_short)
		return fail(why, -EMFILE, "no descriptor");
	return rival_listens ? fail(why, -EADDRINUSE, "a rival") : 0;
}

ssize_t ls_socket_receive(int fd, void *message, size_t size)
{
	ssize_t length;

	if (overran) {
		overran = false;
		return -ENOBUFS;
	}
	length = read(fd, message, size);
	return length < 0 ? -errno : length;
}

void ls_socket_send(int fd, const struct ls_reply *reply)
{
	if (!replies_unread)
		CHECK_EQUAL(write(fd, reply, reply->header.nlmsg_len), reply->header.nlmsg_len);
}

static void describe(struct adapter *described, struct ibat_adapter *info)
{
}

static void catch_up(struct adapter *behind)
{
	if (unread_arp_from)
		fake_subnet_hear(subnet, unread_arp_from);
}

static bool has_event(struct port_driver *driver)
{
	return event_raised;
}

static void begin(void)
{
	static const struct adapter_ops ops = { .describe = describe,
						.lookup = adapter_ask_resolver,
						.catch_up = catch_up };

	subnet = fake_subnet_create(1);
	subnet->lids_unheard = true;
	subnet->driver.event_pending = has_event;
	fake_subnet_start(subnet, MEMBER_OBSERVER);
	subnet->time.runtime.events = event_base_new();
	adapter = (struct adapter){ .ops = &ops,
				    .settings.link = IBAT_LINK_KERNEL,
				    .state = ADAPTER_UP,
				    .port = subnet->port,
				    .partition = &subnet->partition,
				    .resolver = subnet->resolver };
	set = (struct adapter_set){ .runtime = &subnet->time.runtime, .adapters = &adapter };
	service = (struct acm_service){ .set = &set, .path_source = PATHS_FROM_SA };
	rival_listens = event_raised = replies_unread = false;
	unread_arp_from = 0;
	server = ls_server_create(&service);
	REQUIRE(server);
	ls_server_enable(server, true);
}

static void end(void)
{
	ls_server_destroy(server);
	acm_service_clear(&service);
	close(kernel);
	event_base_free(subnet->time.runtime.events);
	fake_subnet_destroy(subnet);
}

static struct ls_request from_ipoib(unsigned int host)
{
	struct ls_request request = {
		.type = LS_RESOLVE,
		.sequence = host,
		.port = port_identity(subnet->port)->number,
		.pkey = 0xffff,
		.sgid = subnet->attr.gid,
		.query = { .flags = IBAT_QUERY_TRAFFIC_CLASS,
			   .gid = subnet->hosts[host].address.gid },
	};

	snprintf(request.device, sizeof(request.device), "%s", port_identity(subnet->port)->device);
	return request;
}

static struct ls_request from_rdma_cm(unsigned int host, uint16_t port, uint8_t tos)
{
	struct ls_request request = from_ipoib(host);

	request.query.flags = IBAT_QUERY_SERVICE_ID | IBAT_QUERY_QOS_CLASS;
	request.query.service_id = 0x01060000U + port;
	request.query.qos_class = tos;
	return request;
}

static void post(union ls_bytes bytes)
{
	REQUIRE(write(kernel, &bytes, bytes.header.nlmsg_len) > 0);
}

static void take_turn(void)
{
	event_base_loop(subnet->time.runtime.events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

/* The DLID in the next reply. */
static int next_reply(void)
{
	struct ls_reply reply;
	ssize_t length = read(kernel, &reply, sizeof(reply));

	if (length < 0)
		return NO_REPLY;
	CHECK_EQUAL(length, reply.header.nlmsg_flags ? NLMSG_HDRLEN : 92);
	if (reply.header.nlmsg_flags == RDMA_NL_LS_F_ERR)
		return DECLINED;
	CHECK_EQUAL(reply.flags, 0x2b);
	memcpy(&given, reply.record, sizeof(given));
	return be16toh(given.dlid);
}

static int ask_at_once(struct ls_request request)
{
	post(ls_request_bytes(&request));
	take_turn();
	return next_reply();
}

static int ask(struct ls_request request)
{
	int reply = ask_at_once(request);

	fake_subnet_run(subnet, 10);
	return reply == NO_REPLY ? next_reply() : reply;
}

static void each_service_and_class_has_its_own_path(void)
{
	begin();
	for (int round = 0; round < 2; round++) {
		CHECK_EQUAL(ask(from_ipoib(2)), 2);
		CHECK_EQUAL(path_sl(&given), FAKE_PATH_SL);
		CHECK_EQUAL(ask(from_rdma_cm(2, 1000, 0)), 2);
		CHECK_EQUAL(path_sl(&given), FAKE_SERVICE_SL);
		CHECK_EQUAL(ask(from_rdma_cm(2, 1001, 0)), 2);
		CHECK_EQUAL(ask(from_rdma_cm(2, 1001, 32)), 2);
		CHECK_EQUAL(subnet->path_queries, 4);
	}
	end();
}

static void an_ignored_service_id_shares_the_plain_path_but_a_class_does_not(void)
{
	begin();
	service.ignore_service_id = true;
	ask(from_ipoib(2));
	CHECK_EQUAL(ask_at_once(from_rdma_cm(2, 1000, 0)), 2);
	CHECK_EQUAL(be64toh(given.service_id), 0x01060000 + 1000);
	CHECK_EQUAL(ask(from_rdma_cm(2, 1000, 32)), 2);
	CHECK_EQUAL(ask_at_once(from_rdma_cm(2, 1001, 32)), 2);
	CHECK_EQUAL(subnet->path_queries, 2);
	end();
}

static void a_limited_member_gets_the_pkey_that_it_asked_with(void)
{
	begin();
	subnet->attr.pkeys[0] = 0x7fff;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(ask(from_ipoib(2)), 2);
	CHECK_EQUAL(be16toh(given.pkey), 0xffff);
	end();
}

static void what_is_not_served_is_declined_at_once(void)
{
	struct ls_request others[7];

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		others[i] = from_ipoib(2);
	others[0].device[0]++;
	others[1].port++;
	others[2].pkey = 0x8001;
	others[3].sgid.raw[15]++;
	others[4].query.gid = mgid_broadcast(0xffff);
	others[5].type = RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_IP_RESOLVE);
	others[6].query.gid = (struct ibat_gid){ { 0 } };
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		CHECK_EQUAL(ask_at_once(others[i]), DECLINED);
	adapter.state = ADAPTER_NO_CARRIER;
	CHECK_EQUAL(ask_at_once(from_ipoib(2)), DECLINED);
	CHECK_EQUAL(subnet->path_queries, 0);
	end();
}

static void an_unknown_attribute_matters_only_if_it_is_mandatory(void)
{
	struct ls_request request;

	begin();
	request = from_ipoib(2);
	ask(request);
	for (int mandatory = 0; mandatory < 2; mandatory++) {
		union ls_bytes bytes = ls_request_bytes(&request);

		ls_bytes_append(&bytes, mandatory ? RDMA_NLA_F_MANDATORY | 99 : 99, "new", 3);
		post(bytes);
		take_turn();
		CHECK_EQUAL(next_reply(), mandatory ? DECLINED : 2);
	}
	end();
}

static void a_slow_sa_is_left_to_the_kernel_before_its_timeout(void)
{
	begin();
	subnet->sa_latency = KERNELS_TIMEOUT;
	CHECK_EQUAL(ask(from_ipoib(2)), NO_REPLY);
	fake_subnet_run(subnet, KERNELS_TIMEOUT * 3 / 4);
	CHECK_EQUAL(next_reply(), DECLINED);
	fake_subnet_run(subnet, KERNELS_TIMEOUT);
	CHECK_EQUAL(next_reply(), NO_REPLY);
	CHECK_EQUAL(ask_at_once(from_ipoib(2)), 2);

	subnet->sa_latency = 0;
	subnet->hosts[3].dead = true;
	CHECK_EQUAL(ask(from_ipoib(3)), DECLINED);
	end();
}

static void no_path_from_before_an_event_is_given(void)
{
	begin();
	CHECK_EQUAL(ask(from_ipoib(2)), 2);
	subnet->hosts[2].lid = 22;
	event_raised = true;
	CHECK_EQUAL(ask_at_once(from_ipoib(2)), DECLINED);
	event_raised = false;
	fake_subnet_event(subnet, true);
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(ask(from_ipoib(2)), 22);
	end();
}

static void the_arp_that_causes_a_request_is_heard_first(void)
{
	begin();
	CHECK_EQUAL(ask(from_ipoib(2)), 2);
	subnet->lids_unheard = false;
	subnet->hosts[2].lid = 22;
	unread_arp_from = 2;
	CHECK_EQUAL(ask(from_ipoib(2)), 22);
	end();
}

static void the_groups_path_never_waits_for_a_neighbour(void)
{
	begin();
	service.path_source = PATHS_FROM_BROADCAST;
	resolver_hint(subnet->resolver, &subnet->hosts[2].ip, &subnet->hosts[2].address);
	CHECK_EQUAL(ask(from_ipoib(2)), 2);
	CHECK_EQUAL(mtu_bytes(given.mtu), 2048);
	CHECK_EQUAL(subnet->solicitations, 0);
	end();
}

static void it_gives_way_to_another_listener_and_leaves_nobody_waiting(void)
{
	struct ls_request unread;

	begin();
	subnet->sa_dead = true;
	fake_subnet_run(subnet, 1500);
	CHECK_EQUAL(ask(from_ipoib(2)), NO_REPLY);
	unread = from_ipoib(3);
	post(ls_request_bytes(&unread));
	rival_listens = true;
	fake_subnet_run(subnet, 1000);
	CHECK_TEXT(ls_server_refusal(server), "a rival");
	CHECK_EQUAL(next_reply(), DECLINED);
	CHECK_EQUAL(next_reply(), DECLINED);
	CHECK_EQUAL(write(kernel, "", 1), -1);
	close(kernel);

	subnet->sa_dead = rival_listens = false;
	fake_subnet_run(subnet, 2500);
	CHECK_TEXT(ls_server_refusal(server), "");
	CHECK_EQUAL(ask(from_ipoib(4)), 4);
	end();
}

static void the_next_provider_answers_what_was_waiting_and_what_came_meanwhile(void)
{
	struct handover_writer saved = { 0 };
	struct ls_request meanwhile;
	struct handover handover;
	struct why why;

	begin();
	CHECK_EQUAL(ask_at_once(from_ipoib(2)), NO_REPLY);
	ls_server_save(server, &saved);
	saved.fds[0] = dup(saved.fds[0]); /* NOLINT(android-cloexec-dup) */
	REQUIRE(!handover_open(&handover, handover_write(&saved), &why));
	handover_writer_free(&saved);
	ls_server_destroy(server);
	CHECK_EQUAL(next_reply(), DECLINED); /* which an exec would not have sent */
	meanwhile = from_ipoib(3);
	post(ls_request_bytes(&meanwhile));

	server = ls_server_create(&service);
	ls_server_restore(server, handover.top);
	handover_close(&handover);
	ls_server_enable(server, true);
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(next_reply(), 2);
	take_turn();
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(next_reply(), 3);
	end();
}

static void a_shortage_is_not_taken_for_a_rival(void)
{
	begin();
	descriptors_short = true;
	fake_subnet_run(subnet, 5000);
	descriptors_short = false;
	REQUIRE(ls_server_listens(server));
	CHECK_TEXT(ls_server_refusal(server), "");
	CHECK_EQUAL(ask(from_ipoib(2)), 2);
	end();
}

static void past_the_limit_the_newest_request_is_declined(void)
{
	begin();
	subnet->sa_dead = true;
	for (int i = 0; i < CALLS_MAX; i++)
		REQUIRE(ask_at_once(from_rdma_cm(2, (uint16_t)i, 0)) == NO_REPLY);
	CU_ASSERT_FALSE(fake_limit_reached(&subnet->time, LIMIT_KERNEL_QUERIES));
	CHECK_EQUAL(ask_at_once(from_ipoib(3)), DECLINED);
	CHECK_EQUAL(next_reply(), NO_REPLY);
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_KERNEL_QUERIES));
	replies_unread = true;
	end();
}

static void requests_that_overran_the_socket_are_reported(void)
{
	begin();
	overran = true;
	CHECK_EQUAL(ask(from_ipoib(2)), 2);
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_KERNEL_QUERIES));
	end();
}

static void ignore(struct membership *membership)
{
}

static void a_join_does_not_wait_behind_the_kernels_queries(void)
{
	struct membership listener = { .role = MEMBER_RECEIVER, .changed = ignore };
	struct umad_sa_mcmember_record template;

	begin();
	subnet->sa_latency = 100;
	for (uint16_t port = 0; port < 20 * SA_IN_FLIGHT_MAX; port++)
		REQUIRE(ask_at_once(from_rdma_cm(2, port, 0)) == NO_REPLY);
	template = subnet->partition.group;
	member_set_mgid(&template, test_gid("ff12:401b:ffff::16"));
	listener.settings = &subnet->settings;
	REQUIRE(!groups_join(port_groups(subnet->port), &listener, &template));
	replies_unread = true;
	fake_subnet_run(subnet, 500);
	CHECK_EQUAL(listener.status, 0);
	groups_leave(&listener);
	end();
}

UNIT_MAIN(TEST(a_shortage_is_not_taken_for_a_rival),
	  TEST(past_the_limit_the_newest_request_is_declined),
	  TEST(requests_that_overran_the_socket_are_reported),
	  TEST(a_join_does_not_wait_behind_the_kernels_queries),
	  TEST(the_next_provider_answers_what_was_waiting_and_what_came_meanwhile),
	  TEST(each_service_and_class_has_its_own_path),
	  TEST(an_ignored_service_id_shares_the_plain_path_but_a_class_does_not),
	  TEST(a_limited_member_gets_the_pkey_that_it_asked_with),
	  TEST(what_is_not_served_is_declined_at_once),
	  TEST(an_unknown_attribute_matters_only_if_it_is_mandatory),
	  TEST(a_slow_sa_is_left_to_the_kernel_before_its_timeout),
	  TEST(no_path_from_before_an_event_is_given),
	  TEST(the_arp_that_causes_a_request_is_heard_first),
	  TEST(the_groups_path_never_waits_for_a_neighbour),
	  TEST(it_gives_way_to_another_listener_and_leaves_nobody_waiting))
