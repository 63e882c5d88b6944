// SPDX-License-Identifier: MIT
/* ibat-inspect: what the kernel says of a route or a port, for ibat-check to compare ibatd with. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <jansson.h>
#include <netdb.h>
#include <rdma/rdma_user_cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RDMA_CM_DEVICE "/dev/infiniband/rdma_cm"
#define TIMEOUT_MS 30000

enum {
	EXIT_USAGE = 2,
	EXIT_UNAVAILABLE = 77
};

static const char usage[] =
	"Usage: ibat-inspect route IP\n"
	"       ibat-inspect port DEVICE PORT\n"
	"Prints what the kernel says, as JSON, without asking ibatd.\n\n"
	"  route    the device, port and path record that rdma_cm finds for an address\n"
	"  port     a port's LID, LMC and subnet timeout, and whether it needs a GRH\n"
	"  --help, --version\n\n"
	"The exit status is 77 if rdma_cm or the device cannot be opened.\n\n"
	"Examples:\n"
	"  ibat-inspect route 192.0.2.2\n"
	"  ibat-inspect port mlx5_0 1\n";

static int print_object(json_t *object)
{
	int failed = json_dumpf(object, stdout, 0) || putchar('\n') == EOF || fflush(stdout);

	json_decref(object);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static json_t *hex_json(const void *bytes, size_t size)
{
	char digits[2 * sizeof(struct ib_path_rec_data) + 1];

	for (size_t i = 0; i < size; i++)
		snprintf(digits + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	return json_string(digits);
}

/* Not through librdmacm, which first asks whoever listens on ibacm's socket: perhaps ibatd. */
static void cm_command(int cm, uint32_t command, const void *request, uint16_t request_size,
		       uint16_t response_size)
{
	struct rdma_ucm_cmd_hdr header = { command, request_size, response_size };
	uint8_t message[sizeof(header) + sizeof(struct rdma_ucm_resolve_ip)];

	memcpy(message, &header, sizeof(header));
	memcpy(message + sizeof(header), request, request_size);
	if (write(cm, message, sizeof(header) + request_size) < 0)
		err(EXIT_FAILURE, "rdma_cm refused command %u", command);
}

static void cm_await(int cm, const char *what)
{
	struct rdma_ucm_event_resp event = { 0 };
	struct rdma_ucm_get_event request = { .response = (uintptr_t)&event };

	cm_command(cm, RDMA_USER_CM_CMD_GET_EVENT, &request, sizeof(request), sizeof(event));
	if (event.status)
		errx(EXIT_FAILURE, "rdma_cm cannot resolve the %s: %s", what,
		     strerror(abs((int)event.status)));
}

static uint32_t cm_create_id(int cm)
{
	struct rdma_ucm_create_id_resp created = { 0 };
	/* The kernel reports no events for an ID whose uid is 0. */
	struct rdma_ucm_create_id request = {
		.uid = 1, .response = (uintptr_t)&created, .ps = RDMA_PS_TCP, .qp_type = IBV_QPT_RC
	};

	cm_command(cm, RDMA_USER_CM_CMD_CREATE_ID, &request, sizeof(request), sizeof(created));
	return created.id;
}

static void cm_resolve(int cm, uint32_t id, const struct addrinfo *destination)
{
	struct rdma_ucm_resolve_ip address = { .id = id, .timeout_ms = TIMEOUT_MS };
	struct rdma_ucm_resolve_route route = { .id = id, .timeout_ms = TIMEOUT_MS };

	memcpy(&address.dst_addr, destination->ai_addr, destination->ai_addrlen);
	cm_command(cm, RDMA_USER_CM_CMD_RESOLVE_IP, &address, sizeof(address), 0);
	cm_await(cm, "address");
	cm_command(cm, RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route), 0);
	cm_await(cm, "route");
}

static void cm_query(int cm, uint32_t id, uint32_t option, void *response, uint16_t size)
{
	struct rdma_ucm_query request = { (uintptr_t)response, id, option };

	cm_command(cm, RDMA_USER_CM_CMD_QUERY, &request, sizeof(request), size);
}

static int show_route(const char *ip)
{
	/* Most kernels write a path only if some room is left after it. */
	uint8_t paths[sizeof(struct rdma_ucm_query_path_resp) +
		      2 * sizeof(struct ib_path_rec_data)];
	struct rdma_ucm_query_addr_resp source = { 0 };
	struct ib_path_rec_data primary;
	struct addrinfo *destination;
	uint32_t id;
	int cm;

	if (getaddrinfo(ip, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &destination))
		errx(EXIT_USAGE, "\"%s\" is not an IP address", ip);
	cm = open(RDMA_CM_DEVICE, O_RDWR | O_CLOEXEC);
	if (cm < 0)
		err(EXIT_UNAVAILABLE, "cannot open %s, of the module rdma_ucm", RDMA_CM_DEVICE);
	id = cm_create_id(cm);
	cm_resolve(cm, id, destination);
	freeaddrinfo(destination);

	memset(paths, 0, sizeof(paths));
	cm_query(cm, id, RDMA_USER_CM_QUERY_ADDR, &source, sizeof(source));
	cm_query(cm, id, RDMA_USER_CM_QUERY_PATH, paths, sizeof(paths));
	close(cm);
	memcpy(&primary, paths + sizeof(struct rdma_ucm_query_path_resp), sizeof(primary));
	return print_object(json_pack("{so si so}", "node_guid",
				      hex_json(&source.node_guid, sizeof(source.node_guid)), "port",
				      source.port_num, "record",
				      hex_json(primary.path_rec, sizeof(primary.path_rec))));
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device **device = devices;
	struct ibv_context *context;

	while (device && *device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!device || !*device)
		errx(EXIT_UNAVAILABLE, "libibverbs has no device \"%s\"", name);
	context = ibv_open_device(*device);
	if (!context)
		err(EXIT_UNAVAILABLE, "cannot open %s", name);
	ibv_free_device_list(devices);
	return context;
}

static int show_port(const char *device, const char *number_text)
{
	char *end;
	unsigned long number = strtoul(number_text, &end, 10);
	struct ibv_context *context;
	struct ibv_port_attr port;

	if (*end || !number || number > UINT8_MAX)
		errx(EXIT_USAGE, "\"%s\" is not a port's number", number_text);
	context = open_device(device);
	errno = ibv_query_port(context, (uint8_t)number, &port);
	if (errno)
		err(EXIT_FAILURE, "cannot query port %lu of %s", number, device);
	ibv_close_device(context);
	return print_object(json_pack("{si si si sb}", "lid", port.lid, "lmc", port.lmc,
				      "subnet_timeout", port.subnet_timeout, "grh_required",
				      port.flags & IBV_QPF_GRH_REQUIRED));
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "route"))
		return show_route(argv[2]);
	if (argc == 4 && !strcmp(argv[1], "port"))
		return show_port(argv[2], argv[3]);
	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) == EOF;
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return puts("ibat-inspect " IBAT_VERSION) == EOF;
	errx(EXIT_USAGE, "it takes \"route IP\" or \"port DEVICE PORT\" (see ibat-inspect --help)");
}
