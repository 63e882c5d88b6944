/* SPDX-License-Identifier: MIT */
/* Serves the operations of common/protocol_registry.h. */
#ifndef PROVIDER_SERVER_REGISTRY_REQUESTS_H
#define PROVIDER_SERVER_REGISTRY_REQUESTS_H

#include "provider/base/runtime.h"
#include "provider/registry/config.h"
#include "provider/server/registry_hooks.h"
#include "provider/server/request.h"

struct registry_requests;

int registry_requests_open(const struct runtime *runtime, struct config *config,
			   const struct registry_hooks *hooks, struct registry_requests **requests);
void registry_requests_close(struct registry_requests *requests);

void registry_requests_handle(struct registry_requests *requests, struct request *request);
/* Whether a change is on its way to the disk. */
bool registry_requests_saving(const struct registry_requests *requests);

#endif
