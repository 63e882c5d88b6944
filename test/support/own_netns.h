/* SPDX-License-Identifier: MIT */
/* A network namespace of the test's own, with a real event loop that follows it. */
#ifndef TEST_SUPPORT_OWN_NETNS_H
#define TEST_SUPPORT_OWN_NETNS_H

#include "provider/base/event_clock.h"
#include "provider/host/interfaces.h"

struct own_netns {
	struct runtime runtime;
	struct event_clock clock;
	struct logger log;
	struct netns *netns;
};

/*
 * Moves the process into a new namespace, or skips the test. It has the veth pair near and far,
 * both up, with no link-local addresses and no duplicate address detection.
 */
void own_netns_enter(struct own_netns *own);
void own_netns_leave(struct own_netns *own);

/* Runs ip(8) with these commands, one to a line. The loop does not run. */
void run_ip(const char *format, ...) PRINTF_LIKE(1, 2);
void write_sysctl(const char *name, const char *value);

/* Handles the events that are ready. */
void own_netns_settle(struct own_netns *own);

/* Runs the loop until the condition holds; ctest's timeout bounds it. */
#define RUN_UNTIL(own, condition) \
	while (!(condition))      \
	own_netns_wait(own)
void own_netns_wait(struct own_netns *own);

uint32_t ifindex_of(const char *name);

#endif
