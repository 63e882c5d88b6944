/* SPDX-License-Identifier: MIT */
/* The error convention: a negative errno, and where a person will read it, a sentence. */
#ifndef PROVIDER_BASE_WHY_H
#define PROVIDER_BASE_WHY_H

#include "common/util.h"

/* Lower case, no final stop; it names the cause and, if there is one, the remedy. */
struct why {
	char text[512];
};

void why_set(struct why *why, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets the sentence, then yields err: return fail(why, -errno, "cannot open %s: %m", path); */
#define fail(why, err, ...)                \
	({                                 \
		int fail_err = (err);      \
		why_set(why, __VA_ARGS__); \
		fail_err;                  \
	})

#endif
