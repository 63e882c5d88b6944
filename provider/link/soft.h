/* SPDX-License-Identifier: MIT */
/* The soft link: an adapter and a cable made of memory shared between processes. */
#ifndef PROVIDER_LINK_SOFT_H
#define PROVIDER_LINK_SOFT_H

#include "provider/base/runtime.h"
#include "provider/link/link.h"

/* Links reach each other if they name the same directory, which is made if need be. */
int soft_link_open(const struct runtime *runtime, const char *fabric,
		   const struct link_config *config, struct link **link, struct why *why);

#endif
