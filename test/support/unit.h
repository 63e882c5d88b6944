/* SPDX-License-Identifier: MIT */
/* A unit test is a program: UNIT_MAIN(TEST(one), TEST(another)). It runs in test/. */
#ifndef TEST_SUPPORT_UNIT_H
#define TEST_SUPPORT_UNIT_H

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

#include <ibat/types.h>

#include "common/util.h"

#define TEST(function)              \
	{                           \
#function, function \
	}

#define UNIT_MAIN(...)                                                    \
	int main(int argc, char **argv)                                   \
	{                                                                 \
		CU_TestInfo tests[] = { __VA_ARGS__, CU_TEST_INFO_NULL }; \
		return unit_run(tests, argc, argv);                       \
	}

/* These print both values when they differ. */
#define CHECK_EQUAL(actual, expected) \
	unit_check_equal((intmax_t)(actual), (intmax_t)(expected), #actual, __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) unit_check_text(actual, expected, true, __FILE__, __LINE__)
#define CHECK_CONTAINS(actual, part) unit_check_text(actual, part, false, __FILE__, __LINE__)

/* Ends the test if the condition is false, in a way that the static analyser can follow. */
#define REQUIRE(condition) ((condition) ? (void)0 : unit_abort(#condition, __FILE__, __LINE__))

/* With an argument, runs only the test of that name. */
int unit_run(CU_TestInfo *tests, int argc, char **argv);

/* Says why, and ends the program as skipped. */
_Noreturn void unit_skip(const char *reason);

/* To 1 GiB of that resource, such as RLIMIT_AS. Not under a sanitizer, which maps terabytes. */
void unit_cap_memory(unsigned int resource);

/* Sets the soft limit on descriptors, and returns what it was. */
rlim_t unit_limit_descriptors(rlim_t allowed);

/* A seeded sequence, the same on every machine. */
uint32_t unit_random(uint64_t *seed);

struct ibat_ip test_ip(const char *text);
struct ibat_gid test_gid(const char *text);
struct ibat_mac test_mac(const char *text);

_Noreturn void unit_abort(const char *condition, const char *file, unsigned int line);
void unit_check_equal(intmax_t actual, intmax_t expected, const char *what, const char *file,
		      unsigned int line);
void unit_check_text(const char *actual, const char *expected, bool whole, const char *file,
		     unsigned int line);

#endif
