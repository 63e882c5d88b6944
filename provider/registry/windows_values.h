/* SPDX-License-Identifier: MIT */
/* What is known of the values in a Windows adapter's key that are none of our settings. */
#ifndef PROVIDER_REGISTRY_WINDOWS_VALUES_H
#define PROVIDER_REGISTRY_WINDOWS_VALUES_H

#include "provider/registry/store.h"

/* Whether its owner would expect it to do something. */
bool windows_value_is_setting(const struct store_key *key, const struct reg_entry *entry);

/* What does its job here, or NULL. */
const char *windows_value_counterpart(const char *name);

#endif
