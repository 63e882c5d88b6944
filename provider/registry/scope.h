/* SPDX-License-Identifier: MIT */
/* Settings belong to an adapter, named by its number, or to the service. */
#ifndef PROVIDER_REGISTRY_SCOPE_H
#define PROVIDER_REGISTRY_SCOPE_H

#include <stdint.h>

/* In place of an adapter's number: Services\ipoib\Parameters. */
#define CONFIG_SERVICE UINT32_MAX

#endif
