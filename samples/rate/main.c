// SPDX-License-Identifier: MIT
/* ibat-rate: how many lookups a second. */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "samples/rate/calls.h"

#define THREADS_MAX 1024
#define SECONDS_MAX 86400
#define PROGRESS_INTERVAL 0.5

struct options {
	const struct call *call;
	size_t threads, count;
	double seconds;
	bool by_gid, json;
};

struct worker {
	_Alignas(128) _Atomic uint64_t lookups;
	const struct call *call;
	struct workload work;
	pthread_t thread;
};

static pthread_barrier_t all_warm;
static atomic_bool time_is_up;

static void print_help(void)
{
	puts("Usage: ibat-rate [OPTION]... ADDRESS...\n"
	     "Look the addresses up again and again, in random order, and report the rate.\n\n"
	     "Options:\n"
	     "  --call CALL    what to time (native)\n"
	     "  --count N      each address stands for N, counting up from it (1)\n"
	     "  --gid          the addresses are GIDs\n"
	     "  --threads N    (1)\n"
	     "  --seconds S    (3)\n"
	     "  --json         print JSON, for scripts\n"
	     "  --help, --version\n\nCalls:");
	for (const struct call *call = calls; call->name; call++)
		printf("  %-15s%s\n", call->name, call->summary);
	puts("\ncold and bulk load the subnet manager as heavily as they can.\n\nExamples:\n"
	     "  ibat-rate 192.0.2.2\n"
	     "  ibat-rate --call legacy --threads 2 --count 48 192.0.2.1");
}

static double parse_amount(const char *option, double least, double most, bool whole)
{
	char *end;
	double amount = strtod(optarg, &end);

	if (*end || !(amount >= least && amount <= most) ||
	    (whole && amount != (double)(size_t)amount))
		errx(2, "%s takes a number from %g to %g, not \"%s\"", option, least, most, optarg);
	return amount;
}

static const struct call *parse_call(void)
{
	for (const struct call *call = calls; call->name; call++)
		if (!strcmp(call->name, optarg))
			return call;
	errx(2, "there is no call \"%s\"; --help lists them", optarg);
}

static void apply_option(int option, struct options *options)
{
	switch (option) {
	case 'c':
		options->call = parse_call();
		break;
	case 'n':
		options->count = (size_t)parse_amount("--count", 1, IBAT_QUEUE_MAX, true);
		break;
	case 't':
		options->threads = (size_t)parse_amount("--threads", 1, THREADS_MAX, true);
		break;
	case 's':
		options->seconds = parse_amount("--seconds", 0.01, SECONDS_MAX, false);
		break;
	case 'g':
		options->by_gid = true;
		break;
	case 'j':
		options->json = true;
		break;
	case 'h':
		print_help();
		exit(0);
	case 'v':
		puts("ibat-rate " IBAT_VERSION);
		exit(0);
	default:
		errx(2, "try --help");
	}
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "call", required_argument, NULL, 'c' },
		{ "count", required_argument, NULL, 'n' },
		{ "threads", required_argument, NULL, 't' },
		{ "seconds", required_argument, NULL, 's' },
		{ "gid", no_argument, NULL, 'g' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ 0 },
	};
	struct options options = { .call = calls, .threads = 1, .count = 1, .seconds = 3 };
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1)
		apply_option(option, &options);
	if (optind == argc)
		errx(2, "an address is needed; try --help");
	if ((size_t)(argc - optind) * options.count > IBAT_QUEUE_MAX)
		errx(2, "the limit is %u addresses", IBAT_QUEUE_MAX);
	if (options.by_gid && !options.call->takes_gids)
		errx(2, "the call %s takes no GIDs", options.call->name);
	return options;
}

/* The address that comes offset after text. */
static union socket_address parse_address(const char *text, bool is_gid, uint32_t offset)
{
	union socket_address address = { .v6 = { 0 } };
	uint32_t *low_word;

	if (!is_gid && inet_pton(AF_INET, text, &address.v4.sin_addr) == 1) {
		address.any.sa_family = AF_INET;
		low_word = &address.v4.sin_addr.s_addr;
	} else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1) {
		address.any.sa_family = AF_INET6;
		low_word = &address.v6.sin6_addr.s6_addr32[3];
	} else {
		errx(2, "\"%s\" is not %s", text, is_gid ? "a GID" : "an IP address");
	}
	*low_word = htonl(ntohl(*low_word) + offset);
	return address;
}

