// SPDX-License-Identifier: MIT
/* cm_addrinfo IP: prints the path record that rdma_getaddrinfo() gives, in hexadecimal, or "none".
 */
#include <err.h>
#include <infiniband/sa.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *found;
	const struct ibv_path_data *route;

	if (argc != 2)
		errx(2, "usage: cm_addrinfo IP");
	if (rdma_getaddrinfo(argv[1], "7471", &hints, &found))
		err(1, "rdma_getaddrinfo");
	route = found->ai_route;
	for (size_t i = 0; found->ai_route_len && i < sizeof(route->path); i++)
		printf("%02x", ((const uint8_t *)&route->path)[i]);
	puts(found->ai_route_len ? "" : "none");
	rdma_freeaddrinfo(found);
	return 0;
}
