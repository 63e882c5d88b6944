// SPDX-License-Identifier: MIT
/*
 * Each key has a baseline: a copy of its values as they were when the two sides last agreed. A
 * value that differs from it in Wine is sent to the provider. One that differs only in the provider
 * is written to Wine. The baselines are in Wine's registry, and so outlast Wine and the relay.
 */
#include "ioctl-shim/wine/mirror.h"

#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "common/protocol_registry.h"
#include "ioctl-shim/wine/link.h"

#define BELOW_HKLM(path) (&(path)[sizeof("HKEY_LOCAL_MACHINE")])
#define BASELINES_PATH CONTROL_SET_PATH "\\Services\\ibat\\Baselines"
#define SERVICE_LEAF "Parameters"
/* A subkey of a baseline whose key the provider has had. Other cards' keys are left alone. */
#define OURS "Ours"

#define FETCH_PERIOD_MS 1000
/* Time for a program to finish deleting a key, which it does value by value. */
#define SETTLE_MS 100
#define FIRST_FETCH_WAIT_MS 2000
#define NAME_CHARS_MAX 16384

/* The last part of a key's path. */
struct leaf {
	char chars[sizeof(SERVICE_LEAF)];
};

struct key {
	struct leaf leaf;
	char path[sizeof(CLASS_PATH) + sizeof(struct leaf)];
	HKEY wine, baseline; /* NULL if there is none */
	bool ours;
};

/* bytes is NULL if there is no such value. */
struct value {
	DWORD type, size;
	BYTE *bytes;
};

/* What OP_OUR_VALUES gave. */
struct items {
	const char *at, *end;
};

struct item {
	struct registry_item header;
	const char *name, *data;
};

static struct {
	SRWLOCK lock;
	HKEY control_set, baselines;
	HANDLE changed, fetched;
	bool unsent;
	unsigned int passes; /* over Wine's changes */
} mirror;

static bool read_value(HKEY key, const WCHAR *name, struct value *value)
{
	LSTATUS status = ERROR_FILE_NOT_FOUND;

	*value = (struct value){ 0 };
	while (key) {
		free(value->bytes);
		value->bytes = malloc(value->size + 1);
		if (!value->bytes)
			return false;
		status =
			RegQueryValueExW(key, name, NULL, &value->type, value->bytes, &value->size);
		if (status != ERROR_MORE_DATA)
			break;
	}
	if (status) {
		free(value->bytes);
		value->bytes = NULL;
	}
	return !status || status == ERROR_FILE_NOT_FOUND;
}

static void write_value(HKEY key, const WCHAR *name, const struct value *value)
{
	/* Wine looks past the end of a string for its NUL. */
	BYTE *padded = value->bytes ? calloc(1, value->size + sizeof(WCHAR)) : NULL;

	if (!value->bytes)
		RegDeleteValueW(key, name);
	else if (padded)
		RegSetValueExW(key, name, 0, value->type, memcpy(padded, value->bytes, value->size),
			       value->size);
	free(padded);
}

