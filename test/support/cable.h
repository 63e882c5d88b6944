/* SPDX-License-Identifier: MIT */
/* A soft fabric in a directory of the test's own, with a real event loop. */
#ifndef TEST_SUPPORT_CABLE_H
#define TEST_SUPPORT_CABLE_H

#include "provider/base/event_clock.h"
#include "provider/base/limits.h"
#include "provider/link/soft.h"

struct cable {
	struct limits limits;
	struct runtime runtime;
	struct event_clock clock;
	struct logger log;
	struct link_config config;
	char parent[32];
	char directory[256]; /* too long for a socket address */
};

void cable_open(struct cable *cable);
/* Checks that the links have left no file behind. */
void cable_close(struct cable *cable);
/* Lets the links connect to each other, and handles whatever else is ready. */
void cable_settle(struct cable *cable);

/* A full member of the default partition at a 4K MTU, with a GID that ends in its LID. */
struct link_binding cable_binding(uint16_t lid);
struct link *cable_plug(struct cable *cable, struct link_binding binding);

/* A sink that picks one counter out. */
struct counter_probe {
	struct counter_sink sink;
	const char *name;
	int64_t value; /* -1 if there is no such counter */
};

struct counter_probe counter_probe(const char *name);
int64_t link_counter(struct link *link, const char *name);

#endif
