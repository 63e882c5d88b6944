/* SPDX-License-Identifier: MIT */
/* The running adapters, kept in step with the registry and with the kernel's interfaces. */
#ifndef PROVIDER_ADAPTER_ADAPTER_SET_H
#define PROVIDER_ADAPTER_ADAPTER_SET_H

#include "provider/adapter/adapter.h"
#include "provider/rdma/gid_survey.h"
#include "provider/registry/config.h"

#define ADAPTERS_MAX 1024

struct shared_port {
	struct port *port;
	struct shared_port *next;
};

/* Embedded by the provider, which fills in the first part. */
struct adapter_set {
	const struct runtime *runtime;
	const struct config *config;
	const char *runtime_dir;
	bool passive;
	struct capture *capture;
	struct answer_writer *answers;
	/* While it is set, the adapters' warnings also go to whoever changed the settings. */
	struct logger *reply_log;

	struct adapter *adapters; /* by number */
	struct shared_port *ports;
	struct shared_netns *namespaces;
	struct gid_survey survey;
	struct timer review;
	msec_t retry_delay;
	size_t left_out; /* adapters past the limit */
};

/* Starts, restarts, reconfigures and stops adapters. Those that fail are tried again later. */
void adapter_set_apply(struct adapter_set *set);

/* Stops every adapter. The ports stay, to finish leaving their groups. */
void adapter_set_stop(struct adapter_set *set);
bool adapter_set_leaving(const struct adapter_set *set);
void adapter_set_close(struct adapter_set *set);

/* Logs a warning, and tells reply_log if there is one. */
__attribute__((format(printf, 2, 3))) void adapter_set_warn(struct adapter_set *set,
							    const char *format, ...);

void adapter_describe(struct adapter *adapter, struct ibat_adapter *info);

/* The caller frees the array. It is NULL, and count 0, if there is no memory. */
struct netns_address *adapter_addresses(struct adapter *adapter, size_t *count);

#endif
