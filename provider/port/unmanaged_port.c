// SPDX-License-Identifier: MIT
/* The soft link's port where there is no subnet manager. Its LID is the low bytes of its GUID. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "provider/port/drivers.h"

#define GUID_LOCAL 0x0200000000000000
#define PREFIX_DEFAULT 0xfe80000000000000
#define NOMINAL_RATE_MBPS 100000

void unmanaged_port_find(uint16_t lid, struct port_identity *identity)
{
	*identity = (struct port_identity){ .ca_guid = htobe64(GUID_LOCAL | (uint64_t)lid << 16),
					    .port_guid = htobe64(GUID_LOCAL | lid),
					    .number = 1 };
	snprintf(identity->device, sizeof(identity->device), "soft%u", lid);
}

static void close_port(struct port_driver *driver)
{
	free(driver);
}

int unmanaged_port_open(const struct runtime *runtime, const struct port_identity *identity,
			struct port **port, struct why *why)
{
	struct port_driver *driver = calloc(1, sizeof(*driver));
	struct port_attr attr = {
		.state = PORT_ACTIVE,
		.gid = gid_make(htobe64(PREFIX_DEFAULT), identity->port_guid),
		.mtu = LINK_MTU_MAX,
		.rate_mbps = NOMINAL_RATE_MBPS,
		.lid = (uint16_t)be64toh(identity->port_guid),
		.pkey_count = 1,
		.pkeys = { PKEY_DEFAULT },
	};

	if (!driver || port_create(runtime, identity, driver, port)) {
		free(driver);
		return fail(why, -ENOMEM, "out of memory");
	}
	driver->close = close_port;
	port_update(*port, &attr, false);
	return 0;
}
