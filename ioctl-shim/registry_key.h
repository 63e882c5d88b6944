/* SPDX-License-Identifier: MIT */
/* What the Reg* calls do, for either kind of character. A NULL subkey or name is an empty one. */
#ifndef IOCTL_SHIM_REGISTRY_KEY_H
#define IOCTL_SHIM_REGISTRY_KEY_H

#include <windows.h>

#include "common/protocol_registry.h"

struct charset {
	const char *name; /* iconv's */
	size_t width;
};

/* Where a caller wants a value. Each pointer may be NULL. */
struct value_out {
	DWORD allowed_types; /* RRF_RT_* */
	DWORD *type;
	void *data;
	DWORD *size;
};

static inline void put(DWORD *optional, DWORD value)
{
	if (optional)
		*optional = value;
}

LSTATUS key_open(const struct charset *charset, HKEY key, const void *subkey, REGSAM access,
		 HKEY *opened);
LSTATUS key_create(const struct charset *charset, HKEY key, const void *subkey, REGSAM access,
		   HKEY *opened, DWORD *disposition);
LSTATUS key_close(HKEY key);
LSTATUS key_delete(const struct charset *charset, HKEY key, const void *subkey);

LSTATUS key_query_info(HKEY key, DWORD *subkeys, DWORD *longest_subkey_name, DWORD *values,
		       DWORD *longest_value_name, DWORD *longest_data);

/* For subkeys, value is NULL. */
LSTATUS key_enumerate(const struct charset *charset, HKEY key, enum registry_operation operation,
		      DWORD index, void *name, DWORD *name_length, const struct value_out *value);

LSTATUS key_query_value(const struct charset *charset, HKEY key, const void *subkey,
			const void *name, const struct value_out *value);
LSTATUS key_set_value(const struct charset *charset, HKEY key, const void *name, DWORD type,
		      const void *data, DWORD size);
LSTATUS key_delete_value(const struct charset *charset, HKEY key, const void *name);

#endif
