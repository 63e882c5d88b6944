/* SPDX-License-Identifier: MIT */
/* The device, events, the last error, the heap and time. */
#ifndef IBAT_WIN32_WINBASE_H
#define IBAT_WIN32_WINBASE_H

#include <windef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)-1)
#define INFINITE 0xFFFFFFFF
#define WAIT_OBJECT_0 0
#define WAIT_FAILED 0xFFFFFFFF
#define MAXIMUM_WAIT_OBJECTS 64
#define STATUS_PENDING 0x103

#define MAXIMUM_ALLOWED 0x02000000
#define GENERIC_ALL 0x10000000
#define GENERIC_WRITE 0x40000000
#define GENERIC_READ 0x80000000
#define FILE_SHARE_READ 1
#define FILE_SHARE_WRITE 2
#define FILE_SHARE_DELETE 4
#define OPEN_EXISTING 3
#define FILE_ATTRIBUTE_NORMAL 0x80
#define FILE_FLAG_OVERLAPPED 0x40000000
#define HEAP_ZERO_MEMORY 8

typedef struct _SECURITY_ATTRIBUTES {
	DWORD nLength;
	LPVOID lpSecurityDescriptor;
	BOOL bInheritHandle;
} SECURITY_ATTRIBUTES, *LPSECURITY_ATTRIBUTES;

typedef struct _OVERLAPPED {
	ULONG_PTR Internal;
	ULONG_PTR InternalHigh;
	DWORD Offset;
	DWORD OffsetHigh;
	HANDLE hEvent;
} OVERLAPPED, *LPOVERLAPPED;

/* They open \\.\ibat and nothing else. */
HANDLE CreateFileA(LPCSTR name, DWORD access, DWORD share_mode, LPSECURITY_ATTRIBUTES security,
		   DWORD disposition, DWORD flags, HANDLE model) IBAT_WIN32_CALL(CreateFileA);
HANDLE CreateFileW(LPCWSTR name, DWORD access, DWORD share_mode, LPSECURITY_ATTRIBUTES security,
		   DWORD disposition, DWORD flags, HANDLE model) IBAT_WIN32_CALL(CreateFileW);
#define CreateFile IBAT_WIN32_A_OR_W(CreateFile)

/* On a handle with FILE_FLAG_OVERLAPPED, a path that is not known yet gives ERROR_IO_PENDING. */
BOOL DeviceIoControl(HANDLE device, DWORD code, LPVOID input, DWORD input_length, LPVOID output,
		     DWORD output_length, LPDWORD returned, LPOVERLAPPED overlapped)
	IBAT_WIN32_CALL(DeviceIoControl2);
BOOL CloseHandle(HANDLE handle) IBAT_WIN32_CALL(CloseHandle);

#define HasOverlappedIoCompleted(overlapped) \
	(__atomic_load_n(&(overlapped)->Internal, __ATOMIC_ACQUIRE) != STATUS_PENDING)
BOOL GetOverlappedResult(HANDLE device, LPOVERLAPPED overlapped, LPDWORD returned, BOOL wait)
	IBAT_WIN32_CALL(GetOverlappedResult);
/* The requests are complete when these return. */
BOOL CancelIo(HANDLE device) IBAT_WIN32_CALL(CancelIo);
BOOL CancelIoEx(HANDLE device, LPOVERLAPPED overlapped) IBAT_WIN32_CALL(CancelIoEx);

/* An event belongs to one process, and has no name. */
HANDLE CreateEventA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL signalled, LPCSTR name)
	IBAT_WIN32_CALL(CreateEventA);
HANDLE CreateEventW(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL signalled, LPCWSTR name)
	IBAT_WIN32_CALL(CreateEventW);
#define CreateEvent IBAT_WIN32_A_OR_W(CreateEvent)
BOOL SetEvent(HANDLE event) IBAT_WIN32_CALL(SetEvent);
BOOL ResetEvent(HANDLE event) IBAT_WIN32_CALL(ResetEvent);

/* For events and the device. */
DWORD WaitForSingleObject(HANDLE handle, DWORD milliseconds) IBAT_WIN32_CALL(WaitForSingleObject);
DWORD WaitForMultipleObjects(DWORD count, const HANDLE *handles, BOOL for_all, DWORD milliseconds)
	IBAT_WIN32_CALL(WaitForMultipleObjects);

DWORD GetLastError(void) IBAT_WIN32_CALL(GetLastError);
void SetLastError(DWORD error) IBAT_WIN32_CALL(SetLastError);

HANDLE GetProcessHeap(void) IBAT_WIN32_CALL(GetProcessHeap);
LPVOID HeapAlloc(HANDLE heap, DWORD flags, SIZE_T size) IBAT_WIN32_CALL(HeapAlloc);
BOOL HeapFree(HANDLE heap, DWORD flags, LPVOID memory) IBAT_WIN32_CALL(HeapFree);

BOOL QueryPerformanceCounter(LARGE_INTEGER *count) IBAT_WIN32_CALL(QueryPerformanceCounter);
BOOL QueryPerformanceFrequency(LARGE_INTEGER *per_second)
	IBAT_WIN32_CALL(QueryPerformanceFrequency);
void Sleep(DWORD milliseconds) IBAT_WIN32_CALL(Sleep);

#ifdef __cplusplus
}
#endif

#endif
