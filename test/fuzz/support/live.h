/* SPDX-License-Identifier: MIT */
/*
 * The real provider on a thread, in a network namespace of its own, for process_channel to find. It
 * has two adapters on one soft fabric: 192.0.2.1 and 2001:db8::1 at LID 11, 192.0.2.2 at LID 12.
 */
#ifndef TEST_FUZZ_SUPPORT_LIVE_H
#define TEST_FUZZ_SUPPORT_LIVE_H

#include <ibat/types.h>

#include "test/fuzz/support/fuzz.h"

/* Returns the answer to a lookup from the first adapter to the second. */
struct ibat_path live_start(void);

/* Puts the settings file back as it was, if a request has changed it. */
void live_restore(void);

/* Writes to the socket of that name, and reads until the provider hangs up. */
size_t live_exchange(const char *socket_name, const uint8_t *data, size_t size, uint8_t *replies,
		     size_t capacity);

#endif
