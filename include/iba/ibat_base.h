/* SPDX-License-Identifier: MIT */
/* What the records and requests need, whoever's ib_types.h is in use. */
#ifndef IBAT_BASE_H
#define IBAT_BASE_H

/* Windows wants this order, unless the program has already chosen the other. */
#ifndef _WINDOWS_
#include <winsock2.h>
#endif
#include <windows.h>

#include <iba/ibat_dialect.h>

/* On x86 Windows aligns 64-bit fields to 8 bytes, and Linux to 4. */
#define IBAT_ALIGN8 __attribute__((aligned(8)))

#endif
