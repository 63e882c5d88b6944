// SPDX-License-Identifier: MIT
#include "provider/host/netns_run.h"

#include <errno.h>
#include <sched.h>

#include "provider/base/thread.h"
#include "provider/host/netns_private.h"

struct netns_call {
	int fd;
	int (*function)(void *context);
	void *context;
	int result;
};

static void *run_call(void *context)
{
	struct netns_call *netns_call = context;

	netns_call->result = setns(netns_call->fd, CLONE_NEWNET)
				     ? -errno
				     : netns_call->function(netns_call->context);
	return NULL;
}

/* A thread of its own, since one without privilege over its first namespace could not go back. */
int netns_run(struct netns *netns, int (*function)(void *context), void *context)
{
	struct netns_call netns_call = { .fd = netns->fd,
					 .function = function,
					 .context = context };
	pthread_t thread;
	int err;

	if (netns->fd < 0)
		return function(context);
	err = thread_start(&thread, "ibat-netns", run_call, &netns_call);
	if (err)
		return err;
	pthread_join(thread, NULL);
	return netns_call.result;
}
