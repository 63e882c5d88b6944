/* SPDX-License-Identifier: MIT */
/* The operations on keys and values, for programs that use the registry as Windows has it. */
#ifndef PROVIDER_SERVER_REGISTRY_KEYS_H
#define PROVIDER_SERVER_REGISTRY_KEYS_H

#include "provider/server/registry_call.h"

/* It ends with operation 0. */
extern const struct registry_handler key_handlers[];

#endif
