// SPDX-License-Identifier: MIT
/* The heap and time. */
#include <errno.h>
#include <time.h>
#include <windows.h>

#define NANOSECONDS_PER_SECOND 1000000000

/* Windows' usual frequency. Programs multiply counts by a million, which nanoseconds overflow. */
#define COUNTS_PER_SECOND 10000000

HANDLE GetProcessHeap(void)
{
	static char heap;

	return &heap;
}

LPVOID HeapAlloc(HANDLE heap, DWORD flags, SIZE_T size)
{
	return flags & HEAP_ZERO_MEMORY ? calloc(1, size) : malloc(size);
}

BOOL HeapFree(HANDLE heap, DWORD flags, LPVOID memory)
{
	free(memory);
	return TRUE;
}

BOOL QueryPerformanceCounter(LARGE_INTEGER *count)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	count->QuadPart = (LONGLONG)now.tv_sec * COUNTS_PER_SECOND +
			  now.tv_nsec / (NANOSECONDS_PER_SECOND / COUNTS_PER_SECOND);
	return TRUE;
}

BOOL QueryPerformanceFrequency(LARGE_INTEGER *per_second)
{
	per_second->QuadPart = COUNTS_PER_SECOND;
	return TRUE;
}

void Sleep(DWORD milliseconds)
{
	struct timespec left = { (time_t)(milliseconds / 1000),
				 (long)(milliseconds % 1000) * 1000000 };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}
