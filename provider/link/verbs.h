/* SPDX-License-Identifier: MIT */
/* A UD queue pair through libibverbs, on an InfiniBand or a RoCE port. */
#ifndef PROVIDER_LINK_VERBS_H
#define PROVIDER_LINK_VERBS_H

#include "provider/base/runtime.h"
#include "provider/link/link.h"

int verbs_link_open(const struct runtime *runtime, const char *device, uint8_t port_number,
		    const struct link_config *config, struct link **link, struct why *why);

#endif
