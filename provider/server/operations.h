/* SPDX-License-Identifier: MIT */
/* The handlers of the operations in common/protocol.h. */
#ifndef PROVIDER_SERVER_OPERATIONS_H
#define PROVIDER_SERVER_OPERATIONS_H

#include "provider/acm/acm_server.h"
#include "provider/server/server.h"

void serve_adapters(struct adapter_set *set, struct request *request);
void serve_addresses(struct adapter_set *set, struct request *request);
void serve_resolve(struct adapter_set *set, struct request *request);
void serve_forget(struct adapter_set *set, struct request *request);
void serve_report(struct adapter_set *set, const struct server *server,
		  const struct acm_server *acm, struct request *request);

#endif
