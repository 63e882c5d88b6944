/* SPDX-License-Identifier: MIT */
/* WinOF's user API, of every generation. C sees the Ibat names and C++ the IBAT:: ones. */
#ifndef _IBAT_H_
#define _IBAT_H_

#include <winsock2.h>
#include <ws2tcpip.h>

#include <iba/ibat_dialect.h>

/* The stand-ins define it; Windows needs none. */
#ifndef IBAT_API
#define IBAT_API
#endif

/* An ib_path_rec_t. */
typedef struct _IBAT_PATH_BLOB {
	UINT8 byte[64];
} IBAT_PATH_BLOB;

#ifdef __cplusplus
extern "C++" {
namespace IBAT
{
extern "C" {
#endif

/* E_PENDING, at once, if the destination is being resolved for another caller. */
IBAT_API HRESULT IbatResolve(const struct sockaddr *source, const struct sockaddr *destination,
			     IBAT_PATH_BLOB *path);

/* Waits in that case too. E_PENDING after timeout_ms, which may be INFINITE. */
IBAT_API HRESULT IbatResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
				 IBAT_PATH_BLOB *path, DWORD timeout_ms);

/* One IOCTL_IBAT_QUERY_PATH. Never E_PENDING. */
IBAT_API HRESULT IbatQueryPath(const struct sockaddr *source, const struct sockaddr *destination,
			       IBAT_PATH_BLOB *path);

/* One request of ib_at_ioctl.h, with no handle to keep. */
IBAT_API HRESULT IbatIoControl(DWORD code, LPVOID input, DWORD input_length, LPVOID output,
			       DWORD output_length, LPDWORD returned);

#ifdef __cplusplus
}

inline HRESULT Resolve(const struct sockaddr *source, const struct sockaddr *destination,
		       IBAT_PATH_BLOB *path)
{
	return IbatResolve(source, destination, path);
}

inline HRESULT ResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
			   IBAT_PATH_BLOB *path, DWORD timeout_ms)
{
	return IbatResolvePath(source, destination, path, timeout_ms);
}

inline HRESULT QueryPath(const struct sockaddr *source, const struct sockaddr *destination,
			 IBAT_PATH_BLOB *path)
{
	return IbatQueryPath(source, destination, path);
}

inline HRESULT IoControl(DWORD code, LPVOID input, DWORD input_length, LPVOID output,
			 DWORD output_length, LPDWORD returned)
{
	return IbatIoControl(code, input, input_length, output, output_length, returned);
}

template <typename InT, typename OutT> HRESULT IoControl(DWORD code, const InT &input, OutT *output)
{
	DWORD returned;
	HRESULT result = IoControl(code, const_cast<InT *>(&input), sizeof(InT), output,
				   sizeof(OutT), &returned);

	if (SUCCEEDED(result) && returned < sizeof(OutT))
		return HRESULT_FROM_WIN32(ERROR_INSUFFICIENT_BUFFER);
	return result;
}
}
}
#endif

#endif
