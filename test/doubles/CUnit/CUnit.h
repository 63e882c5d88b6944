/* SPDX-License-Identifier: MIT */
/* As much of CUnit as the unit tests use, for processors that its package is not installed for. */
#ifndef TEST_DOUBLES_CUNIT_H
#define TEST_DOUBLES_CUNIT_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CU_FALSE 0
#define CU_TRUE 1
#define CUE_SUCCESS 0
#define CU_BRM_VERBOSE 2
#define CU_TEST_INFO_NULL  \
	{                  \
		NULL, NULL \
	}

typedef struct {
	const char *pName;
	void (*pTestFunc)(void);
} CU_TestInfo;

typedef void *CU_pSuite;

/* A failure ends the program. */
int CU_assertImplementation(int holds, unsigned int line, const char *condition, const char *file,
			    const char *function, int fatal);
unsigned int CU_get_number_of_asserts(void);

#define CU_ASSERT(condition) \
	CU_assertImplementation(!!(condition), __LINE__, #condition, __FILE__, "", 0)
#define CU_ASSERT_TRUE CU_ASSERT
#define CU_ASSERT_FALSE(condition) CU_ASSERT(!(condition))
#define CU_ASSERT_EQUAL(a, b) CU_ASSERT((a) == (b))
#define CU_ASSERT_PTR_EQUAL(a, b) CU_ASSERT((const void *)(a) == (const void *)(b))
#define CU_ASSERT_PTR_NULL CU_ASSERT_FALSE
#define CU_ASSERT_PTR_NOT_NULL CU_ASSERT
#define CU_FAIL(message) CU_assertImplementation(0, __LINE__, #message, __FILE__, "", 0)

#endif
