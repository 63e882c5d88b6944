// SPDX-License-Identifier: MIT
/*
 * cm_route DESTINATION [SOURCE [TOS [PORT...]]]: prints rdma_cm's route, under the names that
 * ibatctl uses; with ports, that of a connection to each.
 */
#include <err.h>
#include <jansson.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

#include "common/address.h"
#include "common/path_record.h"

#define TIMEOUT_MS 30000

static struct sockaddr *parse(const char *text, const char *port, struct sockaddr_storage *address)
{
	struct addrinfo *found;

	if (getaddrinfo(text, port, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found))
		errx(2, "%s is not an IP address", text);
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return (struct sockaddr *)address;
}

static void print_route(const struct rdma_cm_id *id)
{
	const struct ibv_sa_path_rec *path = id->route.path_rec;
	json_t *route = json_pack(
		"{ss si ss ss si si si si si si si si}", "device", id->verbs->device->name, "port",
		id->port_num, "sgid", gid_text((const struct ibat_gid *)&path->sgid).chars, "dgid",
		gid_text((const struct ibat_gid *)&path->dgid).chars, "slid", be16toh(path->slid),
		"dlid", be16toh(path->dlid), "pkey", be16toh(path->pkey), "sl", path->sl,
		"traffic_class", path->traffic_class, "hop_limit", path->hop_limit, "mtu",
		mtu_bytes(path->mtu), "rate_gbps", rate_mbps(path->rate) / 1000);

	json_dumpf(route, stdout, 0);
	putchar('\n');
	json_decref(route);
}

static void resolve(const char *to, const char *from, const char *tos_text, const char *port)
{
	struct sockaddr_storage source, destination;
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		err(1, "rdma_create_id");
	if (tos_text) {
		uint8_t tos = (uint8_t)strtoul(tos_text, NULL, 0);

		if (rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)))
			err(1, "rdma_set_option");
	}
	if (rdma_resolve_addr(id, *from ? parse(from, NULL, &source) : NULL,
			      parse(to, port, &destination), TIMEOUT_MS))
		err(1, "rdma_resolve_addr");
	if (rdma_resolve_route(id, TIMEOUT_MS))
		err(1, "rdma_resolve_route");
	print_route(id);
	if (rdma_destroy_id(id))
		err(1, "rdma_destroy_id");
}

int main(int argc, char **argv)
{
	int port = 4;

	if (argc < 2)
		errx(2, "usage: cm_route DESTINATION [SOURCE [TOS [PORT...]]]");
	do
		resolve(argv[1], argc > 2 ? argv[2] : "", argc > 3 ? argv[3] : NULL,
			port < argc ? argv[port] : NULL);
	while (++port < argc);
	return 0;
}
