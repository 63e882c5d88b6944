// SPDX-License-Identifier: MIT
/*
 * Uses the registry as a Windows program would. It builds with MinGW too, so that Wine's answers
 * can vouch for what is expected here.
 */
#include <stdio.h>
#include <windows.h>

#define PARAMETERS "SYSTEM\\CurrentControlSet\\Services\\ipoib\\Parameters"
#define SCRATCH "Software\\ibat test"

#define EXPECT(actual, expected) expect((long)(actual), (long)(expected), #actual, __LINE__)
#define OK(call) EXPECT(call, ERROR_SUCCESS)

static int failures;

static void expect(long actual, long expected, const char *what, int line)
{
	if (actual == expected)
		return;
	fprintf(stderr, "line %d: %s is %d, not %d\n", line, what, (int)actual, (int)expected);
	failures++;
}

static void check_strings(HKEY key)
{
	static const WCHAR list[] = L"one\0two\0";
	WCHAR wide[16];
	char narrow[16];
	DWORD type, size = 0;

	OK(RegSetValueExA(key, "Text", 0, REG_SZ, (const BYTE *)"a\"b\n", 4));
	OK(RegQueryValueExW(key, L"TEXT", NULL, &type, NULL, &size));
	EXPECT(type, REG_SZ);
	EXPECT(size, 5 * sizeof(WCHAR));
	size--;
	EXPECT(RegQueryValueExW(key, L"text", NULL, NULL, (BYTE *)wide, &size), ERROR_MORE_DATA);
	OK(RegQueryValueExW(key, L"text", NULL, NULL, (BYTE *)wide, &size));
	EXPECT(wcscmp(wide, L"a\"b\n"), 0);

	OK(RegSetValueExW(key, NULL, 0, REG_MULTI_SZ, (const BYTE *)list, sizeof(list)));
	size = sizeof(narrow);
	OK(RegQueryValueExA(key, "", NULL, &type, (BYTE *)narrow, &size));
	EXPECT(size, 9);
	EXPECT(memcmp(narrow, "one\0two\0", 9), 0);
	OK(RegDeleteValueW(key, NULL));
	EXPECT(RegDeleteValueA(key, ""), ERROR_FILE_NOT_FOUND);
}

static void check_subkeys(HKEY key)
{
	DWORD number = 0x01020304, size = sizeof(number), length = 3, subkeys, values;
	WCHAR name[8];

	OK(RegSetKeyValueW(key, L"Sub", L"\u00e9", REG_DWORD, &number, size));
	number = 0;
	OK(RegGetValueW(key, L"sub", L"\u00e9", RRF_RT_REG_DWORD, NULL, &number, &size));
	EXPECT(number, 0x01020304);
	EXPECT(RegGetValueW(key, L"sub", L"\u00e9", RRF_RT_REG_SZ, NULL, NULL, &size),
	       ERROR_UNSUPPORTED_TYPE);

	OK(RegQueryInfoKeyA(key, NULL, NULL, NULL, &subkeys, NULL, NULL, &values, NULL, NULL, NULL,
			    NULL));
	EXPECT(subkeys, 1);
	EXPECT(values, 1);
	EXPECT(RegEnumKeyExW(key, 0, name, &length, NULL, NULL, NULL, NULL), ERROR_MORE_DATA);
	length = 4;
	OK(RegEnumKeyExW(key, 0, name, &length, NULL, NULL, NULL, NULL));
	EXPECT(length, 3);
	EXPECT(wcscmp(name, L"Sub"), 0);
	EXPECT(RegEnumKeyW(key, 1, name, 8), ERROR_NO_MORE_ITEMS);
	length = 8;
	OK(RegEnumValueW(key, 0, name, &length, NULL, NULL, NULL, &size));
	EXPECT(wcscmp(name, L"Text"), 0);
	EXPECT(size, 5 * sizeof(WCHAR));
	EXPECT(RegEnumValueW(key, 1, name, &length, NULL, NULL, NULL, NULL), ERROR_NO_MORE_ITEMS);

	EXPECT(RegDeleteKeyA(HKEY_LOCAL_MACHINE, SCRATCH), ERROR_ACCESS_DENIED);
	OK(RegDeleteKeyW(key, L"SUB"));
	EXPECT(RegDeleteKeyW(key, L"SUB"), ERROR_FILE_NOT_FOUND);
}

static void check_handles(void)
{
	HKEY key;

	OK(RegOpenKeyExA(HKEY_LOCAL_MACHINE, SCRATCH, 0, KEY_READ, &key));
	EXPECT(RegSetValueExA(key, "x", 0, REG_BINARY, NULL, 0), ERROR_ACCESS_DENIED);
	EXPECT(RegQueryValueExA(key, "x", NULL, NULL, NULL, NULL), ERROR_FILE_NOT_FOUND);
	OK(RegCloseKey(key));
	EXPECT(RegCloseKey(key), ERROR_INVALID_HANDLE);
	EXPECT(RegQueryValueExA(key, "Text", NULL, NULL, NULL, NULL), ERROR_INVALID_HANDLE);
	EXPECT(RegQueryValueExA(NULL, "Text", NULL, NULL, NULL, NULL), ERROR_INVALID_HANDLE);
	OK(RegCloseKey(HKEY_LOCAL_MACHINE));
}

static void check_calls(void)
{
	DWORD disposition;
	HKEY key;

	EXPECT(RegOpenKeyA(HKEY_LOCAL_MACHINE, SCRATCH, &key), ERROR_FILE_NOT_FOUND);
	for (DWORD expected = REG_CREATED_NEW_KEY; expected <= REG_OPENED_EXISTING_KEY;
	     expected++) {
		OK(RegCreateKeyExA(HKEY_LOCAL_MACHINE, SCRATCH, 0, NULL, REG_OPTION_NON_VOLATILE,
				   KEY_ALL_ACCESS, NULL, &key, &disposition));
		EXPECT(disposition, expected);
		OK(RegCloseKey(key));
	}
	OK(RegCreateKeyW(HKEY_LOCAL_MACHINE, L"" SCRATCH, &key));
	check_strings(key);
	check_subkeys(key);
	check_handles();
	OK(RegFlushKey(key));
	OK(RegCloseKey(key));
	OK(RegDeleteKeyA(HKEY_LOCAL_MACHINE, SCRATCH));
}

static LSTATUS set_path_source(DWORD source)
{
	HKEY key;
	LSTATUS status = RegOpenKeyEx(HKEY_LOCAL_MACHINE, TEXT(PARAMETERS), 0, KEY_WRITE, &key);

	if (status)
		return status;
	status = RegSetValueEx(key, TEXT("PathRecordSource"), 0, REG_DWORD, (BYTE *)&source,
			       sizeof(source));
	RegCloseKey(key);
	return status;
}

/* With a number, sets PathRecordSource to it and prints the status. */
int main(int argc, char **argv)
{
	if (argc > 1)
		printf("%d\n", (int)set_path_source((DWORD)strtoul(argv[1], NULL, 10)));
	else
		check_calls();
	return failures > 0;
}
