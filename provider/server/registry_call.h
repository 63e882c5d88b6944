/* SPDX-License-Identifier: MIT */
/* One registry request, as the handlers of its operation see it. */
#ifndef PROVIDER_SERVER_REGISTRY_CALL_H
#define PROVIDER_SERVER_REGISTRY_CALL_H

#include <errno.h>
#include <jansson.h>

#include "provider/registry/config.h"
#include "provider/registry/keys.h"
#include "provider/server/registry_hooks.h"
#include "provider/server/request.h"

struct registry_call {
	const struct config *config;
	const struct registry_hooks *hooks;
	const struct registry_handler *handler;
	struct request *request; /* NULL once its client has gone */

	struct registry_request header;
	char *scope, *name;
	struct reg_data data;

	/* What the scope and name of an operation on settings stand for. */
	uint32_t adapter;
	const struct setting *setting;
	char discovered[IBAT_INTERFACE_NAME_SIZE]; /* the interface of an adapter with no key */
	bool keeps_interface; /* the scope names one of the kernel's, which an import must not
				 replace */
	struct store *imported;
	bool changed; /* by its edit */

	/* The running adapters before its change took effect. */
	struct running_adapter *before;
	size_t before_count;

	/* Sentences for the user. Whatever is logged to reply_log joins them. */
	json_t *notes;
	struct logger reply_log;

	struct registry_call *prev, *next;
};

/* The steps of an operation, each optional. The first to fail ends the request. */
struct registry_handler {
	uint16_t operation;
	int (*check)(struct registry_call *call, struct why *why);
	/* On another thread, so it must leave config and hooks alone. */
	int (*edit)(struct registry_call *call, struct store *store, struct why *why);
	/* Makes the reply's body, which the caller frees. */
	int (*answer)(struct registry_call *call, struct bytes *reply, struct why *why);
};

static inline int refuse_unprivileged(struct why *why)
{
	return fail(why, -EACCES, "only root or the provider's own user may change settings");
}

#endif
