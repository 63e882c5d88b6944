// SPDX-License-Identifier: MIT
/* Lists and files of hosts. getaddrinfo() is replaced, so no name service is asked. */
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "ibat/ibatctl/command.h"
#include "ibat/ibatctl/host_file.h"
#include "ibat/ibatctl/host_names.h"
#include "test/support/unit.h"

struct example {
	const char *text, *expected;
};

static struct host_set set;
static pthread_barrier_t all_asking;
static _Atomic unsigned int names_asked;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's name */
int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
		       struct addrinfo **addresses);

int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
		       struct addrinfo **addresses)
{
	names_asked++;
	pthread_barrier_wait(&all_asking);
	return EAI_NONAME;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void begin(void)
{
	host_set_free(&set);
	set = (struct host_set){ .model.by = IBAT_BY_IP, .limit = HOST_SET_MAX };
}

/* The hosts that a file adds, with !LINE for each that has an error. */
static const char *parsed(const char *file)
{
	static char listing[1024];
	FILE *stream = fmemopen(listing, sizeof(listing), "w");
	char *text = strdup(file);

	REQUIRE(stream && text);
	*listing = '\0';
	CHECK_EQUAL(host_file_parse(&set, "file", text), 0);
	for (size_t i = 0; i < set.count; i++) {
		fputs(i ? " " : "", stream);
		if (set.hosts[i].error)
			fprintf(stream, "!%zu", set.hosts[i].origin.line);
		else
			fputs(set.hosts[i].text, stream);
	}
	fclose(stream);
	free(text);
	return listing;
}

static void check_examples(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		begin();
		CHECK_TEXT(parsed(examples[i].text), examples[i].expected);
	}
}

/* As "scontrol show hostnames" of Slurm 22.05 prints them. */
static void ranges_expand_as_in_slurm(void)
{
	static const struct example examples[] = {
		{ "n[1-3]", "n1 n2 n3" },
		{ "n[08-11]", "n08 n09 n10 n11" },
		{ "n[8-011]", "n8 n9 n10 n11" },
		{ "n[001-2]", "n001 n002" },
		{ "r[1-2]n[1,3-4]", "r1n1 r1n3 r1n4 r2n1 r2n3 r2n4" },
		{ "n[1-2][3-4]", "n13 n14 n23 n24" },
		{ "n[1-2],m3 k[4]", "n1 n2 m3 k4" },
		{ "a,,b", "a b" },
		{ "192.0.2.[1-2]", "192.0.2.1 192.0.2.2" },
	};

	check_examples(examples, ARRAY_SIZE(examples));
}

static void every_host_on_a_line_is_taken(void)
{
	static const struct example examples[] = {
		{ "me@n[1-2]-ib.example:4 slots=2", "n1-ib.example n2-ib.example" },
		{ "a slots=2,b;c 4 # d", "a b c" },
		{ "\"n[1,3]\",\"4\"", "n1 n3" },
		{ "a slots = 4 max_slots= 8 b", "a b" },
		{ "a*4,n[1-2]*2", "a n1 n2" },
		{ "n1 4 n2 8", "n1 n2" },
		{ "n1,2,3,m", "n1 !1 !1 m" },
		{ "192.0.2.1,2,3", "192.0.2.1 !1 !1" },
		{ "192.0.2.2,b", "192.0.2.2 b" },
		{ "192.0.2.2 192.0.2.3", "192.0.2.2 192.0.2.3" },
		{ "192.0.2.2 n[3-4]", "192.0.2.2 n3 n4" },
		{ "192.0.2.2 me@b", "192.0.2.2 b" },
		{ "192.0.2.2 192.0.2.333", "192.0.2.2 !1" },
		{ "2001:db8::2,2001:db8::3", "2001:db8::2 2001:db8::3" },
	};

	check_examples(examples, ARRAY_SIZE(examples));
}

static void a_number_that_may_be_a_host_is_noted(void)
{
	begin();
	CHECK_TEXT(parsed("a,4\nn1 4\nn2,3\nn4,5"), "a n1 n2 n4");
	CHECK_EQUAL(set.ambiguous_line, 3);
}

static void etc_hosts_gives_its_real_addresses(void)
{
	begin();
	CHECK_TEXT(parsed("127.0.0.1 localhost\n127.0.1.1 me.example me\n::1 localhost\n"
			  "fe00::0 ip6-localnet\nff02::1 ip6-allnodes\n192.0.2.2\tb b-ib\n"
			  "2001:db8::3 ip6-c\n127.0.0.1\n"),
		   "192.0.2.2 2001:db8::3 127.0.0.1");
}

static void grid_engines_file_gives_each_lines_host(void)
{
	static const struct example examples[] = {
		{ "n1 4 all.q@n1 UNDEFINED\nn2 4 all.q@n2 <NULL>", "n1 n2" },
		{ "n1.example 2 all.q@n1 0,0:0,1\nn2 8 all.q@n2.example 0-7", "n1.example n2" },
		{ "n1 4 me@n1 n2", "n1 n1 n2" },
		{ "n1 4 me@n10 4", "n1 n10" },
	};

	check_examples(examples, ARRAY_SIZE(examples));
	CHECK_EQUAL(set.ambiguous_line, 0);
}

