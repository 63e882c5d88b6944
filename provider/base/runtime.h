/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_BASE_RUNTIME_H
#define PROVIDER_BASE_RUNTIME_H

#include "provider/base/clock.h"
#include "provider/base/log.h"

struct event_base;
struct limits;

/* What a provider has in place of globals. Protocol logic never touches events. */
struct runtime {
	struct clock *clock;
	struct logger *log;
	struct event_base *events;
	struct limits *limits; /* NULL if nobody is told of them */
};

#endif
