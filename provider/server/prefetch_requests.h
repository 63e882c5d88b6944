/* SPDX-License-Identifier: MIT */
/* The handler of OP_PREFETCH. */
#ifndef PROVIDER_SERVER_PREFETCH_REQUESTS_H
#define PROVIDER_SERVER_PREFETCH_REQUESTS_H

#include "provider/adapter/adapter_set.h"
#include "provider/server/request.h"

void serve_prefetch(struct adapter_set *set, struct request *request);

#endif
