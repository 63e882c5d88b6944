// SPDX-License-Identifier: MIT
/*
 * What the capture layer costs while nobody captures. One thread passes datagrams between two soft
 * links, with or without the layer, and prints the nanoseconds that each took.
 */
#include <err.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

#include "provider/base/event_clock.h"
#include "provider/link/capture_link.h"
#include "provider/link/soft.h"

#define BATCH_MAX 64
#define BATCHES_PER_CLOCK_READ 1000

struct trial {
	struct link *sender, *receiver;
	struct link_ah *ah;
	uint32_t size, batch;
};

/* capture may be NULL. */
static struct link *plug(const struct runtime *runtime, const char *fabric, uint16_t lid,
			 struct capture *capture)
{
	static const struct link_config config = { .receive_depth = 512,
						   .receive_low_watermark = 4,
						   .receive_ratio = 1 };
	struct link_binding binding = { .lid = lid, .pkey = PKEY_DEFAULT, .mtu = LINK_MTU_MAX };
	struct link *link;
	struct why why;

	if (soft_link_open(runtime, fabric, &config, &link, &why) ||
	    (capture && capture_link(capture, lid, &link, &why)) ||
	    link->ops->bind(link, &binding, &why))
		errx(1, "%s", why.text);
	return link;
}

/* Returns how many arrived. */
static unsigned int pass_batch(const struct trial *trial)
{
	static uint8_t payload[LINK_MTU_MAX];
	struct link *from = trial->sender, *to = trial->receiver;
	struct link_datagram datagrams[BATCH_MAX];
	struct link_buffer buffers[BATCH_MAX];
	int offered = from->ops->reserve(from, trial->ah, buffers, trial->batch);
	unsigned int count;

	if (offered <= 0)
		errx(1, "the link has no buffers");
	for (int i = 0; i < offered; i++) {
		memcpy(buffers[i].data, payload, trial->size);
		buffers[i].length = trial->size;
	}
	from->ops->send(from, trial->ah, buffers, (unsigned int)offered);
	from->ops->flush(from);

	count = to->ops->receive(to, datagrams, BATCH_MAX);
	for (unsigned int i = 0; i < count; i++)
		memcpy(payload, datagrams[i].data, datagrams[i].length);
	to->ops->release(to);
	return count;
}

static double measure(const struct trial *trial, msec_t duration)
{
	msec_t start = monotonic_now(), elapsed;
	uint64_t datagrams = 0;

	while ((elapsed = monotonic_now() - start) < duration)
		for (int i = 0; i < BATCHES_PER_CLOCK_READ; i++)
			datagrams += pass_batch(trial);
	if (!datagrams)
		errx(1, "nothing arrived");
	return 1e6 * (double)elapsed / (double)datagrams;
}

static uint32_t number(const char *text, unsigned long most)
{
	unsigned long value = strtoul(text, NULL, 10);

	if (!value || value > most)
		errx(2, "\"%s\" is not a number from 1 to %lu", text, most);
	return (uint32_t)value;
}

int main(int argc, char **argv)
{
	struct event_clock clock;
	struct runtime runtime = { &clock.clock, &(struct logger){ 0 },
				   .events = event_base_new() };
	struct capture capture, *layer;
	struct trial trial;
	msec_t duration;

	if (argc != 6 || (strcmp(argv[1], "with") != 0 && strcmp(argv[1], "without") != 0))
		errx(2, "usage: ibat-capture-cost with|without FABRIC-DIR BYTES BATCH SECONDS");
	if (!runtime.events)
		errx(1, "cannot create an event loop");
	event_clock_init(&clock, runtime.events);
	capture_init(&capture);
	layer = strcmp(argv[1], "with") == 0 ? &capture : NULL;
	trial.size = number(argv[3], LINK_MTU_MAX);
	trial.batch = number(argv[4], BATCH_MAX);
	duration = (msec_t)number(argv[5], 9999) * MSEC_PER_SEC;

	trial.sender = plug(&runtime, argv[2], 1, layer);
	trial.receiver = plug(&runtime, argv[2], 2, layer);
	if (trial.sender->ops->create_ah(
		    trial.sender, &(struct link_address){ .lid = 2, .qpn = trial.receiver->qpn },
		    &trial.ah))
		errx(1, "cannot open a route");
	event_base_loop(runtime.events, EVLOOP_NONBLOCK);
	printf("%.2f\n", measure(&trial, duration));

	trial.sender->ops->destroy_ah(trial.sender, trial.ah);
	trial.sender->ops->close(trial.sender);
	trial.receiver->ops->close(trial.receiver);
	event_base_free(runtime.events);
	return 0;
}
