// SPDX-License-Identifier: MIT
/*
 * forge_arp FABRIC LID QPN: joins a lab's soft fabric as a port of its own, and until it is killed
 * sends that queue pair ARP requests, each from a GID and an address never used before.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/support/cable.h"
#include "test/support/packets.h"

#define OWN_LID 666
#define BATCH 64
#define GUID_END 32
#define IP_END 36

static void forge(struct link_buffer *buffer, const struct bytes *arp, uint32_t serial)
{
	ibat_be32 guid = htobe32(serial), ip = htobe32(0x0a000000 | (serial & 0xffffff));

	memcpy(buffer->data, arp->data, arp->length);
	memcpy(buffer->data + GUID_END - sizeof(guid), &guid, sizeof(guid));
	memcpy(buffer->data + IP_END - sizeof(ip), &ip, sizeof(ip));
	buffer->length = (uint32_t)arp->length;
}

int main(int argc, char **argv)
{
	const struct bytes arp = hex("0806 0000 0020 0800 1404 0001"
				     "00000048 fe80000000000000 0002c90300000000 0a000000"
				     "00000000 0000000000000000 0000000000000000 c00002fe");
	struct link_address victim = { 0 };
	struct link_ah *ah;
	struct cable cable;
	struct link *link;

	if (argc != 4)
		errx(2, "usage: forge_arp FABRIC LID QPN");
	cable_open(&cable);
	rmdir(cable.parent);
	snprintf(cable.directory, sizeof(cable.directory), "%s", argv[1]);
	victim.lid = (uint16_t)strtoul(argv[2], NULL, 10);
	victim.qpn = (uint32_t)strtoul(argv[3], NULL, 10);
	link = cable_plug(&cable, cable_binding(OWN_LID));
	if (link->ops->create_ah(link, &victim, &ah))
		errx(1, "no route");

	for (uint32_t serial = 1;;) {
		struct link_buffer buffers[BATCH];
		int offered = link->ops->reserve(link, ah, buffers, BATCH);

		for (int i = 0; i < offered; i++)
			forge(&buffers[i], &arp, serial++);
		if (offered > 0)
			link->ops->send(link, ah, buffers, (unsigned int)offered);
		link->ops->flush(link);
		if (offered <= 0) {
			cable_settle(&cable);
			poll(NULL, 0, 1);
		}
	}
}
