/* SPDX-License-Identifier: MIT */
/*
 * OP_RESTART. The process execs the installed program, and so keeps its ID, its confinement and its
 * place under whatever supervises it. Nothing is stopped beforehand: up to the exec, any failure
 * leaves the provider serving.
 */
#ifndef PROVIDER_DAEMON_RESTART_H
#define PROVIDER_DAEMON_RESTART_H

#include "provider/base/runtime.h"
#include "provider/daemon/successor.h"
#include "provider/server/request.h"

struct restart;

struct restart_ops {
	/* Whether something is under way that cannot be handed over. */
	bool (*busy)(struct restart *restart);
	int (*reload)(struct restart *restart, struct why *why);
	/* Whether it would be tidier to wait a little. */
	bool (*settling)(struct restart *restart);
	/* It runs with the signals that stop the provider blocked, and fails if one has come. */
	int (*save)(struct restart *restart, struct handover_writer *writer, struct why *why);
};

enum restart_step {
	RESTART_IDLE,
	RESTART_TRYING,
	RESTART_RELOADING,
	RESTART_SETTLING,
};

/* Embedded, zeroed, by its owner, who fills in the first part. With no program it refuses. */
struct restart {
	const struct runtime *runtime;
	const struct restart_ops *ops;
	struct successor successor;

	enum restart_step step;
	msec_t step_began;
	struct timer poll;
	struct request *request; /* NULL once its client has gone */
};

void restart_serve(struct restart *restart, struct request *request);
/* Once the clients have been turned away. */
void restart_cancel(struct restart *restart);

#endif
