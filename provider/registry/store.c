// SPDX-License-Identifier: MIT
#include "provider/registry/store.h"

#include <errno.h>
#include <stdio.h>

struct name {
	char chars[STORE_NAME_MAX + 1];
};

static const struct {
	const char *full, *brief;
} roots[] = {
	{ "HKEY_LOCAL_MACHINE", "HKLM" }, { "HKEY_CURRENT_USER", "HKCU" },
	{ "HKEY_CLASSES_ROOT", "HKCR" },  { "HKEY_CURRENT_CONFIG", "HKCC" },
	{ "HKEY_USERS", "HKU" },
};

static int no_memory(struct why *why)
{
	return fail(why, -ENOMEM, "out of memory");
}

/* Not tolower(), which follows the embedding program's locale. */
static void fold(char *folded, const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		folded[i] =
			(char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
}

struct store_key *store_subkey(const struct store_key *key, const char *name)
{
	struct store_key *subkey = NULL;
	size_t length = strlen(name);
	struct name folded;

	if (key && length <= STORE_NAME_MAX) {
		fold(folded.chars, name, length + 1);
		HASH_FIND(hh, key->subkeys, folded.chars, (unsigned int)length, subkey);
	}
	return subkey;
}

static struct store_value *find_value(const struct store_key *key, const char *name)
{
	struct store_value *value = NULL;
	size_t length = strlen(name);
	struct name folded;

	if (key && length <= STORE_NAME_MAX) {
		fold(folded.chars, name, length + 1);
		HASH_FIND(hh, key->values, folded.chars, (unsigned int)length, value);
	}
	return value;
}

const struct reg_entry *store_value(const struct store_key *key, const char *name)
{
	const struct store_value *value = find_value(key, name);

	return value ? value->entry : NULL;
}

/* Takes the next name off a path: 1, 0 at its end, or -ENOBUFS. */
static int next_name(const char **path, struct name *name)
{
	const char *start = *path + strspn(*path, "\\ \t");
	size_t length = strcspn(start, "\\");

	*path = start + length;
	while (length && strchr(" \t", start[length - 1]))
		length--;
	if (length > STORE_NAME_MAX)
		return -ENOBUFS;
	memcpy(name->chars, start, length);
	name->chars[length] = '\0';
	return length > 0;
}

/* What a subkey is stored as, given Windows' aliases; NULL for a root that Windows lacks. */
static const char *true_name(const struct store_key *parent, const char *name)
{
	if (parent->parent)
		return !strcasecmp(name, "ControlSet001") && !strcasecmp(parent->name, "SYSTEM")
			       ? "CurrentControlSet"
			       : name;
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (!strcasecmp(name, roots[i].full) || !strcasecmp(name, roots[i].brief))
			return roots[i].full;
	return NULL;
}

struct store_key *store_find(const struct store *store, const char *path)
{
	struct store_key *key = store->root;
	struct name name;
	int more = 0;

	while (key && (more = next_name(&path, &name)) > 0) {
		const char *stored = true_name(key, name.chars);

		key = stored ? store_subkey(key, stored) : NULL;
	}
	return more || key == store->root ? NULL : key;
}

static bool same_data(const struct reg_data *a, const struct reg_data *b)
{
	return a->type == b->type && a->bytes.size == b->bytes.size &&
	       (!a->bytes.size || !memcmp(a->bytes.data, b->bytes.data, a->bytes.size));
}

static bool same_key(const struct store_key *a, const struct store_key *b)
{
	if (!b || !a->last_entry != !b->last_entry ||
	    HASH_COUNT(a->values) != HASH_COUNT(b->values) ||
	    HASH_COUNT(a->subkeys) != HASH_COUNT(b->subkeys))
		return false;
	for (const struct store_value *value = a->values; value; value = value->hh.next) {
		const struct reg_entry *other = store_value(b, value->entry->name);

		if (!other || !same_data(&value->entry->data, &other->data))
			return false;
	}
	for (const struct store_key *subkey = a->subkeys; subkey; subkey = subkey->hh.next)
		if (!same_key(subkey, store_subkey(b, subkey->name)))
			return false;
	return true;
}

bool store_equal(const struct store *a, const struct store *b)
{
	return same_key(a->root, b->root);
}

/* The key's full path, to be freed. */
static char *store_path(const struct store_key *key)
{
	char *above, *path;

	if (!key->parent || !key->parent->parent)
		return strdup(key->name);
	above = store_path(key->parent);
	if (!above || asprintf(&path, "%s\\%s", above, key->name) < 0)
		path = NULL;
	free(above);
	return path;
}

static struct store_key *add_key(struct store_key *parent, const char *name)
{
	size_t length = strlen(name);
	struct store_key *key = calloc(1, sizeof(*key) + 2 * length + 1);

	if (!key)
		return NULL;
	fold(key->names, name, length);
	key->name = memcpy(key->names + length, name, length + 1);
	key->parent = parent;
	if (!parent)
		return key;
	HASH_ADD_KEYPTR(hh, parent->subkeys, key->names, (unsigned int)length, key);
	if (HASH_ADDED(key->hh))
		return key;
	free(key);
	return NULL;
}

static int descend(struct store *store, struct store_key **key, const char *name, struct why *why)
{
	const char *stored = true_name(*key, name);
	struct store_key *parent = *key;

	if (!stored)
		return fail(why, -EINVAL, "a key starts with HKEY_LOCAL_MACHINE, not \"%.100s\"",
			    name);
	if (strpbrk(name, "\r\n"))
		return fail(why, -EINVAL, "a key's name cannot hold a line break");
	*key = store_subkey(parent, stored);
	if (*key)
		return 0;
	if (store->key_count++ == STORE_KEYS_MAX)
		return fail(why, -ENOBUFS, "the limit is %d keys", STORE_KEYS_MAX);
	*key = add_key(parent, stored);
	return *key ? 0 : no_memory(why);
}

int store_imply(struct store *store, const char *path, struct store_key **key, struct why *why)
{
	struct name name;
	int more, err;

	*key = store->root;
	for (int depth = 0; (more = next_name(&path, &name)) > 0; depth++) {
		if (depth == STORE_DEPTH_MAX)
			return fail(why, -ENOBUFS, "the limit is %d levels of keys",
				    STORE_DEPTH_MAX);
		err = descend(store, key, name.chars, why);
		if (err)
			return err;
	}
	if (more)
		return fail(why, more, "the limit for a name is %d bytes", STORE_NAME_MAX);
	return *key == store->root ? fail(why, -EINVAL, "the key has no name") : 0;
}

static void claim(struct store_key *key, struct reg_entry *entry)
{
	entry->same_key = key->last_entry;
	key->last_entry = entry;
}

static int index_value(struct store_key *key, struct reg_entry *entry, struct why *why)
{
	struct store_value *value = find_value(key, entry->name);
	size_t length = strlen(entry->name);

	if (value) {
		entry->same_value = value->entry;
		value->entry = entry;
		return 0;
	}
	if (length > STORE_NAME_MAX)
		return fail(why, -ENOBUFS, "the limit for a name is %d bytes", STORE_NAME_MAX);
	value = calloc(1, sizeof(*value) + length);
	if (!value)
		return no_memory(why);
	value->entry = entry;
	fold(value->folded, entry->name, length);
	HASH_ADD_KEYPTR(hh, key->values, value->folded, (unsigned int)length, value);
	if (HASH_ADDED(value->hh))
		return 0;
	free(value);
	return no_memory(why);
}

static void forget_value(struct store_key *key, const char *name)
{
	struct store_value *value = find_value(key, name);

	if (value)
		HASH_DELETE(hh, key->values, value);
	free(value);
}

/* Frees a key that is in no table. With drop, its entries leave the file. */
static void free_key(struct store *store, struct store_key *key, bool drop)
{
	struct store_value *value = key->values, *next_value;
	struct store_key *subkey = key->subkeys, *next_subkey;

	HASH_CLEAR(hh, key->values);
	for (; value; value = next_value) {
		next_value = value->hh.next;
		free(value);
	}
	HASH_CLEAR(hh, key->subkeys);
	for (; subkey; subkey = next_subkey) {
		next_subkey = subkey->hh.next;
		free_key(store, subkey, drop);
	}
	for (struct reg_entry *entry = key->last_entry; drop && entry; entry = entry->same_key)
		entry->dropped = true;
	store->key_count--;
	free(key);
}

static void remove_key(struct store *store, struct store_key *key, bool drop)
{
	if (!key)
		return;
	HASH_DELETE(hh, key->parent->subkeys, key);
	free_key(store, key, drop);
}

/* key is the one that the entry comes under. */
static int index_entry(struct store *store, struct store_key **key, struct reg_entry *entry,
		       struct why *why)
{
	int err = 0;

	if (entry->kind == ENTRY_KEY) {
		err = store_imply(store, entry->name, key, why);
	} else if (entry->kind == ENTRY_DELETE_KEY) {
		remove_key(store, store_find(store, entry->name), false);
		*key = NULL;
	}
	if (err || !*key || entry->kind == ENTRY_REMARK)
		return err;
	claim(*key, entry);
	if (entry->kind == ENTRY_DELETE_VALUE)
		forget_value(*key, entry->name);
	return entry->kind == ENTRY_VALUE ? index_value(*key, entry, why) : 0;
}

static int index_file(struct store *store, struct why *why)
{
	struct store_key *key = NULL;

	for (struct reg_entry *entry = store->file.entries; entry; entry = entry->next) {
		int err = index_entry(store, &key, entry, why);

		if (err)
			return fail(why, err, "%s:%u: %s", store->name, entry->line, why->text);
	}
	return 0;
}

int store_open(const char *name, const struct bytes *bytes, const char *encoding,
	       struct store **store, struct why *why)
{
	struct store *opened = calloc(1, sizeof(*opened));
	int err;

	if (!opened)
		return no_memory(why);
	opened->name = strdup(name);
	opened->root = add_key(NULL, "");
	if (opened->name && opened->root)
		err = reg_file_read(&opened->file, name, bytes, encoding, why);
	else
		err = no_memory(why);
	if (!err)
		err = index_file(opened, why);
	if (err)
		store_close(opened);
	else
		*store = opened;
	return err;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	if (store->root)
		free_key(store, store->root, false);
	store_close(store->kept);
	reg_file_clear(&store->file);
	free(store->name);
	free(store);
}

static struct reg_entry *add_key_entry(struct reg_file *file, const struct store_key *key)
{
	char *path = store_path(key);
	struct reg_entry *entry = path ? reg_file_add(file, NULL, ENTRY_KEY, path, NULL) : NULL;

	free(path);
	return entry;
}

int store_create(struct store *store, const char *path, struct store_key **key, struct why *why)
{
	int err = store_imply(store, path, key, why);

	if (err || (*key)->last_entry)
		return err;
	(*key)->last_entry = add_key_entry(&store->file, *key);
	return (*key)->last_entry ? 0 : no_memory(why);
}

int store_set(struct store *store, struct store_key *key, const char *name,
	      const struct reg_data *data, struct why *why)
{
	struct store_value *value = find_value(key, name);
	struct reg_entry *entry;

	if (value) {
		entry = value->entry;
		free(entry->text);
		entry->text = NULL;
		return reg_entry_set_data(entry, data) ? no_memory(why) : 0;
	}
	entry = reg_file_add(&store->file, key->last_entry, ENTRY_VALUE, name, data);
	if (!entry)
		return no_memory(why);
	claim(key, entry);
	return index_value(key, entry, why);
}

void store_delete_value(struct store_key *key, const char *name)
{
	struct store_value *value = find_value(key, name);

	for (struct reg_entry *entry = value ? value->entry : NULL; entry;
	     entry = entry->same_value)
		entry->dropped = true;
	forget_value(key, name);
}

void store_delete_key(struct store *store, struct store_key *key)
{
	remove_key(store, key, true);
}

int store_import(struct store *store, const struct store *other, struct why *why)
{
	struct store_key *key = NULL;

	for (const struct reg_entry *entry = other->file.entries; entry; entry = entry->next) {
		int err = 0;

		if (entry->kind == ENTRY_KEY) {
			err = store_create(store, entry->name, &key, why);
		} else if (entry->kind == ENTRY_DELETE_KEY) {
			store_delete_key(store, store_find(store, entry->name));
			key = NULL;
		} else if (key && entry->kind == ENTRY_VALUE) {
			err = store_set(store, key, entry->name, &entry->data, why);
		} else if (key && entry->kind == ENTRY_DELETE_VALUE) {
			store_delete_value(key, entry->name);
		}
		if (err)
			return fail(why, err, "%s:%u: %s", other->name, entry->line, why->text);
	}
	return 0;
}

int store_graft(struct store *store, const char *path, const struct store_key *source,
		struct why *why)
{
	struct store_key *key = NULL;
	int err = source->last_entry ? store_create(store, path, &key, why) : 0;

	for (const struct store_value *value = source->values; key && value && !err;
	     value = value->hh.next)
		err = store_set(store, key, value->entry->name, &value->entry->data, why);
	for (const struct store_key *sub = source->subkeys; sub && !err; sub = sub->hh.next) {
		char *below;

		if (asprintf(&below, "%s\\%s", path, sub->name) < 0)
			return no_memory(why);
		err = store_graft(store, below, sub, why);
		free(below);
	}
	return err;
}

static bool list_key(struct reg_file *file, const struct store_key *key)
{
	if (key->last_entry && !add_key_entry(file, key))
		return false;
	for (const struct store_value *value = key->values; value; value = value->hh.next)
		if (!reg_file_add(file, NULL, ENTRY_VALUE, value->entry->name, &value->entry->data))
			return false;
	for (const struct store_key *subkey = key->subkeys; subkey; subkey = subkey->hh.next)
		if (!list_key(file, subkey))
			return false;
	return true;
}

int store_export(const struct store_key *key, struct bytes *bytes, struct why *why)
{
	struct reg_file file = { .encoding = { UTF16, "\xff\xfe" }, .line_end = "\r\n" };
	int err;

	*bytes = (struct bytes){ 0 };
	if (list_key(&file, key) && reg_file_add(&file, NULL, ENTRY_REMARK, NULL, NULL))
		err = reg_file_write(&file, bytes, why);
	else
		err = no_memory(why);
	reg_file_clear(&file);
	return err;
}