static void list_peers(struct workload *work, const struct options *options, char **addresses)
{
	work->peers = calloc(work->count, sizeof(*work->peers));
	if (!work->peers)
		errx(1, "out of memory");
	for (size_t i = 0; i < work->count; i++)
		work->peers[i].address =
			parse_address(addresses[i / options->count], options->by_gid,
				      (uint32_t)(i % options->count));
}

static void shuffle_peers(struct workload *work)
{
	for (size_t i = 1; i < work->count; i++) {
		size_t place = (size_t)random() % (i + 1);
		struct peer moved = work->peers[place];

		work->peers[place] = work->peers[i];
		work->peers[i] = moved;
	}
}

static void *run_worker(void *context)
{
	struct worker *worker = context;
	uint64_t lookups = 0;

	worker->call->pass(&worker->work);
	/* Only now: answers lie in the order of first asking, which the processor would foresee. */
	shuffle_peers(&worker->work);
	pthread_barrier_wait(&all_warm);
	do {
		worker->call->pass(&worker->work);
		lookups += worker->work.count;
		atomic_store_explicit(&worker->lookups, lookups, memory_order_relaxed);
	} while (!time_is_up);
	return NULL;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static uint64_t total(const struct worker *workers, size_t count)
{
	uint64_t lookups = 0;

	for (size_t i = 0; i < count; i++)
		lookups += workers[i].lookups;
	return lookups;
}

/* Returns how long the workers ran. */
static double run(struct worker *workers, const struct options *options)
{
	bool show_progress = isatty(STDERR_FILENO);
	double start, left;

	pthread_barrier_init(&all_warm, NULL, (unsigned int)options->threads + 1);
	for (size_t i = 0; i < options->threads; i++)
		if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]))
			errx(1, "cannot start thread %zu", i + 1);
	pthread_barrier_wait(&all_warm);
	start = now();
	while ((left = start + options->seconds - now()) > 0) {
		usleep((useconds_t)(MIN(left, PROGRESS_INTERVAL) * 1e6));
		if (show_progress)
			fprintf(stderr, "%.1f s: %.0f lookups/s\033[K\r", now() - start,
				(double)total(workers, options->threads) / (now() - start));
	}
	time_is_up = true;
	for (size_t i = 0; i < options->threads; i++)
		pthread_join(workers[i].thread, NULL);
	if (show_progress)
		fputs("\033[K", stderr);
	return now() - start;
}

static void report(const struct options *options, size_t peers, uint64_t lookups, double seconds)
{
	double rate = (double)lookups / seconds, each = 1e9 * (double)options->threads / rate;

	if (options->json)
		printf("{\"call\": \"%s\", \"peers\": %zu, \"threads\": %zu, \"lookups\": %" PRIu64
		       ", \"seconds\": %.6f, \"per_second\": %.1f, \"nanoseconds\": %.2f}\n",
		       options->call->name, peers, options->threads, lookups, seconds, rate, each);
	else
		printf("%s\nPeers: %zu  Threads: %zu\n%.0f a second; a thread takes %.1f ns for "
		       "each\n",
		       options->call->summary, peers, options->threads, rate, each);
}

int main(int argc, char **argv)
{
	static struct worker workers[THREADS_MAX];
	struct options options = parse_options(argc, argv);
	struct workload work = { .by_gid = options.by_gid,
				 .count = (size_t)(argc - optind) * options.count };
	double seconds;

	for (size_t i = 0; i < options.threads; i++) {
		workers[i] = (struct worker){ .call = options.call, .work = work };
		list_peers(&workers[i].work, &options, argv + optind);
	}
	if (ibat_open(NULL, &work.ibat))
		errx(1, "%s", ibat_last_error());
	for (size_t i = 0; i < options.threads; i++) {
		workers[i].work.ibat = work.ibat;
		if (options.call->prepare)
			options.call->prepare(&workers[i].work);
	}
	seconds = run(workers, &options);
	report(&options, work.count, total(workers, options.threads), seconds);
	return fflush(stdout) ? 1 : 0;
}
