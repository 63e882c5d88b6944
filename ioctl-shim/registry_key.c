// SPDX-License-Identifier: MIT
#include "ioctl-shim/registry_key.h"

#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/recode.h"
#include "ibat/client/registry.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/handles.h"

#define ANY_WRITE_ACCESS (KEY_SET_VALUE | GENERIC_WRITE | GENERIC_ALL | MAXIMUM_ALLOWED)

/* The provider keeps no handles, so a key outlives its restarts. */
struct open_key {
	char *path;
	bool writable;
};

/* What a call is about, in UTF-8. */
struct target {
	char *path;
	struct bytes name;
	bool writable;
};

static const struct {
	HKEY key;
	const char *path;
} roots[] = {
	{ HKEY_LOCAL_MACHINE, "HKLM" }, { HKEY_CURRENT_USER, "HKCU" },
	{ HKEY_CLASSES_ROOT, "HKCR" },	{ HKEY_CURRENT_CONFIG, "HKCC" },
	{ HKEY_USERS, "HKU" },
};

static pthread_mutex_t keys_lock = PTHREAD_MUTEX_INITIALIZER;
static struct open_key keys[HANDLES_MAX];

static LSTATUS status_of(int err)
{
	return err == -EILSEQ ? ERROR_NO_UNICODE_TRANSLATION : (LSTATUS)win32_error(err);
}

static const char *root_path(HKEY key)
{
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (key == roots[i].key)
			return roots[i].path;
	return NULL;
}

static LSTATUS take_text(const struct charset *charset, const void *text, struct bytes *utf8)
{
	size_t length = 0;

	if (text)
		length = charset->width == 1 ? strlen(text) : wcslen(text);
	return status_of(
		recode(charset->name, UTF8, text ? text : "", length * charset->width, utf8));
}

static LSTATUS join_path(HKEY key, const char *subkey, struct target *target)
{
	const char *base = root_path(key);
	char *path = NULL;

	target->writable = true;
	pthread_mutex_lock(&keys_lock);
	if (!base && handle_is_open(key, HANDLE_KEY)) {
		base = keys[handle_slot(key)].path;
		target->writable = keys[handle_slot(key)].writable;
	}
	if (base && asprintf(&path, "%s%s%s", base, *subkey ? "\\" : "", subkey) >= 0)
		target->path = path;
	pthread_mutex_unlock(&keys_lock);
	if (!base)
		return ERROR_INVALID_HANDLE;
	return target->path ? ERROR_SUCCESS : ERROR_NOT_ENOUGH_MEMORY;
}

/* Whatever this returns, finish() follows. */
static LSTATUS aim(const struct charset *charset, HKEY key, const void *subkey, const void *name,
		   struct target *target)
{
	struct bytes below;
	LSTATUS status = take_text(charset, subkey, &below);

	*target = (struct target){ 0 };
	if (!status)
		status = join_path(key, below.data, target);
	free(below.data);
	return status ? status : take_text(charset, name, &target->name);
}

static LSTATUS finish(struct target *target, LSTATUS status)
{
	free(target->path);
	free(target->name.data);
	return status;
}

static LSTATUS change(const struct target *target, enum registry_operation operation, DWORD type,
		      const struct bytes *data)
{
	struct registry_arguments arguments = {
		.scope = target->path,
		.name = target->name.data,
		.type = type,
		.data = data ? data->data : NULL,
		.data_length = data ? data->size : 0,
	};

	return status_of(registry_call(&process_channel, operation, &arguments, NULL));
}

static LSTATUS describe(const struct target *target, struct registry_key_info *info)
{
	return status_of(registry_query_key(&process_channel, target->path, info));
}

/* The new handle takes over the target's path. */
static LSTATUS make_handle(struct target *target, REGSAM access, HKEY *opened)
{
	pthread_mutex_lock(&keys_lock);
	*opened = handle_open(HANDLE_KEY);
	if (*opened) {
		keys[handle_slot(*opened)] =
			(struct open_key){ target->path, access & ANY_WRITE_ACCESS };
		target->path = NULL;
	}
	pthread_mutex_unlock(&keys_lock);
	return *opened ? ERROR_SUCCESS : ERROR_NO_SYSTEM_RESOURCES;
}

