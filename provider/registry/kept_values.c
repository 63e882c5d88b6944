// SPDX-License-Identifier: MIT
#include "provider/registry/kept_values.h"

#include "provider/registry/keys.h"

static bool is_valid(const struct setting *setting, const struct reg_entry *entry)
{
	struct setting_value value;
	struct why ignored;

	return entry && !setting_decode(setting, entry, &value, &ignored);
}

static const struct reg_entry *running_entry(const struct store *store, const struct store *running,
					     uint32_t adapter, const struct setting *setting)
{
	const struct reg_entry *own = keys_entry(running, adapter, setting);

	if (own || store_value(keys_find(running, adapter), setting->name))
		return own;
	/* The value may have been on its way from the service's key to the adapter's. */
	if (keys_entry(store, CONFIG_SERVICE, setting))
		return NULL;
	return keys_entry(running, CONFIG_SERVICE, setting);
}

static int keep(struct store *store, uint32_t adapter, const struct reg_entry *entry,
		struct why *why)
{
	struct store_key *key;
	int err = 0;

	if (!store->kept)
		err = store_open(store->name, &(struct bytes){ "", 0 }, NULL, &store->kept, why);
	if (!err)
		err = store_create(store->kept, keys_path(adapter).chars, &key, why);
	return err ? err : store_set(store->kept, key, entry->name, &entry->data, why);
}

static int keep_in_key(struct store *store, const struct store *running, uint32_t adapter,
		       struct why *why)
{
	const struct store_key *key = store_find(store, keys_path(adapter).chars);
	int err = 0;

	if (!keys_find(store, adapter) && !keys_find(running, adapter))
		return 0;
	for (const struct store_value *value = key ? key->values : NULL; value && !err;
	     value = value->hh.next) {
		const struct setting *setting = setting_find(value->entry->name);
		const struct reg_entry *entry;
		struct why ignored;

		if (!setting)
			setting = setting_resembling(value->entry->name);
		if (!setting || keys_check_scope(setting, adapter, &ignored) ||
		    is_valid(setting, store_value(key, setting->name)))
			continue;
		entry = running_entry(store, running, adapter, setting);
		if (entry)
			err = keep(store, adapter, entry, why);
	}
	return err;
}

int keep_running_values(struct store *store, const struct store *running, struct why *why)
{
	const struct store_key *class = store_find(store, CLASS_PATH);
	int err = keep_in_key(store, running, CONFIG_SERVICE, why);
	uint32_t adapter;

	for (const struct store_key *key = class ? class->subkeys : NULL; key && !err;
	     key = key->hh.next)
		if (keys_number(store, key, &adapter))
			err = keep_in_key(store, running, adapter, why);
	return err;
}

int keep_present_values(struct store *imported, struct store_key *key,
			const struct store_key *target, struct logger *log, struct why *why)
{
	int err = 0;

	for (const struct setting *setting = setting_table; setting->name && !err; setting++) {
		const struct reg_entry *entry = store_value(key, setting->name);
		const struct reg_entry *present = store_value(target, setting->name);
		struct setting_value value;
		struct why slip;

		if (!entry || !is_valid(setting, present) ||
		    !setting_decode(setting, entry, &value, &slip))
			continue;
		log_at(log, LOG_WARNING, "%s:%u: %s; keeping the present value", imported->name,
		       entry->line, slip.text);
		err = store_set(imported, key, setting->name, &present->data, why);
	}
	return err;
}
