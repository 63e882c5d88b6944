// SPDX-License-Identifier: MIT
/* The Reg* calls. Each pair differs only in its characters. */
#include "common/recode.h"
#include "ioctl-shim/registry_key.h"

static const struct charset narrow = { UTF8, sizeof(CHAR) };
static const struct charset wide = { "WCHAR_T", sizeof(WCHAR) };

/* Keys have no class here, and no time of last writing. */
static void no_class(const struct charset *charset, void *key_class, DWORD *length,
		     FILETIME *written)
{
	if (key_class && length && *length)
		memset(key_class, 0, charset->width);
	put(length, 0);
	if (written)
		*written = (FILETIME){ 0 };
}

static LSTATUS set_key_value(const struct charset *charset, HKEY key, const void *subkey,
			     const void *name, DWORD type, const void *data, DWORD size)
{
	HKEY opened;
	LSTATUS status = key_create(charset, key, subkey, KEY_SET_VALUE, &opened, NULL);

	if (status)
		return status;
	status = key_set_value(charset, opened, name, type, data, size);
	key_close(opened);
	return status;
}

LSTATUS RegOpenKeyExA(HKEY key, LPCSTR subkey, DWORD options, REGSAM access, PHKEY opened)
{
	return key_open(&narrow, key, subkey, access, opened);
}

LSTATUS RegOpenKeyExW(HKEY key, LPCWSTR subkey, DWORD options, REGSAM access, PHKEY opened)
{
	return key_open(&wide, key, subkey, access, opened);
}

LSTATUS RegOpenKeyA(HKEY key, LPCSTR subkey, PHKEY opened)
{
	return key_open(&narrow, key, subkey, MAXIMUM_ALLOWED, opened);
}

LSTATUS RegOpenKeyW(HKEY key, LPCWSTR subkey, PHKEY opened)
{
	return key_open(&wide, key, subkey, MAXIMUM_ALLOWED, opened);
}

LSTATUS RegCreateKeyExA(HKEY key, LPCSTR subkey, DWORD reserved, LPSTR key_class, DWORD options,
			REGSAM access, LPSECURITY_ATTRIBUTES security, PHKEY opened,
			LPDWORD disposition)
{
	return key_create(&narrow, key, subkey, access, opened, disposition);
}

LSTATUS RegCreateKeyExW(HKEY key, LPCWSTR subkey, DWORD reserved, LPWSTR key_class, DWORD options,
			REGSAM access, LPSECURITY_ATTRIBUTES security, PHKEY opened,
			LPDWORD disposition)
{
	return key_create(&wide, key, subkey, access, opened, disposition);
}

LSTATUS RegCreateKeyA(HKEY key, LPCSTR subkey, PHKEY opened)
{
	return key_create(&narrow, key, subkey, MAXIMUM_ALLOWED, opened, NULL);
}

LSTATUS RegCreateKeyW(HKEY key, LPCWSTR subkey, PHKEY opened)
{
	return key_create(&wide, key, subkey, MAXIMUM_ALLOWED, opened, NULL);
}

LSTATUS RegDeleteKeyA(HKEY key, LPCSTR subkey)
{
	return key_delete(&narrow, key, subkey);
}

LSTATUS RegDeleteKeyW(HKEY key, LPCWSTR subkey)
{
	return key_delete(&wide, key, subkey);
}

LSTATUS RegEnumKeyExA(HKEY key, DWORD index, LPSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPSTR key_class, LPDWORD class_length, PFILETIME written)
{
	no_class(&narrow, key_class, class_length, written);
	return key_enumerate(&narrow, key, OP_KEY_ENUMERATE, index, name, name_length, NULL);
}

LSTATUS RegEnumKeyExW(HKEY key, DWORD index, LPWSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPWSTR key_class, LPDWORD class_length, PFILETIME written)
{
	no_class(&wide, key_class, class_length, written);
	return key_enumerate(&wide, key, OP_KEY_ENUMERATE, index, name, name_length, NULL);
}

LSTATUS RegEnumKeyA(HKEY key, DWORD index, LPSTR name, DWORD name_length)
{
	return key_enumerate(&narrow, key, OP_KEY_ENUMERATE, index, name, &name_length, NULL);
}

LSTATUS RegEnumKeyW(HKEY key, DWORD index, LPWSTR name, DWORD name_length)
{
	return key_enumerate(&wide, key, OP_KEY_ENUMERATE, index, name, &name_length, NULL);
}

