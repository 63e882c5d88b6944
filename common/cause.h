/* SPDX-License-Identifier: MIT */
/* Each cause of failure has an errno of its own, so code that passes errnos on loses nothing. */
#ifndef COMMON_CAUSE_H
#define COMMON_CAUSE_H

#include <ibat/types.h>

/* Negative, or 0 for IBAT_OK. */
int cause_errno(enum ibat_cause cause);

/* The reverse. An errno that no cause owns is IBAT_CAUSE_SYSTEM. */
enum ibat_cause cause_from_errno(int err);

const char *cause_sentence(enum ibat_cause cause);

#endif
