/* SPDX-License-Identifier: MIT */
/* Why the calling thread's last request failed. Like errno, a success leaves it alone. */
#ifndef IBAT_CLIENT_FAILURE_H
#define IBAT_CLIENT_FAILURE_H

#include <ibat/types.h>

#include "common/util.h"

#define FAILURE_SENTENCE_SIZE 1024

/* Both return the cause's negative errno. The second gives the cause's own sentence. */
int failure_set(enum ibat_cause cause, const char *format, ...) PRINTF_LIKE(2, 3);
int failure_set_cause(enum ibat_cause cause);

enum ibat_cause failure_cause(void);
const char *failure_sentence(void);

#endif
