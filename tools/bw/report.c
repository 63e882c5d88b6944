// SPDX-License-Identifier: MIT
#include "tools/bw/report.h"

#include <err.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WARM_UP_MSEC 200
#define READINGS_PER_SECOND 10

uint64_t nanoseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct reading difference(struct reading later, struct reading earlier)
{
	return (struct reading){ later.nanoseconds - earlier.nanoseconds,
				 later.bytes - earlier.bytes, later.packets - earlier.packets,
				 later.verified_bytes - earlier.verified_bytes };
}

static double gbps(const struct reading *span)
{
	return 8 * (double)span->bytes / (double)span->nanoseconds;
}

static double packets_per_second(const struct reading *span)
{
	return 1e9 * (double)span->packets / (double)span->nanoseconds;
}

static struct reading read_for_a_second(meter_fn *meter, void *context, struct reading last,
					struct reading *peak)
{
	for (unsigned int i = 0; i < READINGS_PER_SECOND; i++) {
		struct reading now = meter(context, 1000 / READINGS_PER_SECOND);
		struct reading span = difference(now, last);

		if (!peak->bytes || gbps(&span) > gbps(peak))
			*peak = span;
		last = now;
	}
	return last;
}

struct result measure(const struct options *options, meter_fn *meter, void *context)
{
	struct reading first = meter(context, WARM_UP_MSEC), last = first, peak = { 0 };

	for (uint32_t second = 1; second <= options->seconds; second++) {
		struct reading now = read_for_a_second(meter, context, last, &peak);
		struct reading span = difference(now, last);

		if (options->latency)
			fprintf(stderr, "%4u s %10.0f round trips/s\n", second,
				packets_per_second(&span));
		else
			fprintf(stderr, "%4u s %10.3f Gb/s\n", second, gbps(&span));
		last = now;
	}
	return (struct result){ difference(last, first), peak };
}

static const char *link_name(const struct options *options)
{
	if (options->bare)
		return "bare";
	return options->device ? "verbs" : "soft";
}

static void print_json(const struct options *options, json_t *figures)
{
	json_t *result = json_pack("{ss sI sI ss}", "link", link_name(options), "size",
				   (json_int_t)options->size, "seconds",
				   (json_int_t)options->seconds, "checksum", options->checksum);

	if (json_object_update_new(result, figures) ||
	    json_dumpf(result, stdout, JSON_REAL_PRECISION(7)))
		errx(1, "cannot write the result");
	putchar('\n');
	json_decref(result);
}

void report_bandwidth(const struct options *options, const struct result *result)
{
	const struct reading *total = &result->total;

	if (!total->packets)
		errx(1, "no packet arrived");
	if (options->json)
		print_json(options,
			   json_pack("{sf sf sf sI sI}", "gbps", gbps(total), "peak_gbps",
				     gbps(&result->peak), "packets_per_second",
				     packets_per_second(total), "bytes", (json_int_t)total->bytes,
				     "verified_bytes", (json_int_t)total->verified_bytes));
	else
		printf("%s link, %u bytes: %.3f Gb/s of payload, %.0f packets/s\n",
		       link_name(options), options->size, gbps(total), packets_per_second(total));
}

static int ascending(const void *a, const void *b)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return (x > y) - (x < y);
}

void report_latency(const struct options *options, uint32_t *round_trips, size_t count,
		    uint64_t verified_bytes)
{
	size_t middle = count / 2, tail = count * 99 / 100;
	double least, median, p99;

	if (!count)
		errx(1, "no answer arrived");
	qsort(round_trips, count, sizeof(*round_trips), ascending);
	least = round_trips[0] / 1e3;
	median = round_trips[middle] / 1e3;
	p99 = round_trips[tail] / 1e3;
	if (options->json)
		print_json(options, json_pack("{sI sf sf sf sI}", "round_trips", (json_int_t)count,
					      "min_us", least, "median_us", median, "p99_us", p99,
					      "verified_bytes", (json_int_t)verified_bytes));
	else
		printf("%s link, %u bytes: round trip least %.1f, median %.1f, 99%% within %.1f "
		       "µs\n",
		       link_name(options), options->size, least, median, p99);
}
