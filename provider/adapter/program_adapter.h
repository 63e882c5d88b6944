/* SPDX-License-Identifier: MIT */
/* Link=verbs and Link=soft for <ibat/frames.h>: the host is the program that we are part of. */
#ifndef PROVIDER_ADAPTER_PROGRAM_ADAPTER_H
#define PROVIDER_ADAPTER_PROGRAM_ADAPTER_H

#include <pthread.h>

#include "provider/adapter/nic_adapter.h"
#include "provider/datapath/program_port.h"

/* What outlasts the adapter's restarts. It starts out zeroed. */
struct program_host {
	struct settings settings; /* the owner's to fill in */
	struct program_port *port;

	struct ip_host ip;
	struct address_table addresses;
	struct ibat_ip *groups;
	size_t group_count;
	struct nic_adapter card; /* card.nic is NULL unless the adapter is running */

	pthread_mutex_t status_lock;
	struct ibat_frames_status status;
};

int program_host_open(struct program_host *program);
void program_host_close(struct program_host *program);

/* For any thread. */
struct ibat_frames_status program_host_status(struct program_host *program);

/* The control thread's. <ibat/frames.h> describes their namesakes. */
int program_host_set_addresses(struct program_host *program,
			       const struct ibat_frames_address *addresses, size_t count,
			       struct why *why);
int program_host_add_peer(struct program_host *program, const struct ibat_frames_peer *peer,
			  struct ibat_mac *mac, struct why *why);
int program_host_counters(struct program_host *program, struct counter_sink *sink);

/* As in kinds.h. The host is the set's. */
int program_adapter_start(struct adapter *adapter, struct why *why);

#endif
