// SPDX-License-Identifier: MIT
#include "provider/registry/difference.h"

#include <stdio.h>

#include "provider/registry/keys.h"

static struct setting_text describe(const struct setting *setting, const struct reg_entry *entry)
{
	struct setting_value value;
	struct why ignored;

	if (!entry)
		return (struct setting_text){ "not set" };
	if (setting_decode(setting, entry, &value, &ignored))
		return (struct setting_text){ "invalid" };
	return setting_format(setting, &value);
}

static bool key_differs(const struct store *running, const struct store *file, uint32_t adapter,
			struct why *why)
{
	const struct store_key *old = keys_find(running, adapter), *new = keys_find(file, adapter);
	char owner[sizeof("adapter 4294967295's")] = "the service-wide";

	if (!old != !new) {
		why_set(why, "adapter %u has been %s %s since ibatd read it", adapter,
			new ? "added to" : "removed from", file->name);
		return true;
	}
	if (adapter != CONFIG_SERVICE)
		snprintf(owner, sizeof(owner), "adapter %u's", adapter);
	for (const struct setting *setting = setting_table; old && setting->name; setting++) {
		struct setting_text was = describe(setting, store_value(old, setting->name));
		struct setting_text is = describe(setting, store_value(new, setting->name));

		if (!strcmp(was.chars, is.chars))
			continue;
		why_set(why, "%s %s is %.80s in %s, but was %.80s when ibatd read it", owner,
			setting->name, is.chars, file->name, was.chars);
		return true;
	}
	return false;
}

static bool any_adapter_differs(const struct store *listed, const struct store *running,
				const struct store *file, struct why *why)
{
	const struct store_key *class = store_find(listed, CLASS_PATH);
	uint32_t adapter;

	for (const struct store_key *key = class ? class->subkeys : NULL; key; key = key->hh.next)
		if (keys_number(listed, key, &adapter) && key_differs(running, file, adapter, why))
			return true;
	return false;
}

bool settings_differ(const struct store *running, const struct store *file, struct why *why)
{
	return key_differs(running, file, CONFIG_SERVICE, why) ||
	       any_adapter_differs(running, running, file, why) ||
	       any_adapter_differs(file, running, file, why);
}