LSTATUS RegQueryInfoKeyA(HKEY key, LPSTR key_class, LPDWORD class_length, LPDWORD reserved,
			 LPDWORD subkeys, LPDWORD longest_subkey_name, LPDWORD longest_class,
			 LPDWORD values, LPDWORD longest_value_name, LPDWORD longest_data,
			 LPDWORD security_size, PFILETIME written)
{
	no_class(&narrow, key_class, class_length, written);
	put(longest_class, 0);
	put(security_size, 0);
	return key_query_info(key, subkeys, longest_subkey_name, values, longest_value_name,
			      longest_data);
}

LSTATUS RegQueryInfoKeyW(HKEY key, LPWSTR key_class, LPDWORD class_length, LPDWORD reserved,
			 LPDWORD subkeys, LPDWORD longest_subkey_name, LPDWORD longest_class,
			 LPDWORD values, LPDWORD longest_value_name, LPDWORD longest_data,
			 LPDWORD security_size, PFILETIME written)
{
	no_class(&wide, key_class, class_length, written);
	put(longest_class, 0);
	put(security_size, 0);
	return key_query_info(key, subkeys, longest_subkey_name, values, longest_value_name,
			      longest_data);
}

LSTATUS RegQueryValueExA(HKEY key, LPCSTR name, LPDWORD reserved, LPDWORD type, LPBYTE data,
			 LPDWORD size)
{
	return key_query_value(&narrow, key, NULL, name,
			       &(struct value_out){ RRF_RT_ANY, type, data, size });
}

LSTATUS RegQueryValueExW(HKEY key, LPCWSTR name, LPDWORD reserved, LPDWORD type, LPBYTE data,
			 LPDWORD size)
{
	return key_query_value(&wide, key, NULL, name,
			       &(struct value_out){ RRF_RT_ANY, type, data, size });
}

LSTATUS RegGetValueA(HKEY key, LPCSTR subkey, LPCSTR name, DWORD flags, LPDWORD type, PVOID data,
		     LPDWORD size)
{
	return key_query_value(&narrow, key, subkey, name,
			       &(struct value_out){ flags, type, data, size });
}

LSTATUS RegGetValueW(HKEY key, LPCWSTR subkey, LPCWSTR name, DWORD flags, LPDWORD type, PVOID data,
		     LPDWORD size)
{
	return key_query_value(&wide, key, subkey, name,
			       &(struct value_out){ flags, type, data, size });
}

LSTATUS RegEnumValueA(HKEY key, DWORD index, LPSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPDWORD type, LPBYTE data, LPDWORD size)
{
	return key_enumerate(&narrow, key, OP_VALUE_ENUMERATE, index, name, name_length,
			     &(struct value_out){ RRF_RT_ANY, type, data, size });
}

LSTATUS RegEnumValueW(HKEY key, DWORD index, LPWSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPDWORD type, LPBYTE data, LPDWORD size)
{
	return key_enumerate(&wide, key, OP_VALUE_ENUMERATE, index, name, name_length,
			     &(struct value_out){ RRF_RT_ANY, type, data, size });
}

LSTATUS RegSetValueExA(HKEY key, LPCSTR name, DWORD reserved, DWORD type, const BYTE *data,
		       DWORD size)
{
	return key_set_value(&narrow, key, name, type, data, size);
}

LSTATUS RegSetValueExW(HKEY key, LPCWSTR name, DWORD reserved, DWORD type, const BYTE *data,
		       DWORD size)
{
	return key_set_value(&wide, key, name, type, data, size);
}

LSTATUS RegSetKeyValueA(HKEY key, LPCSTR subkey, LPCSTR name, DWORD type, LPCVOID data, DWORD size)
{
	return set_key_value(&narrow, key, subkey, name, type, data, size);
}

LSTATUS RegSetKeyValueW(HKEY key, LPCWSTR subkey, LPCWSTR name, DWORD type, LPCVOID data,
			DWORD size)
{
	return set_key_value(&wide, key, subkey, name, type, data, size);
}

LSTATUS RegDeleteValueA(HKEY key, LPCSTR name)
{
	return key_delete_value(&narrow, key, name);
}

LSTATUS RegDeleteValueW(HKEY key, LPCWSTR name)
{
	return key_delete_value(&wide, key, name);
}

/* Every change is on disk before its call returns. */
LSTATUS RegFlushKey(HKEY key)
{
	return key_query_info(key, NULL, NULL, NULL, NULL, NULL);
}

LSTATUS RegCloseKey(HKEY key)
{
	return key_close(key);
}