static bool same(const struct value *a, const struct value *b)
{
	if (!a->bytes || !b->bytes)
		return a->bytes == b->bytes;
	return a->type == b->type && a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

/* Writes the value unless a program has just written another, which the next pass will send. */
static void replace_value(HKEY key, const WCHAR *name, const struct value *expected,
			  const struct value *value)
{
	struct value present;

	if (read_value(key, name, &present) && same(&present, expected))
		write_value(key, name, value);
	free(present.bytes);
}

static HKEY open_key(HKEY parent, const char *path)
{
	HKEY key;

	return RegOpenKeyExA(parent, path, 0, KEY_ALL_ACCESS, &key) ? NULL : key;
}

static HKEY create_key(HKEY parent, const char *path)
{
	HKEY key;

	return RegCreateKeyExA(parent, path, 0, NULL, 0, KEY_ALL_ACCESS, NULL, &key, NULL) ? NULL
											   : key;
}

static void close_key(HKEY key)
{
	if (key)
		RegCloseKey(key);
}

static bool is_card_number(struct leaf leaf)
{
	return strspn(leaf.chars, "0123456789") == 4 && !leaf.chars[4];
}

static struct key key_open(struct leaf leaf)
{
	struct key key = { .leaf = leaf, .path = SERVICE_PATH };
	HKEY mark;

	if (strcmp(leaf.chars, SERVICE_LEAF) != 0)
		snprintf(key.path, sizeof(key.path), CLASS_PATH "\\%s", leaf.chars);
	key.wine = open_key(HKEY_LOCAL_MACHINE, BELOW_HKLM(key.path));
	key.baseline = open_key(mirror.baselines, leaf.chars);
	mark = key.baseline ? open_key(key.baseline, OURS) : NULL;
	key.ours = mark;
	close_key(mark);
	return key;
}

static void key_close(struct key *key)
{
	close_key(key->wine);
	close_key(key->baseline);
}

/* These two go backwards, so that visit may delete what it is given. They stop at a false. */
typedef bool value_visitor(struct key *key, const WCHAR *name, const void *context);
typedef bool key_visitor(struct key *key, const void *context);

static bool each_value(struct key *key, HKEY side, value_visitor *visit, const void *context)
{
	WCHAR name[NAME_CHARS_MAX];
	DWORD count = 0;

	RegQueryInfoKeyW(side, NULL, NULL, NULL, NULL, NULL, NULL, &count, NULL, NULL, NULL, NULL);
	while (count--)
		if (!RegEnumValueW(side, count, name, &(DWORD){ NAME_CHARS_MAX }, NULL, NULL, NULL,
				   NULL) &&
		    !visit(key, name, context))
			return false;
	return true;
}

static bool visit_key(struct leaf leaf, key_visitor *visit, const void *context)
{
	struct key key = key_open(leaf);
	bool done = visit(&key, context);

	key_close(&key);
	return done;
}

/* The service's key, and then those under parent that have a card's number. */
static bool each_key(const char *parent_path, key_visitor *visit, const void *context)
{
	HKEY parent = open_key(HKEY_LOCAL_MACHINE, BELOW_HKLM(parent_path));
	bool done = visit_key((struct leaf){ SERVICE_LEAF }, visit, context);
	struct leaf leaf;
	DWORD count = 0;

	RegQueryInfoKeyW(parent, NULL, NULL, NULL, &count, NULL, NULL, NULL, NULL, NULL, NULL,
			 NULL);
	while (done && count--)
		if (!RegEnumKeyA(parent, count, leaf.chars, sizeof(leaf.chars)) &&
		    is_card_number(leaf))
			done = visit_key(leaf, visit, context);
	close_key(parent);
	return done;
}

/* From Wine to the provider. These return false if there is more to send. */

static char *append(char *at, const char *end, const void *bytes, size_t length)
{
	length = min(length, (size_t)(end - at));
	return (char *)memcpy(at, bytes, length) + length;
}

static DWORD send_change(enum registry_operation operation, const struct key *key,
			 const WCHAR *name, const struct value *value)
{
	char input[RELAY_INPUT_MAX], *at = input, *end = input + sizeof(input);
	char utf8[3 * NAME_CHARS_MAX] = "";
	struct relay_request request = { .magic = RELAY_REGISTRY_MAGIC, .code = operation };
	struct registry_request header = { .scope_length = (uint32_t)strlen(key->path) };

	WideCharToMultiByte(CP_UTF8, 0, name, -1, utf8, sizeof(utf8), NULL, NULL);
	header.name_length = (uint32_t)strlen(utf8);
	if (value->bytes) {
		header.data_length = value->size;
		header.type = value->type;
	}
	at = append(at, end, &header, sizeof(header));
	at = append(at, end, key->path, header.scope_length);
	at = append(at, end, utf8, header.name_length);
	if (value->bytes)
		at = append(at, end, value->bytes, value->size);
	request.input_length = (uint32_t)(at - input);
	return link_exchange(&request, input).error;
}

static bool send_value(struct key *key, const WCHAR *name, const struct value *now,
		       const struct value *before)
{
	DWORD error = ERROR_SUCCESS;

	if (now->bytes || key->ours)
		error = send_change(now->bytes ? OP_VALUE_SET : OP_VALUE_DELETE, key, name, now);
	if (error == ERROR_SUCCESS)
		write_value(key->baseline, name, now);
	else if (error == ERROR_ACCESS_DENIED)
		replace_value(key->wine, name, now, before);
	return error == ERROR_SUCCESS || error == ERROR_ACCESS_DENIED;
}

static bool send_if_changed(struct key *key, const WCHAR *name, const void *context)
{
	struct value now, before = { 0 };
	bool done = read_value(key->wine, name, &now) && read_value(key->baseline, name, &before) &&
		    (same(&now, &before) || send_value(key, name, &now, &before));

	free(now.bytes);
	free(before.bytes);
	return done;
}

static bool send_values(struct key *key, const void *context)
{
	if (!key->wine)
		return true;
	if (!key->baseline)
		key->baseline = create_key(mirror.baselines, key->leaf.chars);
	return key->baseline && each_value(key, key->wine, send_if_changed, NULL) &&
	       each_value(key, key->baseline, send_if_changed, NULL);
}

/* If the deletion is refused, the next fetch brings the key back. */
static bool send_if_deleted(struct key *key, const void *context)
{
	DWORD error = ERROR_SUCCESS;

	if (key->wine || !key->baseline)
		return true;
	if (key->ours)
		error = send_change(OP_KEY_DELETE, key, L"", &(struct value){ 0 });
	return (error == ERROR_SUCCESS || error == ERROR_ACCESS_DENIED) &&
	       !RegDeleteTreeA(mirror.baselines, key->leaf.chars);
}

static void send_changes(void)
{
	bool changed = WaitForSingleObject(mirror.changed, 0) == WAIT_OBJECT_0;

	if (changed) {
		ResetEvent(mirror.changed);
		RegNotifyChangeKeyValue(mirror.control_set, TRUE,
					REG_NOTIFY_CHANGE_NAME | REG_NOTIFY_CHANGE_LAST_SET,
					mirror.changed, TRUE);
	}
	if (!changed && !mirror.unsent)
		return;
	mirror.passes++;
	mirror.unsent = !each_key(CLASS_PATH, send_values, NULL) ||
			!each_key(BASELINES_PATH, send_if_deleted, NULL);
}

void mirror_flush(void)
{
	if (!mirror.fetched)
		return;
	AcquireSRWLockExclusive(&mirror.lock);
	send_changes();
	ReleaseSRWLockExclusive(&mirror.lock);
}

/* From the provider to Wine. */

static bool next_item(struct items *items, struct item *item)
{
	size_t left = (size_t)(items->end - items->at);

	if (left < sizeof(item->header))
		return false;
	memcpy(&item->header, items->at, sizeof(item->header));
	if ((uint64_t)item->header.name_length + item->header.data_length + sizeof(item->header) >
	    left)
		return false;
	item->name = items->at + sizeof(item->header);
	item->data = item->name + item->header.name_length;
	items->at = item->data + item->header.data_length;
	return true;
}

static bool next_value(struct items *values, WCHAR name[NAME_CHARS_MAX], struct value *value)
{
	struct item item;

	if (!next_item(values, &item))
		return false;
	name[MultiByteToWideChar(CP_UTF8, 0, item.name, (int)item.header.name_length, name,
				 NAME_CHARS_MAX - 1)] = L'\0';
	*value = (struct value){ item.header.type, item.header.data_length, (BYTE *)item.data };
	return true;
}

static bool next_key(struct items *items, struct leaf *leaf, struct items *values)
{
	struct item key, value;
	const char *start;

	if (!next_item(items, &key))
		return false;
	for (start = key.data; start > key.name && start[-1] != '\\';)
		start--;
	*leaf = (struct leaf){ "" };
	append(leaf->chars, &leaf->chars[sizeof(leaf->chars) - 1], start,
	       (size_t)(key.data - start));
	values->at = items->at;
	while (key.header.type-- && next_item(items, &value))
		;
	values->end = items->at;
	return true;
}

static void take_value(struct key *key, const WCHAR *name, const struct value *value)
{
	struct value before;

	if (read_value(key->baseline, name, &before) && !same(&before, value)) {
		replace_value(key->wine, name, &before, value);
		write_value(key->baseline, name, value);
	}
	free(before.bytes);
}

static bool drop_value_if_unlisted(struct key *key, const WCHAR *name, const void *context)
{
	struct items values = *(const struct items *)context;
	WCHAR listed[NAME_CHARS_MAX];
	struct value value;

	while (next_value(&values, listed, &value))
		if (CompareStringOrdinal(listed, -1, name, -1, TRUE) == CSTR_EQUAL)
			return true;
	take_value(key, name, &(struct value){ 0 });
	return true;
}

static bool take_key(struct key *key, const void *context)
{
	struct items values = *(const struct items *)context;
	WCHAR name[NAME_CHARS_MAX];
	struct value value;

	/* A program has just deleted it. */
	if (!key->wine && key->baseline)
		return true;
	if (!key->wine)
		key->wine = create_key(HKEY_LOCAL_MACHINE, BELOW_HKLM(key->path));
	if (key->wine && !key->baseline)
		key->baseline = create_key(mirror.baselines, key->leaf.chars);
	if (!key->baseline)
		return true;
	while (next_value(&values, name, &value))
		take_value(key, name, &value);
	each_value(key, key->baseline, drop_value_if_unlisted, context);
	if (!key->ours)
		close_key(create_key(key->baseline, OURS));
	return true;
}

static bool drop_key_if_unlisted(struct key *key, const void *context)
{
	struct items items = *(const struct items *)context, values;
	struct leaf leaf;

	if (!key->ours)
		return true;
	while (next_key(&items, &leaf, &values))
		if (!strcmp(leaf.chars, key->leaf.chars))
			return true;
	RegDeleteTreeA(mirror.baselines, key->leaf.chars);
	RegDeleteTreeA(HKEY_LOCAL_MACHINE, BELOW_HKLM(key->path));
	return true;
}

static void take_keys(struct items items)
{
	struct items values;
	struct leaf leaf;

	each_key(BASELINES_PATH, drop_key_if_unlisted, &items);
	/*
	 * Anyone may be listening in the relay's place. A name such as "parameters" would change a
	 * baseline without its key, and the difference would later be sent as this user's change.
	 */
	while (next_key(&items, &leaf, &values))
		if (is_card_number(leaf) || !strcmp(leaf.chars, SERVICE_LEAF))
			visit_key(leaf, take_key, &values);
}

/* The provider's values, and the pass over Wine's changes that they came after. */
struct fetch {
	unsigned int pass;
	uint32_t size;
	char items[RELAY_OUTPUT_MAX];
};

/* Lookups go on meanwhile. Returns whether it has taken the values over. */
static bool fetch_values(struct fetch *fetch, const struct fetch *taken)
{
	struct relay_request request = { .magic = RELAY_REGISTRY_MAGIC,
					 .code = OP_OUR_VALUES,
					 .output_length = sizeof(fetch->items) };
	struct relay_reply reply;
	bool current;

	AcquireSRWLockExclusive(&mirror.lock);
	send_changes();
	fetch->pass = mirror.passes;
	ReleaseSRWLockExclusive(&mirror.lock);

	reply = link_exchange(&request, fetch->items);
	fetch->size = reply.returned;
	if (reply.error || (fetch->pass == taken->pass && fetch->size == taken->size &&
			    !memcmp(fetch->items, taken->items, fetch->size)))
		return false;

	AcquireSRWLockExclusive(&mirror.lock);
	current = fetch->pass == mirror.passes && !mirror.unsent;
	if (current)
		take_keys((struct items){ fetch->items, fetch->items + fetch->size });
	ReleaseSRWLockExclusive(&mirror.lock);
	return current;
}

static unsigned long __stdcall keep_in_step(void *context)
{
	static struct fetch fetches[2];

	for (bool turn = false;;) {
		turn ^= fetch_values(&fetches[turn], &fetches[!turn]);
		SetEvent(mirror.fetched);
		if (WaitForSingleObject(mirror.changed, FETCH_PERIOD_MS) == WAIT_OBJECT_0)
			Sleep(SETTLE_MS);
	}
	return 0;
}

static bool copy_to_baseline(struct key *key, const WCHAR *name, const void *context)
{
	struct value value;

	if (read_value(key->wine, name, &value))
		write_value(key->baseline, name, &value);
	free(value.bytes);
	return true;
}

/* What a prefix held before it had this driver never had any effect, and must not have one now. */
static bool make_baseline(struct key *key, const void *context)
{
	if (key->wine)
		key->baseline = create_key(mirror.baselines, key->leaf.chars);
	return !key->baseline || each_value(key, key->wine, copy_to_baseline, NULL);
}

void mirror_start(void)
{
	DWORD disposition;
	HMODULE self;

	if (mirror.fetched ||
	    RegCreateKeyExA(HKEY_LOCAL_MACHINE, BELOW_HKLM(BASELINES_PATH), 0, NULL, 0,
			    KEY_ALL_ACCESS, NULL, &mirror.baselines, &disposition))
		return;
	if (disposition == REG_CREATED_NEW_KEY)
		each_key(CLASS_PATH, make_baseline, NULL);
	mirror.control_set = open_key(HKEY_LOCAL_MACHINE, BELOW_HKLM(CONTROL_SET_PATH));
	mirror.changed = CreateEventW(NULL, TRUE, TRUE, NULL);
	mirror.fetched = CreateEventW(NULL, TRUE, FALSE, NULL);
	/* The thread outlives a driver that is unloaded. */
	GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
			   (const void *)&mirror, &self);
	/* The program that Wine is starting may read its settings at once. */
	if (link_defer(keep_in_step, NULL))
		WaitForSingleObject(mirror.fetched, FIRST_FETCH_WAIT_MS);
}
