/* SPDX-License-Identifier: MIT */
/* The provider's registry. Text is UTF-8 in the A calls and wchar_t in the W calls, data included.
 */
#ifndef IBAT_WIN32_WINREG_H
#define IBAT_WIN32_WINREG_H

#include <winbase.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct HKEY__ *HKEY, **PHKEY;
typedef LONG LSTATUS;
typedef DWORD REGSAM;

typedef struct _FILETIME {
	DWORD dwLowDateTime;
	DWORD dwHighDateTime;
} FILETIME, *PFILETIME, *LPFILETIME;

#define HKEY_CLASSES_ROOT ((HKEY)(LONG_PTR)(LONG)0x80000000)
#define HKEY_CURRENT_USER ((HKEY)(LONG_PTR)(LONG)0x80000001)
#define HKEY_LOCAL_MACHINE ((HKEY)(LONG_PTR)(LONG)0x80000002)
#define HKEY_USERS ((HKEY)(LONG_PTR)(LONG)0x80000003)
#define HKEY_CURRENT_CONFIG ((HKEY)(LONG_PTR)(LONG)0x80000005)

#define KEY_QUERY_VALUE 0x0001
#define KEY_SET_VALUE 0x0002
#define KEY_CREATE_SUB_KEY 0x0004
#define KEY_ENUMERATE_SUB_KEYS 0x0008
#define KEY_NOTIFY 0x0010
#define KEY_WOW64_64KEY 0x0100
#define KEY_WOW64_32KEY 0x0200
#define KEY_READ 0x20019
#define KEY_EXECUTE KEY_READ
#define KEY_WRITE 0x20006
#define KEY_ALL_ACCESS 0xF003F

#define REG_NONE 0
#define REG_SZ 1
#define REG_EXPAND_SZ 2
#define REG_BINARY 3
#define REG_DWORD 4
#define REG_DWORD_LITTLE_ENDIAN 4
#define REG_DWORD_BIG_ENDIAN 5
#define REG_MULTI_SZ 7
#define REG_QWORD 11

#define REG_OPTION_NON_VOLATILE 0
#define REG_CREATED_NEW_KEY 1
#define REG_OPENED_EXISTING_KEY 2

#define RRF_RT_REG_NONE 0x01
#define RRF_RT_REG_SZ 0x02
#define RRF_RT_REG_EXPAND_SZ 0x04
#define RRF_RT_REG_BINARY 0x08
#define RRF_RT_REG_DWORD 0x10
#define RRF_RT_REG_MULTI_SZ 0x20
#define RRF_RT_REG_QWORD 0x40
#define RRF_RT_DWORD (RRF_RT_REG_BINARY | RRF_RT_REG_DWORD)
#define RRF_RT_ANY 0xffff
#define RRF_NOEXPAND 0x10000000

#define ERROR_UNSUPPORTED_TYPE 1630

LSTATUS RegOpenKeyExA(HKEY key, LPCSTR subkey, DWORD options, REGSAM access, PHKEY opened)
	IBAT_WIN32_CALL(RegOpenKeyExA);
LSTATUS RegOpenKeyExW(HKEY key, LPCWSTR subkey, DWORD options, REGSAM access, PHKEY opened)
	IBAT_WIN32_CALL(RegOpenKeyExW);
#define RegOpenKeyEx IBAT_WIN32_A_OR_W(RegOpenKeyEx)

LSTATUS RegOpenKeyA(HKEY key, LPCSTR subkey, PHKEY opened) IBAT_WIN32_CALL(RegOpenKeyA);
LSTATUS RegOpenKeyW(HKEY key, LPCWSTR subkey, PHKEY opened) IBAT_WIN32_CALL(RegOpenKeyW);
#define RegOpenKey IBAT_WIN32_A_OR_W(RegOpenKey)

LSTATUS RegCreateKeyExA(HKEY key, LPCSTR subkey, DWORD reserved, LPSTR key_class, DWORD options,
			REGSAM access, LPSECURITY_ATTRIBUTES security, PHKEY opened,
			LPDWORD disposition) IBAT_WIN32_CALL(RegCreateKeyExA);
LSTATUS RegCreateKeyExW(HKEY key, LPCWSTR subkey, DWORD reserved, LPWSTR key_class, DWORD options,
			REGSAM access, LPSECURITY_ATTRIBUTES security, PHKEY opened,
			LPDWORD disposition) IBAT_WIN32_CALL(RegCreateKeyExW);
#define RegCreateKeyEx IBAT_WIN32_A_OR_W(RegCreateKeyEx)

LSTATUS RegCreateKeyA(HKEY key, LPCSTR subkey, PHKEY opened) IBAT_WIN32_CALL(RegCreateKeyA);
LSTATUS RegCreateKeyW(HKEY key, LPCWSTR subkey, PHKEY opened) IBAT_WIN32_CALL(RegCreateKeyW);
#define RegCreateKey IBAT_WIN32_A_OR_W(RegCreateKey)

LSTATUS RegDeleteKeyA(HKEY key, LPCSTR subkey) IBAT_WIN32_CALL(RegDeleteKeyA);
LSTATUS RegDeleteKeyW(HKEY key, LPCWSTR subkey) IBAT_WIN32_CALL(RegDeleteKeyW);
#define RegDeleteKey IBAT_WIN32_A_OR_W(RegDeleteKey)

