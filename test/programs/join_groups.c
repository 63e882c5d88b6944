// SPDX-License-Identifier: MIT
/* join_groups ADDRESS COUNT: listens to that many IPv4 groups on that address, until killed. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_GROUP 0xef090000
/* The default of net.ipv4.igmp_max_memberships. */
#define GROUPS_PER_SOCKET 20

int main(int argc, char **argv)
{
	struct ip_mreq request;
	int fd = -1;

	if (argc != 3 || !inet_aton(argv[1], &request.imr_interface))
		errx(2, "usage: join_groups ADDRESS COUNT");
	for (uint32_t i = 0; i < strtoul(argv[2], NULL, 10); i++) {
		if (i % GROUPS_PER_SOCKET == 0)
			fd = socket(AF_INET, SOCK_DGRAM, 0);
		request.imr_multiaddr.s_addr = htonl(FIRST_GROUP + i);
		if (fd < 0 ||
		    setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof(request)))
			err(1, "cannot join group %u", i);
	}
	puts("joined");
	fflush(stdout);
	pause();
}
