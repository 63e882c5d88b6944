// SPDX-License-Identifier: MIT
/* ibatctl stats: once, live, or for Prometheus. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ibat/ibatctl/command.h"
#include "ibat/ibatctl/stats_prometheus.h"

#define WATCH_SECONDS_MAX 3600
#define CLEAR_SCREEN "\033[H\033[2J"

struct stats_options {
	bool prometheus, watch;
	const char *output;
	uint64_t seconds, count;
};

static json_t *counters_of(const json_t *scope)
{
	return json_object_get(scope, "counters");
}

static const char *help_for(const json_t *scope, const char *counter)
{
	return text_of(json_object_get(scope, "help"), counter);
}

static void print_totals(const json_t *scopes)
{
	const json_t *scope, *value;
	const char *name;
	size_t i;

	json_array_foreach(scopes, i, scope) {
		printf("%s%s %s\n", i ? "\n" : "", text_of(scope, "scope"), text_of(scope, "name"));
		json_object_foreach(counters_of(scope), name, value)
			printf("  %-28s %14lld  %s\n", name, json_integer_value(value),
			       help_for(scope, name));
	}
}

static const json_t *same_scope(const json_t *scopes, const json_t *wanted)
{
	const json_t *scope;
	size_t i;

	json_array_foreach(scopes, i, scope)
		if (!strcmp(text_of(scope, "scope"), text_of(wanted, "scope")) &&
		    !strcmp(text_of(scope, "name"), text_of(wanted, "name")))
			return scope;
	return NULL;
}

/* Only the counters that have ever moved, so that an adapter fits on a screen. */
static void print_rates(const json_t *scopes, const json_t *before, double seconds)
{
	const json_t *scope, *value;
	const char *name;
	size_t i;

	fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : before ? "\n" : "", stdout);
	printf("%-30s %14s %14s\n", "", "total", "per second");
	json_array_foreach(scopes, i, scope) {
		const json_t *earlier = counters_of(same_scope(before, scope));

		printf("%s %s\n", text_of(scope, "scope"), text_of(scope, "name"));
		json_object_foreach(counters_of(scope), name, value) {
			double growth = json_number_value(value) - number_of(earlier, name);

			if (!json_integer_value(value))
				continue;
			printf("  %-28s %14lld", name, json_integer_value(value));
			if (earlier && growth >= 0)
				printf(" %14.0f", growth / seconds);
			putchar('\n');
		}
	}
}

static int watch(const struct invocation *invocation, const struct stats_options *options)
{
	json_t *before = NULL, *scopes;
	int err = 0;

	for (uint64_t round = 0; !options->count || round < options->count; round++) {
		if (round)
			sleep((unsigned int)options->seconds);
		err = fetch_report(invocation->channel, "stats", &scopes);
		if (err)
			break;
		if (invocation->json) {
			json_dumpf(scopes, stdout, JSON_COMPACT);
			putchar('\n');
		} else {
			print_rates(scopes, before, (double)options->seconds);
		}
		json_decref(before);
		before = scopes;
		if (fflush(stdout))
			break;
	}
	json_decref(before);
	return err;
}

static int parse_options(const struct invocation *invocation, struct stats_options *options)
{
	static const struct option known[] = {
		{ "watch", no_argument, NULL, 'w' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "prometheus", no_argument, NULL, 'p' },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	int option, result = 0;

	while (!result && (option = next_option(invocation, known)) != -1) {
		options->prometheus |= option == 'p';
		options->watch |= option != 'p' && option != 'o';
		if (option == 'o')
			options->output = optarg;
		else if (option == 'i')
			result = parse_number("--interval", optarg, WATCH_SECONDS_MAX,
					      &options->seconds);
		else if (option == 'c')
			result = parse_number("--count", optarg, UINT32_MAX, &options->count);
		else if (option == '?')
			result = BAD_USAGE;
	}
	if (result)
		return result;
	if (optind < invocation->argc)
		return usage_error("stats takes no arguments");
	if (!options->seconds)
		return usage_error("--interval is at least 1");
	if (options->prometheus && (options->watch || invocation->json))
		return usage_error("--prometheus goes with no other option but --output");
	if (options->output && !options->prometheus)
		return usage_error("--output goes with --prometheus");
	return 0;
}

static int run_stats(const struct invocation *invocation)
{
	struct stats_options options = { .seconds = 1 };
	int result = parse_options(invocation, &options);
	json_t *scopes;

	if (result)
		return result;
	if (options.watch)
		return watch(invocation, &options);
	if (options.prometheus)
		return write_prometheus(invocation->channel, options.output ? options.output : "-");
	result = fetch_report(invocation->channel, "stats", &scopes);
	if (result)
		return result;
	if (invocation->json)
		return print_json(scopes);
	print_totals(scopes);
	json_decref(scopes);
	return 0;
}

const struct command command_stats = {
	.name = "stats",
	.arguments = "[OPTION]...",
	.summary = "print the counters of ibatd, its ports and its adapters",
	.help = "Options:\n"
		"  --watch              show totals and rates until you interrupt it; with "
		"--json,\n"
		"                       print one line for each update\n"
		"  --interval SECONDS   wait this many whole seconds between updates (default: 1)\n"
		"  --count N            watch, and stop after N updates\n"
		"  --prometheus         print all the metrics in Prometheus' text format\n"
		"  --output FILE        with --prometheus, replace this file in one step\n"
		"\nExamples:\n"
		"  ibatctl stats --watch\n"
		"  ibatctl stats --json | jq '.[].counters'\n"
		"  ibatctl stats --prometheus --output ibat.prom\n",
	.run = run_stats,
};
