/* SPDX-License-Identifier: MIT */
/* One line on standard error that says what a command is waiting for, if that is a terminal. */
#ifndef IBAT_IBATCTL_PROGRESS_H
#define IBAT_IBATCTL_PROGRESS_H

#include <stddef.h>

#include "common/util.h"

void progress_show(const char *format, ...) PRINTF_LIKE(1, 2);
/* Redraws the line only when the share that is done has grown by a hundredth. */
void progress_count(const char *activity, size_t done, size_t total);
/* Call it before printing anything else. */
void progress_clear(void);

#endif
