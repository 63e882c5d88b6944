// SPDX-License-Identifier: MIT
#include "provider/server/registry_keys.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "provider/base/fair_share.h"

static int find_key(const struct registry_call *call, const struct store *store,
		    struct store_key **key, struct why *why)
{
	*key = store_find(store, call->scope);
	return *key ? 0 : fail(why, -ENOENT, "there is no such key");
}

static void write_item(FILE *stream, const char *name, const struct reg_data *data)
{
	struct registry_item item = {
		.name_length = (uint32_t)strlen(name),
		.data_length = (uint32_t)data->bytes.size,
		.type = data->type,
	};

	fwrite(&item, sizeof(item), 1, stream);
	fputs(name, stream);
	fwrite(data->bytes.data, 1, item.data_length, stream);
}

static int end_items(FILE *stream)
{
	bool failed = ferror(stream);

	return fclose(stream) || failed ? -ENOMEM : 0;
}

static int reply_item(const char *name, const struct reg_data *data, struct bytes *reply)
{
	FILE *stream = open_memstream(&reply->data, &reply->size);

	if (!stream)
		return -ENOMEM;
	write_item(stream, name, data);
	return end_items(stream);
}

static int query_key(struct registry_call *call, struct bytes *reply, struct why *why)
{
	struct registry_key_info *info;
	struct store_key *key;

	if (find_key(call, config_store(call->config), &key, why))
		return -ENOENT;
	info = calloc(1, sizeof(*info));
	if (!info)
		return -ENOMEM;
	*reply = (struct bytes){ (char *)info, sizeof(*info) };
	info->subkeys = HASH_COUNT(key->subkeys);
	info->values = HASH_COUNT(key->values);
	for (const struct store_key *subkey = key->subkeys; subkey; subkey = subkey->hh.next)
		info->longest_subkey_name = MAX(info->longest_subkey_name, subkey->hh.keylen);
	for (const struct store_value *value = key->values; value; value = value->hh.next) {
		info->longest_value_name = MAX(info->longest_value_name, value->hh.keylen);
		info->longest_data =
			MAX(info->longest_data, (uint32_t)value->entry->data.bytes.size);
	}
	return 0;
}

static int enumerate_key(struct registry_call *call, struct bytes *reply, struct why *why)
{
	struct store_key *key;

	if (find_key(call, config_store(call->config), &key, why))
		return -ENOENT;
	key = key->subkeys;
	for (uint32_t i = 0; key && i < call->header.index; i++)
		key = key->hh.next;
	if (!key)
		return fail(why, -ENOENT, "the key has no more subkeys");
	return reply_item(key->name, &(struct reg_data){ .bytes = { "", 0 } }, reply);
}

static int query_value(struct registry_call *call, struct bytes *reply, struct why *why)
{
	const struct reg_entry *entry =
		store_value(store_find(config_store(call->config), call->scope), call->name);

	if (!entry)
		return fail(why, -ENOENT, "there is no such value");
	return reply_item(entry->name, &entry->data, reply);
}

static int enumerate_value(struct registry_call *call, struct bytes *reply, struct why *why)
{
	const struct store_value *value;
	struct store_key *key;

	if (find_key(call, config_store(call->config), &key, why))
		return -ENOENT;
	value = key->values;
	for (uint32_t i = 0; value && i < call->header.index; i++)
		value = value->hh.next;
	if (!value)
		return fail(why, -ENOENT, "the key has no more values");
	return reply_item(value->entry->name, &value->entry->data, reply);
}

static int create_key(struct registry_call *call, struct store *store, struct why *why)
{
	struct store_key *key;

	return store_create(store, call->scope, &key, why);
}

static int delete_key(struct registry_call *call, struct store *store, struct why *why)
{
	struct store_key *key;
	int err = find_key(call, store, &key, why);

	if (!err)
		store_delete_key(store, key);
	return err;
}

