// SPDX-License-Identifier: MIT
/*
 * device_ask [CODE INPUT-HEX OUTPUT-LENGTH]...
 *
 * Sends requests to \\.\ibat, and prints for each its output in hexadecimal, or "error N". It
 * builds for Windows too.
 */
#include <stdio.h>
#include <windows.h>

#define UNTOUCHED 0xaa

static DWORD parse_hex(const char *text, UCHAR *bytes, DWORD size)
{
	DWORD length = 0;

	for (; length < size && text[0] && text[1]; text += 2)
		bytes[length++] = (UCHAR)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	return length;
}

static void ask(HANDLE device, char **words)
{
	static UCHAR input[256], output[4096];
	DWORD input_length = parse_hex(words[1], input, sizeof(input));
	DWORD output_length = (DWORD)strtoul(words[2], NULL, 0) % sizeof(output);
	DWORD returned = 0;

	memset(output, UNTOUCHED, sizeof(output));
	if (!DeviceIoControl(device, (DWORD)strtoul(words[0], NULL, 0), input, input_length, output,
			     output_length, &returned, NULL))
		printf("error %u", (unsigned int)GetLastError());
	for (DWORD i = 0; i < sizeof(output); i++)
		if (i < returned || output[i] != UNTOUCHED)
			printf(i < returned ? "%02x" : " stray %02x", output[i]);
	printf("\n");
}

int main(int argc, char **argv)
{
	HANDLE device =
		CreateFileA("\\\\.\\ibat", MAXIMUM_ALLOWED, 0, NULL, OPEN_EXISTING, 0, NULL);

	if (device == INVALID_HANDLE_VALUE) {
		printf("open error %u\n", (unsigned int)GetLastError());
		return 0;
	}
	for (int i = 1; i + 2 < argc; i += 3)
		ask(device, argv + i);
	return !CloseHandle(device);
}
