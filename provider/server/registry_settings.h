/* SPDX-License-Identifier: MIT */
/* The operations on settings, behind "ibatctl reg". */
#ifndef PROVIDER_SERVER_REGISTRY_SETTINGS_H
#define PROVIDER_SERVER_REGISTRY_SETTINGS_H

#include "provider/server/registry_call.h"

/* It ends with operation 0. */
extern const struct registry_handler setting_handlers[];

#endif
