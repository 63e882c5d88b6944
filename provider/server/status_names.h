/* SPDX-License-Identifier: MIT */
/* What the reports call things. */
#ifndef PROVIDER_SERVER_STATUS_NAMES_H
#define PROVIDER_SERVER_STATUS_NAMES_H

#include <jansson.h>

#include "provider/adapter/adapter_set.h"

/* JSON is UTF-8, but an interface's name is any bytes. */
json_t *name_text(const char *name);

/* Interfaces in different namespaces may share a name, and Prometheus refuses a series twice. */
json_t *unique_name(const struct adapter_set *set, const struct adapter *adapter);

json_t *port_name(const struct port *port);

/* Of an enum adapter_state; NULL past the last. */
const char *adapter_state_name(unsigned int state);

#endif
