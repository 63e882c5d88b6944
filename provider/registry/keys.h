/* SPDX-License-Identifier: MIT */
/* Which keys of a store hold settings, and which of their values is in effect. */
#ifndef PROVIDER_REGISTRY_KEYS_H
#define PROVIDER_REGISTRY_KEYS_H

#include "provider/registry/scope.h"
#include "provider/registry/setting_table.h"
#include "provider/registry/store.h"

enum setting_origin {
	ORIGIN_DEFAULT,
	ORIGIN_SERVICE,
	ORIGIN_ADAPTER,
};

struct key_path {
	char chars[sizeof(CLASS_PATH) + 16];
};

/* Here and below, an adapter may be CONFIG_SERVICE. */
struct key_path keys_path(uint32_t adapter);

/* NULL if the key is missing or belongs to another kind of network card. */
struct store_key *keys_find(const struct store *store, uint32_t adapter);

/* Whether this is the service's key or a network card's, ours or not, and if so which. */
bool keys_number(const struct store *store, const struct store_key *key, uint32_t *adapter);

/* As config_adapters(). */
size_t keys_adapters(const struct store *store, uint32_t *numbers, size_t capacity);

/* Whether the setting belongs in that key. */
int keys_check_scope(const struct setting *setting, uint32_t adapter, struct why *why);

/* The running value that stands in for a faulty one in that key, or NULL. */
const struct reg_entry *keys_kept(const struct store *store, uint32_t adapter,
				  const struct setting *setting);

/* That key's valid value, or its stand-in, or NULL. */
const struct reg_entry *keys_entry(const struct store *store, uint32_t adapter,
				   const struct setting *setting);

/* Values that are out of range or out of place count as absent, unless one is kept for them. */
enum setting_origin keys_value(const struct store *store, uint32_t adapter,
			       const struct setting *setting, struct setting_value *value);

/* With no adapter key, a service-wide Link of verbs or soft describes adapter 0. */
bool keys_imply_adapter(const struct store *store);

#endif
