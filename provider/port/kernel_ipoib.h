/* SPDX-License-Identifier: MIT */
/* Whether Linux's own IPoIB may hold memberships that ours would share. */
#ifndef PROVIDER_PORT_KERNEL_IPOIB_H
#define PROVIDER_PORT_KERNEL_IPOIB_H

#include <net/if.h>
#include <stdbool.h>

#include <ibat/types.h>

/* False only if it certainly has no interface, up or down, on that port and in that partition. */
bool kernel_ipoib_may_use(ibat_be64 port_guid, uint16_t pkey);

/* True only if it certainly has one that is up, in ibatd's network namespace. */
bool kernel_ipoib_find_up(ibat_be64 port_guid, uint16_t pkey, char name[IF_NAMESIZE]);

#endif
