// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

int next_option(const struct invocation *invocation, const struct option *options)
{
	int option = getopt_long(invocation->argc, invocation->argv, ":", options, NULL);
	const char *word = invocation->argv[optind - 1];

	if (option == ':')
		failure_set(IBAT_CAUSE_INVALID, "%s needs a value", word);
	else if (option == '?')
		failure_set(IBAT_CAUSE_INVALID, "%s is not an option of %s",
			    optopt && word[1] != '-' ? (char[]){ '-', (char)optopt, 0 } : word,
			    invocation->argv[0]);
	return option == ':' ? '?' : option;
}

int parse_number(const char *what, const char *text, uint64_t max, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || *number > max)
		return usage_error("%s takes a number from 0 to %" PRIu64 ", not \"%s\"", what, max,
				   text);
	return 0;
}

int print_json(json_t *value)
{
	if (!value)
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot put the answer into JSON");
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY);
	putchar('\n');
	json_decref(value);
	return 0;
}
