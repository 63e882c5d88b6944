/* SPDX-License-Identifier: MIT */
/* Answers the path queries of rdma_cm, ib_ipoib and SRP, as the kernel's local service. */
#ifndef PROVIDER_ACM_LS_SERVER_H
#define PROVIDER_ACM_LS_SERVER_H

#include "provider/acm/acm_service.h"

struct ls_server;

/* It does not listen yet. NULL if there is no memory. */
struct ls_server *ls_server_create(struct acm_service *service);
/* Whatever the kernel still waits for is declined. */
void ls_server_destroy(struct ls_server *server);

/* While it is enabled, it listens whenever it can and nobody else does. */
void ls_server_enable(struct ls_server *server, bool enabled);
/* The socket stays in its group, so the kernel's requests wait for the next provider. */
void ls_server_save(const struct ls_server *server, struct handover_writer *writer);
/* Before the first ls_server_enable(). */
void ls_server_restore(struct ls_server *server, struct handover_section state);
bool ls_server_listens(const struct ls_server *server);
/* Why it is enabled but does not listen, or "". */
const char *ls_server_refusal(const struct ls_server *server);

void ls_server_counters(const struct ls_server *server, struct counter_sink *sink);

#endif
