// SPDX-License-Identifier: MIT
#include "test/support/cable.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/support/unit.h"

void cable_open(struct cable *cable)
{
	*cable = (struct cable){
		.runtime = { &cable->clock.clock, &cable->log, event_base_new(), &cable->limits },
		.config = {
			.receive_depth = 128,
			.send_depth = 128,
			.receive_low_watermark = 4,
			.receive_ratio = 1,
		},
		.parent = "/tmp/ibat-cable-XXXXXX",
	};
	REQUIRE(cable->runtime.events && mkdtemp(cable->parent));
	event_clock_init(&cable->clock, cable->runtime.events);
	snprintf(cable->directory, sizeof(cable->directory), "%s/%0200d", cable->parent, 0);
}

void cable_close(struct cable *cable)
{
	CHECK_EQUAL(rmdir(cable->directory), 0);
	CHECK_EQUAL(rmdir(cable->parent), 0);
	event_base_free(cable->runtime.events);
}

void cable_settle(struct cable *cable)
{
	event_base_loop(cable->runtime.events, EVLOOP_NONBLOCK);
}

struct link_binding cable_binding(uint16_t lid)
{
	return (struct link_binding){
		.gid = gid_make(htobe64(0xfe80ULL << 48), htobe64(lid)),
		.qkey = IPOIB_QKEY_DEFAULT,
		.lid = lid,
		.pkey = PKEY_DEFAULT,
		.mtu = LINK_MTU_MAX,
	};
}

struct link *cable_plug(struct cable *cable, struct link_binding binding)
{
	struct link *link;
	struct why why;

	REQUIRE(!soft_link_open(&cable->runtime, cable->directory, &cable->config, &link, &why));
	REQUIRE(!link->ops->bind(link, &binding, &why));
	cable_settle(cable);
	return link;
}

static void probe_put(struct counter_sink *sink, const char *name, const char *help, uint64_t value)
{
	struct counter_probe *probe = container_of(sink, struct counter_probe, sink);

	if (!strcmp(name, probe->name))
		probe->value = (int64_t)value;
}

struct counter_probe counter_probe(const char *name)
{
	return (struct counter_probe){ { probe_put }, name, -1 };
}

int64_t link_counter(struct link *link, const char *name)
{
	struct counter_probe probe = counter_probe(name);

	link->ops->counters(link, &probe.sink);
	return probe.value;
}
