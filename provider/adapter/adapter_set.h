/* SPDX-License-Identifier: MIT */
/* The running adapters, kept in step with the registry and with the kernel's interfaces. */
#ifndef PROVIDER_ADAPTER_ADAPTER_SET_H
#define PROVIDER_ADAPTER_ADAPTER_SET_H

#include "provider/adapter/adapter.h"

#define ADAPTERS_MAX 1024

/* Starts, restarts, reconfigures and stops adapters. Those that fail are tried again later. */
void adapter_set_apply(struct adapter_set *set);
/* In place of the first of those: adapters start from what adapter_set_save() put in the state. */
void adapter_set_resume(struct adapter_set *set, struct handover_section state);

/* Stops every adapter. The ports stay, to finish leaving their groups. */
void adapter_set_stop(struct adapter_set *set);
bool adapter_set_leaving(const struct adapter_set *set);
void adapter_set_close(struct adapter_set *set);

/* Adapters stay left out with nothing happening, so a report of the limits asks for this first. */
void adapter_set_report_limit(const struct adapter_set *set);

#endif
