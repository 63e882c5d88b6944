/* SPDX-License-Identifier: MIT */
/* The runner, for test/support/unit.c alone. A test runs as soon as it is added. */
#ifndef TEST_DOUBLES_CUNIT_BASIC_H
#define TEST_DOUBLES_CUNIT_BASIC_H

#include <CUnit/CUnit.h>

#define CU_initialize_registry() CUE_SUCCESS
#define CU_add_suite(name, set_up, clean_up) NULL
#define CU_add_test(suite, name, function) ((void)(suite), puts(name), (function)())
#define CU_basic_set_mode(mode)
#define CU_basic_run_tests()
#define CU_get_number_of_failures() 0
#define CU_cleanup_registry()

static unsigned int asserts;

int CU_assertImplementation(int holds, unsigned int line, const char *condition, const char *file,
			    const char *function, int fatal)
{
	if (!holds) {
		fprintf(stderr, "%s:%u: %s\n", file, line, condition);
		exit(EXIT_FAILURE);
	}
	asserts++;
	return holds;
}

unsigned int CU_get_number_of_asserts(void)
{
	return asserts;
}

#endif
