/* SPDX-License-Identifier: MIT */
/*
 * The registry's operations. Every request is a struct registry_request, then its scope, name and
 * data. One that changes anything is privileged, and is answered once the change is saved and in
 * effect.
 */
#ifndef COMMON_PROTOCOL_REGISTRY_H
#define COMMON_PROTOCOL_REGISTRY_H

#include <stdbool.h>

#include "common/protocol.h"

/* The service's key, and the one above every network card's. */
#define CONTROL_SET_PATH "HKEY_LOCAL_MACHINE\\SYSTEM\\CurrentControlSet"
#define SERVICE_PATH CONTROL_SET_PATH "\\Services\\ipoib\\Parameters"
#define CLASS_PATH CONTROL_SET_PATH "\\Control\\Class\\{4D36E972-E325-11CE-BFC1-08002BE10318}"

/* The largest .reg file. */
#define REGISTRY_FILE_MAX (8U << 20)

enum registry_operation {
	/*
	 * Settings. The scope is an adapter's number or interface, or empty for the service.
	 * Replies are the JSON of docs/settings.md.
	 */
	OP_SETTINGS_LIST = OP_REGISTRY_FIRST,
	OP_SETTING_GET = 0x101,
	OP_SETTING_SET = 0x102, /* the data is text */
	OP_SETTING_DELETE = 0x103,
	OP_SETTINGS_IMPORT = 0x104, /* the data is a file; the name, for messages, is the file's */
	OP_SETTINGS_EXPORT = 0x105, /* -> a file */

	/* Keys and values, as Windows has them. The scope is a key's full path. */
	OP_KEY_QUERY = 0x110,	  /* -> struct registry_key_info */
	OP_KEY_ENUMERATE = 0x111, /* -> an item, the index'th subkey */
	OP_KEY_CREATE = 0x112,
	OP_KEY_DELETE = 0x113,	    /* with its subkeys */
	OP_VALUE_QUERY = 0x114,	    /* -> an item */
	OP_VALUE_ENUMERATE = 0x115, /* -> an item, the index'th value */
	OP_VALUE_SET = 0x116,
	OP_VALUE_DELETE = 0x117,

	/* Does nothing, but is privileged. */
	OP_MAY_CHANGE = 0x120,

	/*
	 * For keeping another registry in step. Our keys are the service's and our adapters'.
	 * -> for each, an item with its path as the name and its number of values as the type, and
	 * then an item for each of those.
	 */
	OP_OUR_VALUES = 0x121,
	/*
	 * Whether the user whose ID is the index may change this value. It changes nothing. The
	 * cause is IBAT_CAUSE_NOT_FOUND for a value that is no concern of ours.
	 */
	OP_USER_MAY_CHANGE = 0x122,
};

/* Windows' numbers. Others are kept as they come. Text is UTF-16LE, numbers little-endian. */
enum registry_type {
	REGISTRY_STRING = 1,
	REGISTRY_EXPAND_STRING = 2,
	REGISTRY_BINARY = 3,
	REGISTRY_DWORD = 4,
	REGISTRY_MULTI_STRING = 7,
};

static inline bool registry_type_is_text(uint32_t type)
{
	return type == REGISTRY_STRING || type == REGISTRY_EXPAND_STRING ||
	       type == REGISTRY_MULTI_STRING;
}

struct registry_request {
	uint32_t scope_length;
	uint32_t name_length;
	uint32_t data_length;
	uint32_t type;
	uint32_t index;
	char encoding[28]; /* of an imported file with no byte-order mark; NUL-padded; "" is UTF-8
			    */
};

/* Followed by the name, then the data. Past the last index the cause is IBAT_CAUSE_NOT_FOUND. */
struct registry_item {
	uint32_t name_length;
	uint32_t data_length;
	uint32_t type;
};

/* Lengths are in bytes. */
struct registry_key_info {
	uint32_t subkeys;
	uint32_t values;
	uint32_t longest_subkey_name;
	uint32_t longest_value_name;
	uint32_t longest_data;
};

static_assert(sizeof(struct registry_request) == 48, "fixed layout");
static_assert(sizeof(struct registry_item) == 12, "fixed layout");
static_assert(sizeof(struct registry_key_info) == 20, "fixed layout");

#endif
