/* SPDX-License-Identifier: MIT */
/* Keeps a NIC's guests across a restart. They are announced from the new queue pair when it is up.
 */
#ifndef PROVIDER_IPOIB_GUEST_HANDOVER_H
#define PROVIDER_IPOIB_GUEST_HANDOVER_H

#include "provider/base/handover.h"

struct nic;

void guests_save(const struct nic *nic, struct handover_writer *writer);
/* After nic_set_resolver(), and before nic_up(). */
void guests_restore(struct nic *nic, struct handover_section adapter);

#endif
