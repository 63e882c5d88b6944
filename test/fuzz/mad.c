// SPDX-License-Identifier: MIT
/* What an SA might say, and through it to the joins, the paths and the NIC that uses them. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "test/fuzz/support/card.h"
#include "test/support/packets.h"

enum kind {
	RAW,
	REPLY,
	LOOK_UP,
	SEND,
	MULTICAST,
	REREGISTER,
	WAIT,
	KINDS
};

#define RECORD offsetof(struct umad_sa_packet, data)

static void receive(struct fake_subnet *subnet, const struct umad_sa_packet *mad, size_t length)
{
	port_receive_mad(subnet->port, mad, MIN(length, sizeof(*mad)));
}

/* The step is laid over an echo of the last request, so that most replies find their question. */
static void reply(struct fake_subnet *subnet, struct step step)
{
	struct umad_sa_packet mad = subnet->last_mad;

	mad.mad_hdr.method = UMAD_METHOD_GET_RESP;
	for (size_t i = 0; i < MIN(step.size, sizeof(mad)); i++)
		((uint8_t *)&mad)[i] ^= step.data[i];
	receive(subnet, &mad, step.size);
}

static void transmit(const char *header, const char *destination)
{
	struct bytes frame = joined(joined(hex("00 00 0000 0000 0000 0000"), hex(header)),
				    udp4_packet("192.0.2.1", destination, 1, 2, hex("00")));

	card_transmit(frame.data, frame.length);
}

static void take(struct fake_subnet *subnet, struct step step)
{
	struct ibat_query query = query_for_host(subnet, 2);
	uint8_t number = step.size ? *step.data : 0;
	size_t length = step.size;
	struct umad_sa_packet mad;

	switch (step.kind % KINDS) {
	case RAW:
		step_take(&step, &mad, sizeof(mad));
		receive(subnet, &mad, length);
		break;
	case REPLY:
		reply(subnet, step);
		break;
	case LOOK_UP:
		query.flags = number & (IBAT_QUERY_FRESH | IBAT_QUERY_SERVICE_ID);
		card_look_up(query);
		break;
	case SEND:
		transmit(PEER_MAC CARD_MAC "0800", "192.0.2.2");
		break;
	case MULTICAST:
		transmit("01005e010203" CARD_MAC "0800", "239.1.2.3");
		break;
	case REREGISTER:
		fake_subnet_event(subnet, true);
		break;
	default:
		card_wait((msec_t)number * number);
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct fake_subnet *subnet = card_open(CARD_PATHS_FROM_SA);
	struct step step;

	fake_subnet_hear(subnet, 2);
	subnet->sa_dead = true;
	while (next_step(&data, &size, &step))
		take(subnet, step);
	card_close();
}

static void seed(enum kind prompt, const void *record, size_t size)
{
	uint8_t change[sizeof(struct umad_sa_packet)] = { 0 };

	memcpy(change + RECORD, record, size);
	seed_step(prompt, "", 0);
	seed_step(WAIT, "\x1c", 1);
	seed_step(REPLY, change, sizeof(change));
	seed_step(WAIT, "\2", 1);
	seed_step(REPLY, change, sizeof(change));
	seed_step(SEND, "", 0);
	seed_step(WAIT, "\x40", 1);
	seed_end();
}

void fuzz_start(void)
{
	const struct ibat_path_record path = {
		.dlid = htobe16(2), .slid = htobe16(1), .mtu = 0x84, .rate = 0x83
	};
	const struct umad_sa_mcmember_record joined_group = { .mlid = htobe16(0xc001) };
	const struct umad_sa_mcmember_record group = { .qkey = htobe32(IPOIB_QKEY_DEFAULT),
						       .mlid = htobe16(0xc000),
						       .mtu = 0x84,
						       .rate = 0x83 };

	seed(LOOK_UP, &path, sizeof(path));
	seed(SEND, &path, sizeof(path));
	seed(MULTICAST, &joined_group, sizeof(joined_group));
	seed(REREGISTER, &group, sizeof(group));
}
