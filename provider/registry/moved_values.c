// SPDX-License-Identifier: MIT
#include "provider/registry/moved_values.h"

#include <errno.h>

#include "provider/registry/keys.h"

struct comparison {
	const struct store *store, *running;
	/* For each setting, a key that has lost its value, or NULL. */
	const struct store_key **lost_from;
};

static void note_losses(struct comparison *comparison, const struct store_key *key)
{
	uint32_t adapter;

	if (!key || !keys_number(comparison->running, key, &adapter))
		return;
	for (const struct setting *setting = setting_table; setting->name; setting++)
		if (keys_entry(comparison->running, adapter, setting) &&
		    !keys_entry(comparison->store, adapter, setting))
			comparison->lost_from[setting - setting_table] = key;
}

static bool is_in_place(const struct store *store, const struct store_key *key,
			const struct setting *setting)
{
	struct why ignored;
	uint32_t adapter;

	return keys_number(store, key, &adapter) && keys_find(store, adapter) &&
	       !keys_check_scope(setting, adapter, &ignored);
}

/* before is the same key in the running store, or NULL. */
static int check_key(const struct comparison *comparison, const struct store_key *key,
		     const struct store_key *before, struct why *why)
{
	int err = 0;

	for (const struct store_value *value = key->values; value; value = value->hh.next) {
		const struct setting *setting = setting_find(value->entry->name);
		uint32_t adapter;

		if (!setting || !comparison->lost_from[setting - setting_table] ||
		    store_value(before, setting->name) ||
		    is_in_place(comparison->store, key, setting))
			continue;
		keys_number(comparison->running, comparison->lost_from[setting - setting_table],
			    &adapter);
		return fail(why, -EINVAL,
			    "%s:%u: %s has no effect in this key, so its running value would be "
			    "lost; move it back to [%s]",
			    comparison->store->name, value->entry->line, setting->name,
			    keys_path(adapter).chars);
	}
	for (const struct store_key *subkey = key->subkeys; subkey && !err;
	     subkey = subkey->hh.next)
		err = check_key(comparison, subkey, store_subkey(before, subkey->name), why);
	return err;
}

int refuse_moved_values(const struct store *store, const struct store *running, struct why *why)
{
	const struct store_key *class = store_find(running, CLASS_PATH);
	struct comparison comparison = { .store = store, .running = running };
	size_t settings = 0;
	int err;

	while (setting_table[settings].name)
		settings++;
	comparison.lost_from = calloc(settings + 1, sizeof(const struct store_key *));
	if (!comparison.lost_from)
		return fail(why, -ENOMEM, "out of memory");
	for (const struct store_key *key = class ? class->subkeys : NULL; key; key = key->hh.next)
		note_losses(&comparison, key);
	note_losses(&comparison, keys_find(running, CONFIG_SERVICE));
	err = check_key(&comparison, store->root, running->root, why);
	free(comparison.lost_from);
	return err;
}
