/* SPDX-License-Identifier: MIT */
/* Serves the operations of common/protocol_registry.h. */
#ifndef PROVIDER_SERVER_REGISTRY_REQUESTS_H
#define PROVIDER_SERVER_REGISTRY_REQUESTS_H

#include "provider/base/runtime.h"
#include "provider/registry/config.h"
#include "provider/server/request.h"

struct registry_requests;

struct registry_hooks {
	/* Puts a saved change into effect. What is logged to reply_log goes into its reply. */
	void (*apply)(void *context, struct logger *reply_log);
	/* The number of the adapter with this interface, or -ENODEV. */
	int (*find_interface)(void *context, const char *interface, uint32_t *number);
	/*
	 * What the adapter runs with, link and interface filled in; NULL if there is no such
	 * adapter. From IBAT_ADAPTER_DISCOVERED up, an adapter has no key.
	 */
	const struct settings *(*running)(void *context, uint32_t number);
	void *context;
};

int registry_requests_open(const struct runtime *runtime, struct config *config,
			   const struct registry_hooks *hooks, struct registry_requests **requests);
void registry_requests_close(struct registry_requests *requests);

void registry_requests_handle(struct registry_requests *requests, struct request *request);

#endif
