/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_REGISTRY_DIFFERENCE_H
#define PROVIDER_REGISTRY_DIFFERENCE_H

#include "provider/registry/store.h"

/* Names the first adapter or setting that differs. Comments, order and spelling do not count. */
bool settings_differ(const struct store *running, const struct store *file, struct why *why);

#endif
