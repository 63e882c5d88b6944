// SPDX-License-Identifier: MIT
/* What the other programs here leave unused of the stand-ins. */
extern "C" {
#include <windows.h>
}
#include <iba\ib_al.h>
#include <iba\ibat.h>
#include <malloc.h>
#include <ndspi.h>
#include <tchar.h>

/* The standard library must survive __in, min and printf. */
#include <cstdio>
#include <fstream>
#include <iostream>
#include <map>
#include <vector>

using namespace std;

static HRESULT __stdcall count(__in_opt const SOCKET_ADDRESS *address OPTIONAL, __out SIZE_T *size,
			       __out_opt LPINT error, OUT LPDWORD returned)
{
	const WCHAR *name = _T("\\\\.\\ibat");
	net64_t guid = CL_HTON64(1);
	ULONG shorter = min(*returned, *returned + 1);

	*size = min(shorter, sizeof(guid));
	*error = address ? WSAEFAULT : ERROR_MORE_DATA;
	std::printf("%u\n", (UINT)std::max(shorter, (ULONG)1));
	CloseHandle(CreateFile(name, MAXIMUM_ALLOWED, 0, NULL, OPEN_EXISTING, 0, NULL));
	return *size ? ND_SUCCESS : ND_BUFFER_OVERFLOW;
}

__declspec(dllexport) BOOL used()
{
	SIZE_T size;
	DWORD returned = 9;
	INT error;

	return count(NULL, &size, &error, &returned) == ND_SUCCESS && size == sizeof(net64_t);
}

int main()
{
	return !used();
}
