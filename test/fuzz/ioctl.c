// SPDX-License-Identifier: MIT
/* A device request of either version. A failure must leave the output as it was. */
#include "ioctl-shim/ioctl.h"

#include <iba/ib_at_ioctl.h>
#include <stdlib.h>

#include "ioctl-shim/private_ioctl.h"
#include "test/fuzz/support/live.h"

#define UNTOUCHED 0xa5

struct call {
	uint16_t function;
	uint16_t output_length;
	uint8_t from_wine;
	uint8_t misalignment;
};

void fuzz_one(const uint8_t *data, size_t size)
{
	struct step input = { .data = data, .size = size };
	struct ioctl_request request;
	uint8_t *block, *output;
	struct call call;

	step_take(&input, &call, sizeof(call));
	block = malloc(1U + call.misalignment + call.output_length);
	INSIST(block);
	output = memset(block + 1 + call.misalignment, UNTOUCHED, call.output_length);
	request = (struct ioctl_request){ .code = IOCTL_IBAT((DWORD)call.function),
					  .input = input.data,
					  .input_length = (DWORD)input.size,
					  .output = output,
					  .output_length = call.output_length,
					  .from_wine = call.from_wine & 1 };
	if (ioctl_dispatch(&request) != ERROR_SUCCESS) {
		INSIST(!request.returned);
		INSIST(!call.output_length ||
		       (*output == UNTOUCHED &&
			!memcmp(output, output + 1, call.output_length - 1U)));
	}
	INSIST(request.returned <= call.output_length);
	free(block);
}

static void seed(DWORD code, size_t output_length, const void *input, size_t length)
{
	struct {
		struct call call;
		uint8_t input[256];
	} bytes = { { (uint16_t)((code - IOCTL_IBAT(0)) >> 2), (uint16_t)output_length, 0, 0 },
		    { 0 } };

	memcpy(bytes.input, input, length);
	fuzz_seed(&bytes, sizeof(bytes.call) + length);
}

static void seed_by_mac(const struct ibat_path *path)
{
	IOCTL_IBAT_MAC_TO_PATH_IN input = { .Version = 5, .PortGuid = path->port_guid };

	memcpy(input.DestMac, &path->mac, sizeof(path->mac));
	seed(IOCTL_IBAT_MAC_TO_PATH, sizeof(path->record), &input, sizeof(input));
	seed(IOCTL_IBAT_MAC_TO_GID, 2 * sizeof(path->record.dgid), &input, sizeof(input));
	input.Version = 6;
	seed(IOCTL_IBAT_REMOVE_REMOTE_MAC, sizeof(IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT), &input,
	     sizeof(input));
}

static void seed_by_ip(const struct ibat_path *path)
{
	struct sockaddr_in local = { .sin_family = AF_INET }, remote = local;
	struct ioctl_lookup_in lookup = { .version = 6, .query.destination = path->local };
	IOCTL_IBAT_QUERY_PATH_IN query = { .Version = 6 };
	IOCTL_IBAT_IP_TO_PORT_IN port = { .Version = 6 };
	IOCTL_IBAT_IP_TO_PORT_IN_V5 port_v5 = { .Version = 5 };

	inet_pton(AF_INET, "192.0.2.1", &local.sin_addr);
	inet_pton(AF_INET, "192.0.2.2", &remote.sin_addr);
	memcpy(&query.LocalAddress, &local, sizeof(local));
	memcpy(&query.RemoteAddress, &remote, sizeof(remote));
	memcpy(&port.Address, &local, sizeof(local));
	port_v5.Address.IpVersion = 4;
	memcpy(port_v5.Address.Address + 12, &local.sin_addr, sizeof(local.sin_addr));
	seed(IOCTL_IBAT_QUERY_PATH, sizeof(path->record), &query, sizeof(query));
	seed(IOCTL_IBAT_IP_TO_PORT, sizeof(IBAT_PORT_RECORD), &port, sizeof(port));
	seed(IOCTL_IBAT_IP_TO_PORT, sizeof(IBAT_PORT_RECORD), &port_v5, sizeof(port_v5));
	seed(IOCTL_IBAT_LOOKUP, sizeof(path->record), &lookup, sizeof(lookup));
}

void fuzz_start(void)
{
	struct ibat_path path = live_start();
	IOCTL_IBAT_IP_ADDRESSES_IN addresses = { .PortGuid = path.port_guid };

	seed_by_mac(&path);
	seed_by_ip(&path);
	seed(IOCTL_IBAT_PORTS, 256, &(IOCTL_IBAT_PORTS_IN){ 5 }, sizeof(IOCTL_IBAT_PORTS_IN));
	for (addresses.Version = 5; addresses.Version <= 6; addresses.Version++)
		seed(IOCTL_IBAT_IP_ADDRESSES, 256, &addresses, sizeof(addresses));
}
