/* SPDX-License-Identifier: MIT */
/* A command of ibatctl. To add one, declare it here and list it in main.c. */
#ifndef IBAT_IBATCTL_COMMAND_H
#define IBAT_IBATCTL_COMMAND_H

#include <getopt.h>
#include <jansson.h>
#include <stdbool.h>

#include "ibat/client/channel.h"

/* main() has dealt with --json, --help and --version, and has taken them out. */
struct invocation {
	struct channel *channel;
	bool json;
	int argc;
	char **argv; /* from the command's name on */
};

/* A command's result for a wrong command line, which makes the exit status 2 rather than 1. */
#define BAD_USAGE 2
/* The result, and the exit status, by which a package's upgrade knows an ibatd that is too old. */
#define CANNOT_HAND_OVER 3

struct command {
	const char *name;
	const char *arguments; /* for the synopsis; may be NULL */
	const char *summary;
	const char *help; /* options and examples */
	/* 0, usage_error(), or a negative errno after which main() prints failure_sentence(). */
	int (*run)(const struct invocation *invocation);
};

extern const struct command command_ports;
extern const struct command command_neighbours;
extern const struct command command_groups;
extern const struct command command_guests;
extern const struct command command_stats;
extern const struct command command_resolve;
extern const struct command command_prefetch;
extern const struct command command_mac_to_gid;
extern const struct command command_mac_to_path;
extern const struct command command_reg;
extern const struct command command_capture;
extern const struct command command_doctor;
extern const struct command command_audit;
extern const struct command command_monitor;
extern const struct command command_restart;

#define usage_error(...) (failure_set(IBAT_CAUSE_INVALID, __VA_ARGS__), BAD_USAGE)

/* getopt_long(), but for a bad option it sets the sentence and returns '?'. */
int next_option(const struct invocation *invocation, const struct option *options);

/* Decimal, or hexadecimal after 0x. Returns 0, or usage_error() naming what and its range. */
int parse_number(const char *what, const char *text, uint64_t max, uint64_t *number);

/* One of the provider's reports, an array that the caller releases. */
int fetch_report(struct channel *channel, const char *name, json_t **rows);
/* The same, with a limit as for channel_call_within(). */
int fetch_report_within(struct channel *channel, uint64_t timeout_ms, const char *name,
			json_t **rows);

/* A field of an object; "" or 0 if it has none. */
const char *text_of(const json_t *object, const char *key);
double number_of(const json_t *object, const char *key);

/* A new string. If the bytes are not UTF-8, '?' stands for each one past ASCII. */
json_t *text_json(const char *bytes);

/* The same of failure_sentence(). */
json_t *failure_json(void);

/* Prints the value and releases it. NULL stands for a value that could not be built. */
int print_json(json_t *value);

#endif
