/* SPDX-License-Identifier: MIT */
/* Link=verbs and Link=soft, whatever the host is: a link, a partition, a NIC and a resolver. */
#ifndef PROVIDER_ADAPTER_NIC_ADAPTER_H
#define PROVIDER_ADAPTER_NIC_ADAPTER_H

#include "provider/adapter/adapter.h"
#include "provider/adapter/drop_watch.h"
#include "provider/adapter/winofed_watch.h"
#include "provider/ipoib/nic.h"

struct nic_adapter;

/* How the host is told what its card is like. */
struct nic_host_ops {
	/* These two are optional. The host may keep another MAC, and then changes mac to that. */
	int (*set_mac)(struct nic_adapter *card, struct ibat_mac *mac, struct why *why);
	int (*set_mtu)(struct nic_adapter *card, uint32_t mtu, struct why *why);
	/* Last in each review, when self.up and the adapter's state are settled. */
	void (*reviewed)(struct nic_adapter *card);
};

/* Embedded by the kind of adapter. adapter->private points here. */
struct nic_adapter {
	struct adapter *adapter;
	const struct nic_host_ops *host;
	struct partition partition;
	struct link *link;
	struct nic *nic;
	struct resolver_self self;
	struct winofed_watch winofed;
	struct drop_watch drops;
	struct ibat_gid mac_gid; /* this and mac_pkey: what the MAC was derived from */
	uint16_t mac_pkey;
	uint32_t ip_mtu;
	bool taken_down;    /* by the host, administratively; the kind sets it, and then reviews */
	bool host_is_guest; /* the interface has been moved out of our sight; likewise */
};

/* Opens the port and the link. card starts out zeroed. */
int nic_adapter_open(struct nic_adapter *card, struct adapter *adapter,
		     const struct nic_host_ops *host, struct why *why);
/* Joins the partition and starts the NIC. frames and ip outlive it. */
int nic_adapter_start(struct nic_adapter *card, struct frame_port *frames, const struct ip_host *ip,
		      struct why *why);
void nic_adapter_stop(struct nic_adapter *card);
void nic_adapter_close(struct nic_adapter *card);

void nic_adapter_save(const struct nic_adapter *card, struct handover_writer *writer);
/* Before the start, if the host is still as the provider before this one left it. */
void nic_adapter_restore(struct nic_adapter *card);

/* For the kind's adapter_ops. */
void nic_adapter_describe(struct adapter *adapter, struct ibat_adapter *info);
void nic_adapter_reconfigure(struct adapter *adapter);
void nic_adapter_counters(struct adapter *adapter, struct counter_sink *sink);
const struct guest_state *nic_adapter_guests(struct adapter *adapter);

#endif
