// SPDX-License-Identifier: MIT
/*
 * Bandwidth and latency of <ibat/frames.h>. As in perftest, a client and a server trade their
 * addresses over a socket. With no other machine named, the server is a child process.
 */
#include <err.h>
#include <ftw.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/bw/bare_ring.h"
#include "tools/bw/endpoint.h"

#define HELLO_MAGIC 0x69627733 /* "ibw3" */
#define TIMEOUT_SECONDS 60
#define FIRST_PACKET_POLL_MSEC 10
#define FIRST_PACKET_WITHIN_MSEC 20000

/* What each end tells the other. Only the client's choice of test counts. */
struct hello {
	ibat_be32 magic;
	struct ibat_gid gid;
	ibat_be32 qpn;
	ibat_be16 lid;
	ibat_be16 size; /* of an IP packet: the most this end will take */
	ibat_be16 latency, verify;
};

/* The server's answer to each byte from the client. */
struct wire_reading {
	ibat_be64 nanoseconds, bytes, packets, verified_bytes, corrupt_frames;
};

/* This process's end of the test. */
static struct endpoint endpoint;

/* Where both ends meet when they are here, on the soft link. */
static char own_fabric[] = P_tmpdir "/ibat-bw-XXXXXX";

static void send_all(int fd, const void *data, size_t size)
{
	if (send(fd, data, size, MSG_NOSIGNAL) != (ssize_t)size)
		err(1, "cannot write to the other end");
}

static void receive_all(int fd, void *data, size_t size)
{
	if (recv(fd, data, size, MSG_WAITALL) != (ssize_t)size)
		errx(1, "the other end has gone, or does not answer");
}

/* Returns the peer's address, and leaves in options the test that both ends will run. */
static struct ibat_frames_peer exchange_hellos(struct options *options, int fd, bool is_server)
{
	const struct ibat_frames_peer *self = &endpoint.status.self;
	uint32_t most = endpoint.status.mtu;
	uint32_t wanted = is_server ? 0 : options->size;
	struct hello peer, own = {
		.magic = htobe32(HELLO_MAGIC),
		.gid = self->gid,
		.qpn = htobe32(self->qpn),
		.lid = htobe16(self->lid),
		.size = htobe16((uint16_t)(wanted ? MIN(wanted, most) : most)),
		.latency = htobe16(options->latency),
		.verify = htobe16(options->verify),
	};

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = TIMEOUT_SECONDS },
		   sizeof(struct timeval));
	send_all(fd, &own, sizeof(own));
	receive_all(fd, &peer, sizeof(peer));
	if (peer.magic != own.magic || be16toh(peer.size) < PACKET_SIZE_MIN)
		errx(1, "the other end is not this version of ibat-bw");
	options->size = MIN(be16toh(own.size), be16toh(peer.size));
	if (options->size < wanted)
		errx(1, "the link's MTU allows a --size of at most %u", options->size);
	if (is_server) {
		options->latency = peer.latency;
		options->verify = peer.verify;
	}
	return (struct ibat_frames_peer){ peer.gid, be32toh(peer.qpn), be16toh(peer.lid), 0 };
}

static void run_server(struct options *options, const char *fabric, int fd)
{
	struct ibat_frames_peer peer;
	char request;

	endpoint_open(&endpoint, options, fabric, true);
	peer = exchange_hellos(options, fd, true);
	endpoint_start(&endpoint, options, &peer, options->latency ? ROLE_ECHO : ROLE_SINK);
	while (recv(fd, &request, 1, 0) == 1) {
		struct wire_reading reading;

		reading = (struct wire_reading){ htobe64(nanoseconds_now()),
						 htobe64(endpoint.traffic.bytes),
						 htobe64(endpoint.traffic.packets),
						 htobe64(endpoint.traffic.verified_bytes),
						 htobe64(endpoint.traffic.corrupt_frames) };
		send_all(fd, &reading, sizeof(reading));
	}
	endpoint_close(&endpoint);
}

static struct reading ask_server(void *context, unsigned int wait)
{
	int fd = *(const int *)context;
	struct wire_reading reading;
	uint64_t corrupt;

