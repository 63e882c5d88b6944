// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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
		return usage_error("%s takes a whole number from 0 to %" PRIu64 ", not \"%s\"",
				   what, max, text);
	return 0;
}

int fetch_report_within(struct channel *channel, uint64_t timeout_ms, const char *name,
			json_t **rows)
{
	struct reply reply;
	int err = channel_call_within(channel, timeout_ms, OP_REPORT, name, strlen(name), &reply);

	if (err)
		return err;
	*rows = json_loadb(reply.body, reply.length, 0, NULL);
	free(reply.body);
	return *rows ? 0 : failure_set(IBAT_CAUSE_SYSTEM, "the provider's report is not JSON");
}

int fetch_report(struct channel *channel, const char *name, json_t **rows)
{
	return fetch_report_within(channel, 0, name, rows);
}

const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

double number_of(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

json_t *text_json(const char *bytes)
{
	json_t *text = json_string(bytes);
	char *plain = text ? NULL : strdup(bytes);

	if (!plain)
		return text;
	for (char *at = plain; *at; at++)
		if (!isascii(*at))
			*at = '?';
	text = json_string(plain);
	free(plain);
	return text;
}

json_t *failure_json(void)
{
	return text_json(failure_sentence());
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