/* Without a disposition to report, a missing key is an error. */
static LSTATUS reach(const struct charset *charset, HKEY key, const void *subkey, REGSAM access,
		     HKEY *opened, DWORD *disposition)
{
	struct registry_key_info info;
	struct target target;
	LSTATUS status;

	if (!opened)
		return ERROR_INVALID_PARAMETER;
	*opened = NULL;
	status = aim(charset, key, subkey, NULL, &target);
	if (!status)
		status = describe(&target, &info);
	put(disposition, status ? REG_CREATED_NEW_KEY : REG_OPENED_EXISTING_KEY);
	if (status == ERROR_FILE_NOT_FOUND && disposition)
		status = change(&target, OP_KEY_CREATE, REG_NONE, NULL);
	return finish(&target, status ? status : make_handle(&target, access, opened));
}

LSTATUS key_open(const struct charset *charset, HKEY key, const void *subkey, REGSAM access,
		 HKEY *opened)
{
	return reach(charset, key, subkey, access, opened, NULL);
}

LSTATUS key_create(const struct charset *charset, HKEY key, const void *subkey, REGSAM access,
		   HKEY *opened, DWORD *disposition)
{
	DWORD unwanted;

	return reach(charset, key, subkey, access, opened, disposition ? disposition : &unwanted);
}

LSTATUS key_close(HKEY key)
{
	bool closed;

	pthread_mutex_lock(&keys_lock);
	closed = handle_close(key, HANDLE_KEY);
	if (closed)
		free(keys[handle_slot(key)].path);
	pthread_mutex_unlock(&keys_lock);
	return closed || root_path(key) ? ERROR_SUCCESS : ERROR_INVALID_HANDLE;
}

LSTATUS key_delete(const struct charset *charset, HKEY key, const void *subkey)
{
	struct registry_key_info info;
	struct target target;
	LSTATUS status;

	if (!subkey)
		return ERROR_INVALID_PARAMETER;
	status = aim(charset, key, subkey, NULL, &target);
	if (!status)
		status = describe(&target, &info);
	if (!status && info.subkeys)
		status = ERROR_ACCESS_DENIED;
	return finish(&target, status ? status : change(&target, OP_KEY_DELETE, REG_NONE, NULL));
}

LSTATUS key_query_info(HKEY key, DWORD *subkeys, DWORD *longest_subkey_name, DWORD *values,
		       DWORD *longest_value_name, DWORD *longest_data)
{
	struct target target = { 0 };
	struct registry_key_info info;
	LSTATUS status = join_path(key, "", &target);

	if (!status)
		status = describe(&target, &info);
	if (!status) {
		put(subkeys, info.subkeys);
		put(longest_subkey_name, info.longest_subkey_name);
		put(values, info.values);
		put(longest_value_name, info.longest_value_name);
		/* Stored text at most doubles on its way to either kind of character. */
		put(longest_data, 2 * info.longest_data);
	}
	return finish(&target, status);
}

/* Numbers are stored little-endian. The same swap serves in both directions. */
static int copy_data(DWORD type, const void *data, size_t size, struct bytes *copy)
{
	bool swap = BYTE_ORDER == BIG_ENDIAN && (type == REG_DWORD || type == REG_QWORD);

	*copy = (struct bytes){ malloc(size + 1), size };
	if (!copy->data)
		return -ENOMEM;
	for (size_t i = 0; i < size; i++)
		copy->data[i] = ((const char *)data)[swap ? size - 1 - i : i];
	return 0;
}

/* Converts text, and gives it the final NUL that callers often leave out of its size. */
static int convert_text(const char *from, const struct charset *to, const void *data, size_t size,
			struct bytes *text)
{
	int err = recode(from, to->name, data, size, text);

	/* recode() has put a NUL after it. */
	if (!err && (!text->size || memcmp(text->data + text->size - to->width,
					   text->data + text->size, to->width) != 0))
		text->size += to->width;
	return err;
}

static bool is_allowed(DWORD type, DWORD flags)
{
	static const DWORD flag_of[] = {
		[REG_NONE] = RRF_RT_REG_NONE,		[REG_SZ] = RRF_RT_REG_SZ,
		[REG_EXPAND_SZ] = RRF_RT_REG_EXPAND_SZ, [REG_BINARY] = RRF_RT_REG_BINARY,
		[REG_DWORD] = RRF_RT_REG_DWORD,		[REG_MULTI_SZ] = RRF_RT_REG_MULTI_SZ,
		[REG_QWORD] = RRF_RT_REG_QWORD,
	};

	return (flags & RRF_RT_ANY) == RRF_RT_ANY ||
	       (type < ARRAY_SIZE(flag_of) && flags & flag_of[type]);
}

