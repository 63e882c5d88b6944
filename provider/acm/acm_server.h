/* SPDX-License-Identifier: MIT */
/* Stands in for ibacm, so that librdmacm and the kernel get our paths. */
#ifndef PROVIDER_ACM_ACM_SERVER_H
#define PROVIDER_ACM_ACM_SERVER_H

#include "provider/adapter/adapter_set.h"

struct acm_server;

/* It serves nobody yet. NULL if there is no memory. */
struct acm_server *acm_server_create(struct adapter_set *set);
void acm_server_destroy(struct acm_server *server);

/* Follows ServeIbacm and ServeKernel. A refusal is reported; the next call tries again. */
void acm_server_apply(struct acm_server *server, const struct settings *service);
/* In place of the first of those, once the adapters have started: it takes up what was saved. */
void acm_server_resume(struct acm_server *server, const struct settings *service,
		       struct handover_section state);
void acm_server_save(const struct acm_server *server, struct handover_writer *writer);
bool acm_server_serves_ibacm(const struct acm_server *server);
bool acm_server_serves_kernel(const struct acm_server *server);
/* Why ServeIbacm has no effect, or "". */
const char *acm_server_refusal(const struct acm_server *server);
/* Likewise for ServeKernel. */
const char *acm_server_kernel_refusal(const struct acm_server *server);

void acm_server_counters(const struct acm_server *server, struct counter_sink *sink);

#endif
