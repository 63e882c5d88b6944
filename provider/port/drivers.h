/* SPDX-License-Identifier: MIT */
/*
 * The kinds of port. Each find function turns the Device and Port settings ("" and SETTING_UNSET
 * for "the only one") into an identity, or says which ports there are.
 */
#ifndef PROVIDER_PORT_DRIVERS_H
#define PROVIDER_PORT_DRIVERS_H

#include "provider/port/port.h"

/* Through libibverbs, with its events; on InfiniBand the SA is reached through libibumad. */
int verbs_port_find(const char *device, uint32_t number, struct port_identity *identity,
		    struct why *why);
int verbs_port_open(const struct runtime *runtime, const struct port_identity *identity,
		    struct port **port, struct why *why);
/* The same port, treated as one that has no SA. It needs no access to the umad device. */
int verbs_port_open_without_sa(const struct runtime *runtime, const struct port_identity *identity,
			       struct port **port, struct why *why);

/* Through libibumad alone, polled by SMPs: the soft link's port, on ibsim. */
int smp_port_find(const char *device, uint32_t number, struct port_identity *identity,
		  struct why *why);
int smp_port_open(const struct runtime *runtime, const struct port_identity *identity,
		  struct port **port, struct why *why);

/* No hardware and no SM: always active, at a 4K MTU, with a GUID made from the LID. */
void unmanaged_port_find(uint16_t lid, struct port_identity *identity);
int unmanaged_port_open(const struct runtime *runtime, const struct port_identity *identity,
			struct port **port, struct why *why);

#endif
