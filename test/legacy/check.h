/* SPDX-License-Identifier: MIT */
/* For the programs here that check themselves. Their status is the number of failures. */
#ifndef TEST_LEGACY_CHECK_H
#define TEST_LEGACY_CHECK_H

#include <stdio.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static int failures;

static void fail(const char *condition, int line)
{
	fprintf(stderr, "line %d: %s\n", line, condition);
	failures++;
}

#endif
