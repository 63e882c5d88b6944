// SPDX-License-Identifier: MIT
/*
 * cm_job IP: until SIGTERM, asks librdmacm for the route every 10 ms, over the one connection that
 * librdmacm makes. A call that fails, or gives no route or another, ends the program.
 */
#include <err.h>
#include <infiniband/sa.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
	stopping = 1;
}

static struct ibv_path_data route_to(const char *ip)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *found;
	struct ibv_path_data route;

	if (rdma_getaddrinfo(ip, "7471", &hints, &found))
		err(1, "rdma_getaddrinfo");
	if (found->ai_route_len < sizeof(route))
		errx(1, "no route");
	memcpy(&route, found->ai_route, sizeof(route));
	rdma_freeaddrinfo(found);
	return route;
}

int main(int argc, char **argv)
{
	struct ibv_path_data first, next;
	unsigned long calls = 0;

	if (argc != 2)
		errx(2, "usage: cm_job IP");
	signal(SIGPIPE, SIG_DFL);
	signal(SIGTERM, stop);
	first = route_to(argv[1]);
	puts("ready");
	fflush(stdout);
	for (; !stopping; calls++) {
		usleep(10000);
		next = route_to(argv[1]);
		if (memcmp(&first, &next, sizeof(next)) != 0)
			errx(1, "another route");
	}
	printf("%lu calls\n", calls);
	return 0;
}