static void ibacms_file_gives_hosts_or_gids(void)
{
	static const char file[] = "b fe80::21\n192.0.2.3 fe80::31\n";

	begin();
	CHECK_TEXT(parsed(file), "b 192.0.2.3");
	CHECK_TEXT(gid_text(&set.hosts[1].origin.gid).chars, "fe80::31");
	begin();
	set.model.by = IBAT_BY_GID;
	CHECK_TEXT(parsed(file), "fe80::21 fe80::31");
	CHECK_TEXT(parsed("fe80::41 fe80::51"), "fe80::21 fe80::31 fe80::41 fe80::51");
}

static void a_bad_line_is_named_and_spares_the_rest(void)
{
	static const struct example examples[] = {
		{ "n[3-1]", "runs backwards" },
		{ "n[1-3", "lacks a ]" },
		{ "n1]", "lacks a [" },
		{ "n[]", "needs numbers" },
		{ "n[1,]", "needs numbers" },
		{ "n[1-]", "needs numbers" },
		{ "n[a-b]", "needs numbers" },
		{ "n[1, 2]", "needs numbers" },
		{ "n[[1]]", "needs numbers" },
		{ "n[18446744073709551617]", "needs numbers" },
		{ "n[0-1048576]", "past the limit of 1048576" },
		{ "n[1-65536][1-65536][1-65536][1-65536]", "past the limit" },
		{ "me@", "not an IP address or a host name" },
		{ "slots=4", "not an IP address or a host name" },
		{ "192.0.2", "not an IP address" },
		{ "7", "a number, not a host" },
	};
	char file[1024];

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		begin();
		snprintf(file, sizeof(file), "a\r\n\r\n%s\r\nb", examples[i].text);
		CHECK_TEXT(parsed(file), "a !3 b");
		REQUIRE(set.hosts[1].error);
		CHECK_CONTAINS(set.hosts[1].error, "file, line 3: ");
		CHECK_CONTAINS(set.hosts[1].error, examples[i].expected);
	}
	begin();
	snprintf(file, sizeof(file), "n%0255d\nn%0250d[1-10000]", 1, 1);
	CHECK_TEXT(parsed(file), "!1 !2");
}

static void the_limit_counts_every_host(void)
{
	char more[] = "d";

	begin();
	set.limit = 5;
	CHECK_TEXT(parsed("a[1-2]\nb[1-4]\nc[1-2]"), "a1 a2 !2 c1 c2");
	CU_ASSERT(host_file_parse(&set, "file", more) < 0);
	CHECK_TEXT(failure_sentence(), "the limit is 5 destinations");
}

static void the_suffix_follows_a_names_first_label(void)
{
	begin();
	set.suffix = "-ib";
	CHECK_TEXT(parsed("n[1-2] c.example 192.0.2.4\n192.0.2.5 e"),
		   "n1-ib n2-ib c-ib.example 192.0.2.4 192.0.2.5");
	set.suffix = " ib";
	CHECK_EQUAL(host_set_add_arguments(&set, 0, NULL), BAD_USAGE);
}

static void a_bad_argument_is_a_usage_error(void)
{
	char arguments[][16] = { "", ",", "a,n[2-1]", "192.0.2", "n[1-9999999]" };

	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++) {
		begin();
		CHECK_EQUAL(host_set_add_arguments(&set, 1, (char *[]){ arguments[i] }), BAD_USAGE);
	}
}

/* No lookup ends until HOST_NAMES_AT_ONCE are under way. */
static void names_are_looked_up_together_and_once(void)
{
	char file[32];

	begin();
	REQUIRE(!pthread_barrier_init(&all_asking, NULL, HOST_NAMES_AT_ONCE));
	snprintf(file, sizeof(file), "192.0.2.2\nn[1-%d],n[1-%d]", 2 * HOST_NAMES_AT_ONCE,
		 HOST_NAMES_AT_ONCE);
	parsed(file);
	CHECK_EQUAL(host_names_look_up(&set), 0);
	CHECK_EQUAL(names_asked, 2 * HOST_NAMES_AT_ONCE);
	CU_ASSERT(!set.hosts[0].error);
	for (size_t i = 1; i < set.count; i++) {
		REQUIRE(set.hosts[i].error);
		CHECK_CONTAINS(set.hosts[i].error, "line 2: cannot find the address of n");
	}
	pthread_barrier_destroy(&all_asking);
}

UNIT_MAIN(TEST(ranges_expand_as_in_slurm), TEST(every_host_on_a_line_is_taken),
	  TEST(a_number_that_may_be_a_host_is_noted), TEST(etc_hosts_gives_its_real_addresses),
	  TEST(grid_engines_file_gives_each_lines_host), TEST(ibacms_file_gives_hosts_or_gids),
	  TEST(a_bad_line_is_named_and_spares_the_rest), TEST(the_limit_counts_every_host),
	  TEST(the_suffix_follows_a_names_first_label), TEST(a_bad_argument_is_a_usage_error),
	  TEST(names_are_looked_up_together_and_once))
