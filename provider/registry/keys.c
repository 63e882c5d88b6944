// SPDX-License-Identifier: MIT
#include "provider/registry/keys.h"

#include <errno.h>
#include <stdio.h>

#define NUMBER_DIGITS 4

struct key_path keys_path(uint32_t adapter)
{
	struct key_path path = { SERVICE_PATH };

	if (adapter != CONFIG_SERVICE)
		snprintf(path.chars, sizeof(path.chars), CLASS_PATH "\\%04u", adapter);
	return path;
}

static bool mentions_ipoib(const struct reg_entry *entry)
{
	return entry && entry->string && strcasestr(entry->string, "ipoib");
}

/* Every network card has a key in the class. Ours hold a value that the others have no use for. */
static bool is_ours(const struct store *store, const struct store_key *key)
{
	/* That value's name may have been misspelt since the adapter started. */
	if (store->kept && store_subkey(store_find(store->kept, CLASS_PATH), key->name))
		return true;
	for (const struct setting *setting = setting_table; setting->name; setting++)
		if (!(setting->flags & SETTING_COMMON_NAME) && store_value(key, setting->name))
			return true;
	return mentions_ipoib(store_value(key, "ComponentId")) ||
	       mentions_ipoib(store_value(key, "DriverDesc"));
}

struct store_key *keys_find(const struct store *store, uint32_t adapter)
{
	struct store_key *key;

	if (adapter == CONFIG_SERVICE)
		return store_find(store, SERVICE_PATH);
	if (adapter >= IBAT_ADAPTER_DISCOVERED)
		return NULL;
	key = store_find(store, keys_path(adapter).chars);
	return key && is_ours(store, key) ? key : NULL;
}

static bool parse_number(const struct store_key *key, uint32_t *number)
{
	*number = (uint32_t)strtoul(key->name, NULL, 10);
	return strspn(key->name, "0123456789") == NUMBER_DIGITS && !key->name[NUMBER_DIGITS];
}

bool keys_number(const struct store *store, const struct store_key *key, uint32_t *adapter)
{
	if (parse_number(key, adapter))
		return key->parent == store_find(store, CLASS_PATH);
	*adapter = CONFIG_SERVICE;
	return key == store_find(store, SERVICE_PATH);
}

size_t keys_adapters(const struct store *store, uint32_t *numbers, size_t capacity)
{
	const struct store_key *class = store_find(store, CLASS_PATH);
	bool ours[IBAT_ADAPTER_DISCOVERED] = { false };
	size_t count = 0;
	uint32_t number;

	for (const struct store_key *key = class ? class->subkeys : NULL; key; key = key->hh.next)
		if (parse_number(key, &number))
			ours[number] = is_ours(store, key);
	for (number = 0; number < ARRAY_SIZE(ours); number++)
		if (ours[number] && count++ < capacity)
			numbers[count - 1] = number;
	return count;
}

int keys_check_scope(const struct setting *setting, uint32_t adapter, struct why *why)
{
	if (adapter == CONFIG_SERVICE && setting->flags & SETTING_ADAPTER_ONLY)
		return fail(why, -EINVAL, "%s belongs to one adapter, not to the whole service",
			    setting->name);
	if (adapter != CONFIG_SERVICE && setting->flags & SETTING_SERVICE_ONLY)
		return fail(why, -EINVAL, "%s belongs to the whole service, not to one adapter",
			    setting->name);
	return 0;
}

const struct reg_entry *keys_kept(const struct store *store, uint32_t adapter,
				  const struct setting *setting)
{
	if (!store->kept)
		return NULL;
	return store_value(store_find(store->kept, keys_path(adapter).chars), setting->name);
}

static const struct reg_entry *read_value(const struct store *store, uint32_t adapter,
					  const struct setting *setting,
					  struct setting_value *value)
{
	const struct reg_entry *entry = keys_kept(store, adapter, setting);
	struct why ignored;

	if (!entry)
		entry = store_value(keys_find(store, adapter), setting->name);
	if (!entry || keys_check_scope(setting, adapter, &ignored) ||
	    setting_decode(setting, entry, value, &ignored))
		return NULL;
	return entry;
}

const struct reg_entry *keys_entry(const struct store *store, uint32_t adapter,
				   const struct setting *setting)
{
	struct setting_value value;

	return read_value(store, adapter, setting, &value);
}

enum setting_origin keys_value(const struct store *store, uint32_t adapter,
			       const struct setting *setting, struct setting_value *value)
{
	if (adapter != CONFIG_SERVICE && read_value(store, adapter, setting, value))
		return ORIGIN_ADAPTER;
	if (read_value(store, CONFIG_SERVICE, setting, value))
		return ORIGIN_SERVICE;
	*value = setting_default(setting);
	return ORIGIN_DEFAULT;
}

bool keys_imply_adapter(const struct store *store)
{
	struct setting_value link;

	keys_value(store, CONFIG_SERVICE, setting_find("Link"), &link);
	return (link.number == IBAT_LINK_VERBS || link.number == IBAT_LINK_SOFT) &&
	       !keys_adapters(store, NULL, 0);
}
