/* SPDX-License-Identifier: MIT */
/* What the programs in this directory share. They build as they are on Linux and for Windows. */
#ifndef TEST_LEGACY_SHOW_H
#define TEST_LEGACY_SHOW_H

#include <stdio.h>

static inline void show(const char *name, const void *bytes, size_t length)
{
	size_t i;

	printf("%s ", name);
	for (i = 0; i < length; i++)
		printf("%02x", ((const UCHAR *)bytes)[i]);
	printf("\n");
}

/* Prints the path, or the error. */
static inline void show_path(const char *name, HRESULT result, const void *path)
{
	if (FAILED(result))
		printf("%s 0x%08x\n", name, (unsigned int)result);
	else
		show(name, path, 64);
}

static inline HANDLE open_device(void)
{
	return CreateFileW(L"\\\\.\\ibat", GENERIC_READ | GENERIC_WRITE,
			   FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING,
			   FILE_ATTRIBUTE_NORMAL, NULL);
}

#endif