/* A program could not see a warning, so a setting that would only earn one is refused. */
static int check_setting(const struct registry_call *call, const struct store *store,
			 const struct store_key *key, struct why *why)
{
	const struct setting *setting = setting_find(call->name);
	const struct reg_entry *entry;
	struct reg_file trial = { 0 };
	struct setting_value value;
	uint32_t adapter;
	int err;

	if (!setting || !keys_number(store, key, &adapter) || !keys_find(store, adapter))
		return 0;
	if (keys_check_scope(setting, adapter, why))
		return -EINVAL;
	entry = reg_file_add(&trial, NULL, ENTRY_VALUE, call->name, &call->data);
	err = entry ? setting_decode(setting, entry, &value, why)
		    : fail(why, -ENOMEM, "out of memory");
	reg_file_clear(&trial);
	return err;
}

static int set_value(struct registry_call *call, struct store *store, struct why *why)
{
	struct store_key *key;
	int err = find_key(call, store, &key, why);

	if (!err)
		err = store_create(store, call->scope, &key, why);
	if (!err)
		err = store_set(store, key, call->name, &call->data, why);
	return err ? err : check_setting(call, store, key, why);
}

static int delete_value(struct registry_call *call, struct store *store, struct why *why)
{
	struct store_key *key = store_find(store, call->scope);

	if (!store_value(key, call->name))
		return fail(why, -ENOENT, "there is no such value");
	store_delete_value(key, call->name);
	return 0;
}

static void write_values(FILE *stream, const struct store *store, uint32_t adapter)
{
	const struct store_key *key = keys_find(store, adapter);

	if (!key)
		return;
	write_item(stream, keys_path(adapter).chars,
		   &(struct reg_data){ HASH_COUNT(key->values), { "", 0 } });
	for (const struct store_value *value = key->values; value; value = value->hh.next)
		write_item(stream, value->entry->name, &value->entry->data);
}

static int list_our_values(struct registry_call *call, struct bytes *reply, struct why *why)
{
	const struct store *store = config_store(call->config);
	uint32_t numbers[ADAPTERS_CONSIDERED];
	size_t count = keys_adapters(store, numbers, ARRAY_SIZE(numbers));
	FILE *stream = open_memstream(&reply->data, &reply->size);

	if (!stream)
		return -ENOMEM;
	write_values(stream, store, CONFIG_SERVICE);
	for (size_t i = 0; i < MIN(count, ARRAY_SIZE(numbers)); i++)
		write_values(stream, store, numbers[i]);
	return end_items(stream);
}

static int check_user_may_change(struct registry_call *call, struct why *why)
{
	const struct store *store = config_store(call->config);
	const struct store_key *key = store_find(store, call->scope);
	const struct setting *setting = setting_find(call->name);
	uint32_t adapter;

	if (key && keys_number(store, key, &adapter) && keys_find(store, adapter))
		return user_is_privileged(call->header.index) ? 0 : refuse_unprivileged(why);
	if (!setting || setting->flags & SETTING_COMMON_NAME)
		return fail(why, -ENOENT, "ibat keeps no settings under that key");
	return fail(why, -ENODEV, "no adapter has that key; 'ibatctl reg' can add one");
}

const struct registry_handler key_handlers[] = {
	{ OP_KEY_QUERY, .answer = query_key },
	{ OP_KEY_ENUMERATE, .answer = enumerate_key },
	{ OP_KEY_CREATE, .edit = create_key },
	{ OP_KEY_DELETE, .edit = delete_key },
	{ OP_VALUE_QUERY, .answer = query_value },
	{ OP_VALUE_ENUMERATE, .answer = enumerate_value },
	{ OP_VALUE_SET, .edit = set_value },
	{ OP_VALUE_DELETE, .edit = delete_value },
	{ .operation = OP_MAY_CHANGE },
	{ OP_OUR_VALUES, .answer = list_our_values },
	{ OP_USER_MAY_CHANGE, .check = check_user_may_change },
	{ 0 },
};
