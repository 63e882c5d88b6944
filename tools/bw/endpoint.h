/* SPDX-License-Identifier: MIT */
/* One end of the test: a link and a datapath, with no subnet administration. Failures exit. */
#ifndef TOOLS_BW_ENDPOINT_H
#define TOOLS_BW_ENDPOINT_H

#include "provider/base/event_clock.h"
#include "provider/datapath/datapath.h"
#include "tools/bw/options.h"
#include "tools/bw/traffic.h"

struct endpoint {
	struct runtime runtime;
	struct event_clock clock;
	struct logger log;
	struct link *link;
	struct link_binding binding;
	struct datapath *datapath;
	struct traffic traffic;
};

/* endpoint starts out zeroed. Without a device in the options it is on the soft fabric. */
void endpoint_open(struct endpoint *endpoint, const struct options *options, const char *fabric,
		   bool is_server);
void endpoint_start(struct endpoint *endpoint, const struct link_address *peer, enum role role,
		    uint32_t size, bool large_frames);
/* Runs the control loop until fd, which may be -1, is readable or the time is up. */
void endpoint_wait(struct endpoint *endpoint, int fd, msec_t most);
void endpoint_close(struct endpoint *endpoint);

#endif
