/* SPDX-License-Identifier: MIT */
/* What registry requests need from the running provider. */
#ifndef PROVIDER_SERVER_REGISTRY_HOOKS_H
#define PROVIDER_SERVER_REGISTRY_HOOKS_H

#include "provider/base/log.h"
#include "provider/registry/settings.h"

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

#endif
