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

/*
 * Waits in that case too, and gives E_PENDING after timeout_ms, which may be INFINITE. With 0 it is
 * one IbatResolve(), as in the original, and so waits for a peer that nobody has asked for yet.
 */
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

/* Not inline, so that a program may define them itself. The library's then go unused. */
#define IBAT_QUOTE(text) #text
#define IBAT_SYMBOL(prefix, name) __asm__(IBAT_QUOTE(prefix) "ibat_cxx_" #name) IBAT_API

HRESULT Resolve(const struct sockaddr *source, const struct sockaddr *destination,
		IBAT_PATH_BLOB *path) IBAT_SYMBOL(__USER_LABEL_PREFIX__, Resolve);
HRESULT ResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
		    IBAT_PATH_BLOB *path, DWORD timeout_ms)
	IBAT_SYMBOL(__USER_LABEL_PREFIX__, ResolvePath);
HRESULT QueryPath(const struct sockaddr *source, const struct sockaddr *destination,
		  IBAT_PATH_BLOB *path) IBAT_SYMBOL(__USER_LABEL_PREFIX__, QueryPath);
HRESULT IoControl(DWORD code, LPVOID input, DWORD input_length, LPVOID output, DWORD output_length,
		  LPDWORD returned) IBAT_SYMBOL(__USER_LABEL_PREFIX__, IoControl);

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
