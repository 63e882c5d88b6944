/* SPDX-License-Identifier: MIT */
/*
 * Linux does not tell user space a peer's LID, but any packet from the peer shows it. This is a
 * queue pair beside the kernel's that overhears ARP, and can ask with probes that name no sender.
 */
#ifndef PROVIDER_KERNEL_KERNEL_PROBE_H
#define PROVIDER_KERNEL_KERNEL_PROBE_H

#include "provider/base/runtime.h"
#include "provider/resolve/peer.h"

struct event;

/* Embedded, zeroed, by its owner, who fills in the first two fields. */
struct kernel_probe {
	const struct runtime *runtime;
	void (*heard)(struct kernel_probe *probe, const struct ibat_ip *ip,
		      const struct ipoib_address *address, struct peer_origin origin);

	struct link *link; /* NULL unless started */
	struct link_ah *to_group;
	struct event *event;
	bool armed;
	struct link_binding binding;
	struct umad_sa_mcmember_record group;
};

/*
 * Takes the link, even on failure. It attaches to the group and never joins: the port receives the
 * group's packets because the kernel has.
 */
int kernel_probe_start(struct kernel_probe *probe, struct link *link,
		       const struct link_binding *binding,
		       const struct umad_sa_mcmember_record *group, struct why *why);
void kernel_probe_stop(struct kernel_probe *probe);

/* Reports what has been received, without waiting for the loop's next turn. */
void kernel_probe_catch_up(struct kernel_probe *probe);

/* Asks for an IPv4 address. A probe that cannot be sent is like one that is lost. */
void kernel_probe_send(struct kernel_probe *probe, const struct ibat_ip *target);

#endif
