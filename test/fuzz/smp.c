// SPDX-License-Identifier: MIT
/* What a port's management agent might say. The MAD channel is defined here, and so stands in. */
#include <infiniband/umad_sm.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/port/drivers.h"
#include "provider/port/mad_channel.h"
#include "provider/port/partition.h"
#include "provider/wire/port_info.h"
#include "provider/wire/sa_mad.h"
#include "test/fuzz/support/fuzz.h"
#include "test/support/fake_clock.h"

enum kind {
	AGENT_REPLY,
	SA_REPLY,
	WAIT,
	KINDS
};

static struct mad_channel {
	mad_receiver *receive;
	void *context;
	struct umad_smp smp;
	struct umad_sa_packet to_sa;
} wire;

int mad_channel_open(const struct runtime *runtime, const struct port_identity *identity,
		     bool with_smps, mad_receiver *receive, void *context,
		     struct mad_channel **channel, struct why *why)
{
	wire = (struct mad_channel){ .receive = receive, .context = context };
	*channel = &wire;
	return 0;
}

void mad_channel_close(struct mad_channel *channel)
{
}

int mad_channel_send_sa(struct mad_channel *channel, const struct port_attr *attr,
			const struct umad_sa_packet *mad, msec_t timeout)
{
	INSIST(attr->state == PORT_ACTIVE);
	channel->to_sa = *mad;
	return 0;
}

int mad_channel_send_smp(struct mad_channel *channel, const struct umad_smp *smp, msec_t timeout)
{
	INSIST(smp->method == UMAD_METHOD_GET);
	channel->smp = *smp;
	return 0;
}

/* The step is laid over an echo of the request, so that most replies find their question. */
static void reply(const void *request, struct step step)
{
	uint8_t *mad = exact_copy(request, sizeof(struct umad_smp));
	size_t length = MIN(step.size, sizeof(struct umad_smp));

	mad[offsetof(struct umad_hdr, method)] = UMAD_METHOD_GET_RESP;
	for (size_t i = 0; i < length; i++)
		mad[i] ^= step.data[i];
	wire.receive(wire.context, mad, length);
	free(mad);
}

static void check(struct partition *partition, bool stale)
{
	const struct port_attr *attr = port_attr(partition->port);

	INSIST(attr->state <= PORT_ACTIVE && attr->pkey_count <= PORT_PKEYS_MAX);
	if (partition->state != PARTITION_UP)
		return;
	INSIST(attr->state == PORT_ACTIVE && attr->pkeys[partition->pkey_index] == partition->pkey);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	const struct settings settings = { .sa_timeout = 1000, .sa_retries = 2, .join_retries = 3 };
	const struct port_identity identity = { .device = "absent", .number = 1 };
	struct partition partition;
	struct fake_clock fake;
	struct port *port;
	struct step step;
	struct why why;

	fake_clock_init(&fake, 1);
	INSIST(!smp_port_open(&fake.runtime, &identity, &port, &why));
	partition_open(&partition, port, SETTING_UNSET, MEMBER_BROADCAST, &settings, check);
	while (next_step(&data, &size, &step)) {
		if (step.kind % KINDS == AGENT_REPLY)
			reply(&wire.smp, step);
		else if (step.kind % KINDS == SA_REPLY)
			reply(&wire.to_sa, step);
		else
			fake_clock_advance(&fake, step.size ? (msec_t)*step.data * *step.data : 0);
	}
	partition_close(&partition);
	port_destroy(port);
	INSIST(!fake.armed);
}

static void seed_reply(enum kind kind, size_t offset, const void *data, size_t size)
{
	uint8_t change[sizeof(struct umad_smp)] = { 0 };

	memcpy(change + offset, data, size);
	seed_step(kind, change, sizeof(change));
}

static void seed_reading(enum port_state state, uint16_t lid, uint16_t pkey)
{
	const struct port_info info = { .lid = htobe16(lid),
					.sm_lid = htobe16(1),
					.width_active = 2,
					.speeds_state = (uint8_t)state,
					.speed_enabled = 0x40,
					.mtu_sm_sl = 0x40 };
	const ibat_be16 pkeys[] = { htobe16(pkey), htobe16(PKEY_DEFAULT) };
	const struct umad_sa_mcmember_record group = { .mlid = htobe16(0xc000),
						       .mtu = 0x84,
						       .rate = 0x83 };

	seed_reply(AGENT_REPLY, offsetof(struct umad_smp, data), &info, sizeof(info));
	seed_reply(AGENT_REPLY, offsetof(struct umad_smp, data), pkeys, sizeof(pkeys));
	seed_step(WAIT, "", 0);
	seed_reply(SA_REPLY, offsetof(struct umad_sa_packet, data), &group, sizeof(group));
	seed_step(WAIT, "\x20", 1);
}

void fuzz_start(void)
{
	seed_reading(PORT_ACTIVE, 2, PKEY_DEFAULT);
	seed_reading(PORT_ACTIVE, 3, 0x0001);
	seed_end();
	seed_reading(PORT_INIT, 0, 0);
	seed_reading(PORT_ACTIVE, 2, 0x7fff);
	seed_reading(PORT_DOWN, 2, 0x7fff);
	seed_end();
}
