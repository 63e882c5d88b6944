/* SPDX-License-Identifier: MIT */
/* What registry requests need from the running provider. */
#ifndef PROVIDER_SERVER_REGISTRY_HOOKS_H
#define PROVIDER_SERVER_REGISTRY_HOOKS_H

#include "provider/base/log.h"
#include "provider/registry/settings.h"

/* As many as the provider runs. */
#define ADAPTERS_CONSIDERED 1024

struct registry_hooks {
	/* Puts a saved change into effect. What is logged to reply_log goes into its reply. NULL if
	 * the provider runs no adapters. */
	void (*apply)(void *context, struct logger *reply_log);
	/* Fills in the numbers of the running adapters, ascending, and returns how many it did. */
	size_t (*list_running)(void *context, uint32_t *numbers, size_t capacity);
	/*
	 * What the adapter runs with, link and interface filled in; NULL if there is no such
	 * adapter. From IBAT_ADAPTER_DISCOVERED up, an adapter has no key.
	 */
	const struct settings *(*running)(void *context, uint32_t number);
	void *context;
};

#endif
