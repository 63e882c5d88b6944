// SPDX-License-Identifier: MIT
/*
 * unfinished_clients IBACM-DIRECTORY IP: leaves connections in every state of an exchange, prints
 * "ready", and finishes them all at SIGTERM. The SA is to be frozen until then.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/address.h"
#include "common/protocol.h"
#include "common/unix_socket.h"
#include "provider/acm/acm_message.h"
#include "test/support/unit.h"

#define HANG_SECONDS 90
/* Their replies are several times what a socket and the provider's backlog hold. */
#define UNREAD_REQUESTS 400
#define ACM_DESTINATION_BY_NEW_QUERY 0x80000002
#define ACM_IPV4 2

struct resolve_request {
	struct message_header header;
	struct ibat_query query;
};

static int connect_to(const char *directory, const char *name)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	if (fd < 0 || unix_connect(fd, directory, name))
		errx(1, "cannot connect to %s", name);
	return fd;
}

static void put(int fd, const void *bytes, size_t from, size_t to)
{
	if (write(fd, (const char *)bytes + from, to - from) != (ssize_t)(to - from))
		err(1, "write");
}

static void get(int fd, void *bytes, size_t size, const char *what)
{
	if (size && recv(fd, bytes, size, MSG_WAITALL) != (ssize_t)size)
		errx(1, "%s: the connection has ended", what);
}

static void expect_reply(int fd, uint64_t id, const char *what)
{
	static char body[1 << 20];
	struct message_header header;

	get(fd, &header, sizeof(header), what);
	if (header.id != id || header.cause || !header.length || header.length > sizeof(body))
		errx(1, "%s: reply %ju has cause %u", what, (uintmax_t)header.id, header.cause);
	get(fd, body, header.length, what);
}

/* One that waited may have been declined, as any is after 2.5 s. */
static void expect_acm_reply(int fd, const struct acm_message *request, const char *what)
{
	struct acm_message reply;

	get(fd, &reply.header, sizeof(reply.header), what);
	if (reply.header.operation != (ACM_RESOLVE | ACM_REPLY) ||
	    memcmp(&reply.header.id, &request->header.id, sizeof(reply.header.id)) != 0 ||
	    (reply.header.status && reply.header.status != ACM_TIMED_OUT))
		errx(1, "%s: a wrong reply, with status %u", what, reply.header.status);
	get(fd, (char *)&reply + sizeof(reply.header),
	    acm_length(&reply.header) - sizeof(reply.header), what);
}

static void ask_without_reading(int fd)
{
	static char requests[UNREAD_REQUESTS][sizeof(struct message_header) + 5];

	for (uint64_t id = 0; id < UNREAD_REQUESTS; id++) {
		struct message_header header = { 5, PROTOCOL_VERSION, OP_REPORT, id, 0, 0 };

		memcpy(requests[id], &header, sizeof(header));
		memcpy(requests[id] + sizeof(header), (char[]){ 's', 't', 'a', 't', 's' }, 5);
	}
	put(fd, requests, 0, sizeof(requests));
}

static void await_sigterm(void)
{
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	puts("ready");
	fflush(stdout);
	sigwaitinfo(&term, NULL);
	alarm(HANG_SECONDS);
}

static struct acm_message acm_request(const struct ibat_ip *ip, uint8_t id)
{
	struct acm_message request = {
		.header = { .version = ACM_VERSION, .operation = ACM_RESOLVE, .id = id },
	};

	request.header.length = sizeof(request.header) + sizeof(*request.entries);
	request.entries[0].flags = ACM_DESTINATION_BY_NEW_QUERY;
	request.entries[0].type = ACM_IPV4;
	memcpy(&request.entries[0].ipv4, ip->raw + 12, sizeof(ibat_be32));
	return request;
}

int main(int argc, char **argv)
{
	const char *ours = getenv(RUNTIME_DIR_VARIABLE);
	struct resolve_request request = {
		{ sizeof(request.query), PROTOCOL_VERSION, OP_RESOLVE, 7, 0, 0 },
		{ .flags = IBAT_QUERY_FROM_SA | IBAT_QUERY_FRESH },
	};
	const size_t cuts[] = { 0, 10, sizeof(request.header) + 10, sizeof(request) };
	struct acm_message first, second;
	int cut[ARRAY_SIZE(cuts)], unread, acm;

	if (argc != 3 || !ours)
		errx(2, "usage: unfinished_clients IBACM-DIRECTORY IP");
	request.query.destination = test_ip(argv[2]);
	first = acm_request(&request.query.destination, 1);
	second = acm_request(&request.query.destination, 2);

	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		cut[i] = connect_to(ours, SOCKET_NAME);
		put(cut[i], &request, 0, cuts[i]);
	}
	unread = connect_to(ours, SOCKET_NAME);
	ask_without_reading(unread);
	/* In one write, so that the provider has read part of the second while the first waits. */
	acm = connect_to(argv[1], "ibacm.sock");
	memcpy((char *)&first + acm_length(&first.header), &second, 20);
	put(acm, &first, 0, acm_length(&first.header) + 20U);

	await_sigterm();
	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		put(cut[i], &request, cuts[i], sizeof(request));
		expect_reply(cut[i], request.header.id, "a lookup");
	}
	for (uint64_t id = 0; id < UNREAD_REQUESTS; id++)
		expect_reply(unread, id, "unread replies");
	put(acm, &second, 20, acm_length(&second.header));
	expect_acm_reply(acm, &first, "ibacm's request under way");
	expect_acm_reply(acm, &second, "ibacm's half request");
	return 0;
}
