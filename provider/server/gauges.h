/* SPDX-License-Identifier: MIT */
/* What monitoring needs beside the counters: states, sizes, and the SA's latency. */
#ifndef PROVIDER_SERVER_GAUGES_H
#define PROVIDER_SERVER_GAUGES_H

#include <jansson.h>

#include "provider/acm/acm_server.h"

struct gauge_sink {
	/* Takes a sample: its metric, type, help, labels and value, and for a histogram a suffix.
	 */
	void (*add)(void *context, json_t *sample);
	void *context;
};

void report_gauges_to(struct adapter_set *set, const struct acm_server *acm,
		      const struct gauge_sink *sink);

#endif