static LSTATUS give_value(const struct charset *charset, const struct registry_found *found,
			  const struct value_out *value)
{
	const struct registry_item *item = &found->item;
	struct bytes data;
	LSTATUS status;

	if (value->data && !value->size)
		return ERROR_INVALID_PARAMETER;
	if (!is_allowed(item->type, value->allowed_types))
		return ERROR_UNSUPPORTED_TYPE;
	status = status_of(
		registry_type_is_text(item->type)
			? convert_text(UTF16, charset, found->data, item->data_length, &data)
			: copy_data(item->type, found->data, item->data_length, &data));
	if (!status) {
		if (value->data && *value->size < data.size)
			status = ERROR_MORE_DATA;
		else if (value->data)
			memcpy(value->data, data.data, data.size);
		put(value->type, item->type);
		put(value->size, (DWORD)data.size);
	}
	free(data.data);
	return status;
}

/* The length is in characters: on the way in with room for the NUL, on the way out without. */
static LSTATUS give_name(const struct charset *charset, const struct registry_found *found,
			 void *name, DWORD *length)
{
	struct bytes text;
	LSTATUS status =
		status_of(recode(UTF8, charset->name, found->name, found->item.name_length, &text));

	if (!status && *length <= text.size / charset->width)
		status = ERROR_MORE_DATA;
	if (!status) {
		memcpy(name, text.data, text.size + charset->width);
		*length = (DWORD)(text.size / charset->width);
	}
	free(text.data);
	return status;
}

static int fetch(const struct target *target, enum registry_operation operation, DWORD index,
		 struct registry_found *found)
{
	struct registry_arguments arguments = {
		.scope = target->path,
		.name = target->name.data,
		.index = index,
	};

	return registry_fetch(&process_channel, operation, &arguments, found);
}

LSTATUS key_enumerate(const struct charset *charset, HKEY key, enum registry_operation operation,
		      DWORD index, void *name, DWORD *name_length, const struct value_out *value)
{
	struct registry_found found;
	struct target target = { 0 };
	LSTATUS status =
		name && name_length ? join_path(key, "", &target) : ERROR_INVALID_PARAMETER;
	int err;

	if (status)
		return status;
	err = fetch(&target, operation, index, &found);
	if (err)
		status = err == -ENOENT ? ERROR_NO_MORE_ITEMS : status_of(err);
	else
		status = give_name(charset, &found, name, name_length);
	if (!status && value)
		status = give_value(charset, &found, value);
	free(found.reply.body);
	return finish(&target, status);
}

LSTATUS key_query_value(const struct charset *charset, HKEY key, const void *subkey,
			const void *name, const struct value_out *value)
{
	struct registry_found found = { 0 };
	struct target target;
	LSTATUS status = aim(charset, key, subkey, name, &target);

	if (!status)
		status = status_of(fetch(&target, OP_VALUE_QUERY, 0, &found));
	if (!status)
		status = give_value(charset, &found, value);
	free(found.reply.body);
	return finish(&target, status);
}

static LSTATUS aim_to_write(const struct charset *charset, HKEY key, const void *name,
			    struct target *target)
{
	LSTATUS status = aim(charset, key, NULL, name, target);

	return status || target->writable ? status : ERROR_ACCESS_DENIED;
}

LSTATUS key_set_value(const struct charset *charset, HKEY key, const void *name, DWORD type,
		      const void *data, DWORD size)
{
	static const struct charset stored_text = { UTF16, 2 };
	struct bytes stored = { 0 };
	struct target target;
	LSTATUS status;

	if ((!data && size) || size > REGISTRY_FILE_MAX)
		return ERROR_INVALID_PARAMETER;
	status = aim_to_write(charset, key, name, &target);
	if (!status)
		status = status_of(registry_type_is_text(type)
					   ? convert_text(charset->name, &stored_text,
							  data ? data : "", size, &stored)
					   : copy_data(type, data, size, &stored));
	if (!status)
		status = change(&target, OP_VALUE_SET, type, &stored);
	free(stored.data);
	return finish(&target, status);
}

LSTATUS key_delete_value(const struct charset *charset, HKEY key, const void *name)
{
	struct target target;
	LSTATUS status = aim_to_write(charset, key, name, &target);

	return finish(&target, status ? status : change(&target, OP_VALUE_DELETE, REG_NONE, NULL));
}
