/* SPDX-License-Identifier: MIT */
/* Tells whoever changed the settings which interfaces that has changed, created or removed. */
#ifndef PROVIDER_SERVER_REGISTRY_INTERFACES_H
#define PROVIDER_SERVER_REGISTRY_INTERFACES_H

#include "provider/server/registry_call.h"

/* Just before the change takes effect. It sets call->before, unless there is no memory. */
void interfaces_remember(struct registry_call *call);

/* Afterwards. It adds to the call's notes, and returns the "interfaces" of docs/settings.md. */
json_t *interfaces_report(struct registry_call *call);

#endif