	poll(NULL, 0, (int)wait);
	send_all(fd, "?", 1);
	receive_all(fd, &reading, sizeof(reading));
	corrupt = be64toh(reading.corrupt_frames) + endpoint.traffic.corrupt_frames;
	if (corrupt)
		errx(1, "%ju frames arrived with a wrong checksum or other bytes than were sent",
		     (uintmax_t)corrupt);
	return (struct reading){ be64toh(reading.nanoseconds), be64toh(reading.bytes),
				 be64toh(reading.packets), be64toh(reading.verified_bytes) };
}

/* Until then the links may not have met, or the path may not be known. */
static void await_first_packet(int fd)
{
	for (int waited = 0; !ask_server(&fd, FIRST_PACKET_POLL_MSEC).packets;
	     waited += FIRST_PACKET_POLL_MSEC)
		if (waited >= FIRST_PACKET_WITHIN_MSEC)
			errx(1, "no packet arrived");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void remove_own_fabric(void)
{
	nftw(own_fabric, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

static void run_client(struct options *options, const char *fabric, int fd)
{
	struct ibat_frames_peer peer;
	struct result result;

	endpoint_open(&endpoint, options, fabric, false);
	peer = exchange_hellos(options, fd, false);
	options->checksum = endpoint.status.checksum;
	endpoint_start(&endpoint, options, &peer, options->latency ? ROLE_PING : ROLE_SOURCE);
	await_first_packet(fd);
	/* Links that have met need the fabric no more, so an interrupt leaves nothing behind. */
	if (fabric)
		remove_own_fabric();
	result = measure(options, ask_server, &fd);
	endpoint_close(&endpoint);

	if (options->latency)
		report_latency(options, endpoint.round_trips,
			       MIN(endpoint.answers, ROUND_TRIPS_KEPT),
			       endpoint.traffic.verified_bytes);
	else
		report_bandwidth(options, &result);
}

static int accept_client(int listener, const struct addrinfo *at)
{
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(listener, at->ai_addr, at->ai_addrlen) || listen(listener, 1))
		return -1;
	fputs("waiting for a client\n", stderr);
	return accept(listener, NULL, NULL);
}

static int meet(const struct options *options)
{
	const struct addrinfo hints = {
		.ai_flags = options->listen ? AI_PASSIVE : 0,
		.ai_socktype = SOCK_STREAM,
	};
	const char *who = options->listen ? "a client" : options->server;
	struct addrinfo *found;
	int failure = getaddrinfo(options->server, options->tcp_port, &hints, &found), fd = -1;

	if (failure)
		errx(1, "cannot look up %s: %s", who, gai_strerror(failure));
	for (const struct addrinfo *at = found; at && fd < 0; at = at->ai_next) {
		int own = socket(at->ai_family, at->ai_socktype, at->ai_protocol);

		if (own < 0)
			continue;
		if (options->listen)
			fd = accept_client(own, at);
		else if (!connect(own, at->ai_addr, at->ai_addrlen))
			fd = dup(own);
		close(own);
	}
	if (fd < 0)
		err(1, "cannot meet %s at TCP port %s", who, options->tcp_port);
	freeaddrinfo(found);
	return fd;
}

static void run_both_ends(struct options *options)
{
	const char *fabric = options->device ? NULL : mkdtemp(own_fabric);
	pid_t server;
	int ends[2];

	if (!options->device && !fabric)
		err(1, "cannot make a directory in " P_tmpdir);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		err(1, "cannot make a socket pair");
	server = fork();
	if (server < 0)
		err(1, "cannot start the server");
	close(ends[!server]);
	if (!server) {
		run_server(options, fabric, ends[0]);
		return;
	}
	if (fabric)
		atexit(remove_own_fabric);
	run_client(options, fabric, ends[1]);
	close(ends[1]);
	waitpid(server, NULL, 0);
}

/* A failure exits from wherever it is found. */
static void close_endpoint(void)
{
	endpoint_close(&endpoint);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);

	atexit(close_endpoint);
	if (!options.size && options.latency)
		options.size = PACKET_SIZE_MIN;
	if (options.bare) {
		struct result result;

		options.checksum = "none";
		options.size = options.size ? options.size : PACKET_SIZE_MAX;
		result = measure_bare_ring(&options);
		report_bandwidth(&options, &result);
	} else if (options.listen) {
		run_server(&options, NULL, meet(&options));
	} else if (options.server) {
		run_client(&options, NULL, meet(&options));
	} else {
		run_both_ends(&options);
	}
	return 0;
}