LSTATUS RegEnumKeyExA(HKEY key, DWORD index, LPSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPSTR key_class, LPDWORD class_length, PFILETIME written)
	IBAT_WIN32_CALL(RegEnumKeyExA);
LSTATUS RegEnumKeyExW(HKEY key, DWORD index, LPWSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPWSTR key_class, LPDWORD class_length, PFILETIME written)
	IBAT_WIN32_CALL(RegEnumKeyExW);
#define RegEnumKeyEx IBAT_WIN32_A_OR_W(RegEnumKeyEx)

LSTATUS RegEnumKeyA(HKEY key, DWORD index, LPSTR name, DWORD name_length)
	IBAT_WIN32_CALL(RegEnumKeyA);
LSTATUS RegEnumKeyW(HKEY key, DWORD index, LPWSTR name, DWORD name_length)
	IBAT_WIN32_CALL(RegEnumKeyW);
#define RegEnumKey IBAT_WIN32_A_OR_W(RegEnumKey)

LSTATUS RegQueryInfoKeyA(HKEY key, LPSTR key_class, LPDWORD class_length, LPDWORD reserved,
			 LPDWORD subkeys, LPDWORD longest_subkey_name, LPDWORD longest_class,
			 LPDWORD values, LPDWORD longest_value_name, LPDWORD longest_data,
			 LPDWORD security_size, PFILETIME written)
	IBAT_WIN32_CALL(RegQueryInfoKeyA);
LSTATUS RegQueryInfoKeyW(HKEY key, LPWSTR key_class, LPDWORD class_length, LPDWORD reserved,
			 LPDWORD subkeys, LPDWORD longest_subkey_name, LPDWORD longest_class,
			 LPDWORD values, LPDWORD longest_value_name, LPDWORD longest_data,
			 LPDWORD security_size, PFILETIME written)
	IBAT_WIN32_CALL(RegQueryInfoKeyW);
#define RegQueryInfoKey IBAT_WIN32_A_OR_W(RegQueryInfoKey)

LSTATUS RegQueryValueExA(HKEY key, LPCSTR name, LPDWORD reserved, LPDWORD type, LPBYTE data,
			 LPDWORD size) IBAT_WIN32_CALL(RegQueryValueExA);
LSTATUS RegQueryValueExW(HKEY key, LPCWSTR name, LPDWORD reserved, LPDWORD type, LPBYTE data,
			 LPDWORD size) IBAT_WIN32_CALL(RegQueryValueExW);
#define RegQueryValueEx IBAT_WIN32_A_OR_W(RegQueryValueEx)

LSTATUS RegGetValueA(HKEY key, LPCSTR subkey, LPCSTR name, DWORD flags, LPDWORD type, PVOID data,
		     LPDWORD size) IBAT_WIN32_CALL(RegGetValueA);
LSTATUS RegGetValueW(HKEY key, LPCWSTR subkey, LPCWSTR name, DWORD flags, LPDWORD type, PVOID data,
		     LPDWORD size) IBAT_WIN32_CALL(RegGetValueW);
#define RegGetValue IBAT_WIN32_A_OR_W(RegGetValue)

LSTATUS RegEnumValueA(HKEY key, DWORD index, LPSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPDWORD type, LPBYTE data, LPDWORD size) IBAT_WIN32_CALL(RegEnumValueA);
LSTATUS RegEnumValueW(HKEY key, DWORD index, LPWSTR name, LPDWORD name_length, LPDWORD reserved,
		      LPDWORD type, LPBYTE data, LPDWORD size) IBAT_WIN32_CALL(RegEnumValueW);
#define RegEnumValue IBAT_WIN32_A_OR_W(RegEnumValue)

LSTATUS RegSetValueExA(HKEY key, LPCSTR name, DWORD reserved, DWORD type, const BYTE *data,
		       DWORD size) IBAT_WIN32_CALL(RegSetValueExA);
LSTATUS RegSetValueExW(HKEY key, LPCWSTR name, DWORD reserved, DWORD type, const BYTE *data,
		       DWORD size) IBAT_WIN32_CALL(RegSetValueExW);
#define RegSetValueEx IBAT_WIN32_A_OR_W(RegSetValueEx)

LSTATUS RegSetKeyValueA(HKEY key, LPCSTR subkey, LPCSTR name, DWORD type, LPCVOID data, DWORD size)
	IBAT_WIN32_CALL(RegSetKeyValueA);
LSTATUS RegSetKeyValueW(HKEY key, LPCWSTR subkey, LPCWSTR name, DWORD type, LPCVOID data,
			DWORD size) IBAT_WIN32_CALL(RegSetKeyValueW);
#define RegSetKeyValue IBAT_WIN32_A_OR_W(RegSetKeyValue)

LSTATUS RegDeleteValueA(HKEY key, LPCSTR name) IBAT_WIN32_CALL(RegDeleteValueA);
LSTATUS RegDeleteValueW(HKEY key, LPCWSTR name) IBAT_WIN32_CALL(RegDeleteValueW);
#define RegDeleteValue IBAT_WIN32_A_OR_W(RegDeleteValue)

LSTATUS RegFlushKey(HKEY key) IBAT_WIN32_CALL(RegFlushKey);
LSTATUS RegCloseKey(HKEY key) IBAT_WIN32_CALL(RegCloseKey);

#ifdef __cplusplus
}
#endif

#endif
