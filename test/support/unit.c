// SPDX-License-Identifier: MIT
#include "test/support/unit.h"

#include <CUnit/Basic.h>
#include <stdlib.h>

#include "common/address.h"

#define EXIT_SKIPPED 77

int unit_run(CU_TestInfo *tests, int argc, char **argv)
{
	CU_pSuite suite;
	bool passed;

	setvbuf(stdout, NULL, _IONBF, 0);
	if (CU_initialize_registry() != CUE_SUCCESS)
		return EXIT_FAILURE;
	suite = CU_add_suite(basename(argv[0]), NULL, NULL);
	for (; tests->pName; tests++)
		if (argc < 2 || !strcmp(argv[1], tests->pName))
			CU_add_test(suite, tests->pName, tests->pTestFunc);
	CU_basic_set_mode(CU_BRM_VERBOSE);
	CU_basic_run_tests();
	passed = CU_get_number_of_asserts() && !CU_get_number_of_failures();
	CU_cleanup_registry();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

void unit_skip(const char *reason)
{
	printf("skipped: %s\n", reason);
	exit(CU_get_number_of_failures() ? EXIT_FAILURE : EXIT_SKIPPED);
}

void unit_cap_memory(unsigned int resource)
{
#ifndef IBAT_SANITIZED
	REQUIRE(!setrlimit(resource, &(struct rlimit){ 1UL << 30, 1UL << 30 }));
#endif
}

rlim_t unit_limit_descriptors(rlim_t allowed)
{
	struct rlimit files;

	REQUIRE(!getrlimit(RLIMIT_NOFILE, &files));
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ allowed, files.rlim_max }));
	return files.rlim_cur;
}

/* splitmix64 */
uint32_t unit_random(uint64_t *seed)
{
	uint64_t mixed = *seed += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return (uint32_t)((mixed ^ mixed >> 31) >> 32);
}

struct ibat_ip test_ip(const char *text)
{
	struct ibat_ip ip;

	REQUIRE(!ip_parse(text, &ip));
	return ip;
}

struct ibat_gid test_gid(const char *text)
{
	struct ibat_gid gid;

	REQUIRE(!gid_parse(text, &gid));
	return gid;
}

struct ibat_mac test_mac(const char *text)
{
	struct ibat_mac mac;

	REQUIRE(!mac_parse(text, &mac));
	return mac;
}

void unit_abort(const char *condition, const char *file, unsigned int line)
{
	CU_assertImplementation(CU_FALSE, line, condition, file, "", CU_TRUE);
	abort();
}

void unit_check_equal(intmax_t actual, intmax_t expected, const char *what, const char *file,
		      unsigned int line)
{
	char message[256];

	snprintf(message, sizeof(message), "%s is %jd (%#jx), not %jd (%#jx)", what, actual,
		 (uintmax_t)actual, expected, (uintmax_t)expected);
	CU_assertImplementation(actual == expected, line, message, file, "", CU_FALSE);
}

void unit_check_text(const char *actual, const char *expected, bool whole, const char *file,
		     unsigned int line)
{
	bool matches = whole ? !strcmp(actual, expected) : strstr(actual, expected) != NULL;
	char message[2048];

	snprintf(message, sizeof(message), "\"%s\" %s \"%s\"", actual, whole ? "is not" : "lacks",
		 expected);
	CU_assertImplementation(matches, line, message, file, "", CU_FALSE);
}
