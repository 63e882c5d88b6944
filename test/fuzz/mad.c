// SPDX-License-Identifier: MIT
/* What an SA might say, and through it to the joins, the paths and the NIC that uses them. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/sa/client.h"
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
	TABLE,
	KINDS
};

#define RECORD offsetof(struct umad_sa_packet, data)

static void receive(struct fake_subnet *subnet, const void *mad, size_t length)
{
	void *exact = exact_copy(mad, length);

	port_receive_mad(subnet->port, exact, length);
	free(exact);
}

/* The step is laid over an echo of the last request, so that most replies find their query. */
static void reply(struct fake_subnet *subnet, struct step step)
{
	const struct umad_sa_packet *request = &subnet->last_mad;
	struct umad_sa_packet *mad = calloc(1, sizeof(*mad) + step.size);
	uint8_t *bytes = (uint8_t *)mad;

	INSIST(mad);
	*mad = *request;
	mad->mad_hdr.method = UMAD_METHOD_GET_RESP;
	if (request->mad_hdr.method == UMAD_SA_METHOD_GET_TABLE) {
		mad->mad_hdr.method = UMAD_SA_METHOD_GET_TABLE_RESP;
		mad->rmpp_hdr.rmpp_rtime_flags = 3; /* active and first */
		mad->attr_offset = htobe16(sizeof(union sa_record) / 8);
		for (size_t i = RECORD; i < step.size; i += sizeof(union sa_record))
			memcpy(bytes + i, request->data, sizeof(union sa_record));
	}
	for (size_t i = 0; i < step.size; i++)
		bytes[i] ^= step.data[i];
	receive(subnet, mad, step.size);
	free(mad);
}

static void on_table(struct sa_request *request, int err, const union sa_record *record)
{
	INSIST(!err == (request->records.count > 0));
	for (size_t i = 0; i < request->records.count; i++) {
		union sa_record each = sa_record_at(&request->records, i);

		/* The SA may correct the prefix. */
		INSIST(gid_guid(&each.path.sgid) == gid_guid(&record->path.sgid));
	}
}

static struct sa_request table_request = { .done = on_table };

static void ask_for_table(struct fake_subnet *subnet)
{
	struct sa_query query =
		sa_ask_all_paths(&subnet->attr.gid, PKEY_DEFAULT, &(struct path_spec){ 0 });

	sa_cancel(&table_request);
	sa_submit(port_sa(subnet->port), &table_request, &query,
		  (struct sa_retry_policy){ 1000, 2 });
}

/* The segments that a capture would record hold the same bytes. */
static void check_segments(struct step step)
{
	struct umad_sa_packet segment;
	void *mad = exact_copy(step.data, step.size);

	for (size_t i = 0; i < sa_mad_segment_count(step.size); i++) {
		size_t offset = RECORD + i * sizeof(segment.data);

		sa_mad_segment(mad, step.size, i, &segment);
		INSIST(offset >= step.size ||
		       !memcmp(segment.data, step.data + offset,
			       MIN(step.size - offset, sizeof(segment.data))));
	}
	free(mad);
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

	switch (step.kind % KINDS) {
	case RAW:
		receive(subnet, step.data, step.size);
		break;
	case REPLY:
		check_segments(step);
		reply(subnet, step);
		break;
	case TABLE:
		ask_for_table(subnet);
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
	sa_cancel(&table_request);
	card_close();
}

static void seed(enum kind prompt, const void *record, size_t size)
{
	uint8_t change[RECORD + 8 * sizeof(union sa_record)] = { 0 };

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
	seed(TABLE, &path, sizeof(path));
	seed(SEND, &path, sizeof(path));
	seed(MULTICAST, &joined_group, sizeof(joined_group));
	seed(REREGISTER, &group, sizeof(group));
}
