// SPDX-License-Identifier: MIT
/* ibat-rate: how many lookups a second. */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tools/rate/calls.h"

#define THREADS_MAX 1024
#define SECONDS_MAX 86400
#define PROGRESS_INTERVAL 0.5
#define TURN_SECONDS 0.05
/* Of the clock, which costs as much as a warm lookup. */
#define LOOKUPS_PER_READING 256
/* Processors fetch cache lines in pairs. */
#define APART ((size_t)128)

struct options {
	const struct call *call;
	size_t threads, count;
	double seconds;
	bool by_gid, speedup, json;
};

struct totals {
	double lookups, seconds;
	double began, ended; /* its latest turn */
};

struct worker {
	_Alignas(APART) _Atomic uint64_t lookups;
	const struct options *options;
	size_t number;
	struct workload work;
	struct totals together, alone;
	pthread_t thread;
};

static pthread_barrier_t all_ready;

static void print_help(void)
{
	puts("Usage: ibat-rate [OPTION]... ADDRESS...\n"
	     "Look the addresses up again and again, in random order, and report the rate.\n\n"
	     "Options:\n"
	     "  --call CALL    time one of the calls below (default: native)\n"
	     "  --count N      look up N consecutive addresses, starting at each ADDRESS\n"
	     "  --gid          treat each ADDRESS as a GID\n"
	     "  --threads N    run this many threads (default: 1)\n"
	     "  --speedup      compare the threads' rate with that of one thread alone\n"
	     "  --seconds S    run for this long (default: 3)\n"
	     "  --json         print JSON, for scripts\n"
	     "  --help, --version\n\nCalls:");
	for (const struct call *call = calls; call->name; call++)
		printf("  %-15s%s\n", call->name, call->summary);
	puts("\nA warm lookup is one whose answer is already cached in shared memory.\n"
	     "cold, bulk and prefetch load the subnet manager as heavily as they can.\n\n"
	     "Examples:\n"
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
	case 'u':
		options->speedup = true;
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
		{ "speedup", no_argument, NULL, 'u' },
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

static union socket_address parse_address(const char *text, bool is_gid)
{
	union socket_address address = { .v6 = { 0 } };

	if (!is_gid && inet_pton(AF_INET, text, &address.v4.sin_addr) == 1)
		address.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1)
		address.any.sa_family = AF_INET6;
	else
		errx(2, "\"%s\" is not %s", text, is_gid ? "a GID" : "an IP address");
	return address;
}

/* Threads write to their addresses, and so must share no cache line. */
static void *allocate_apart(size_t size)
{
	void *memory = aligned_alloc(APART, roundup(size, APART));

	if (!memory)
		errx(1, "out of memory");
	return memory;
}

static void list_peers(struct workload *work, const struct options *options, char **addresses)
{
	size_t given_count = work->count / options->count;
	union peer *peer = allocate_apart(work->count * sizeof(*peer));

	work->peers = peer;
	work->given = allocate_apart(given_count * sizeof(*work->given));
	for (uint32_t i = 0; i < given_count; i++) {
		uint32_t first;

		work->given[i] = parse_address(addresses[i], options->by_gid);
		first = ntohl(*low_word_of(&work->given[i]));
		for (uint32_t offset = 0; offset < options->count; offset++)
			*peer++ = (union peer){ .given = i, .low_word = htonl(first + offset) };
	}
}

static void shuffle_peers(struct workload *work)
{
	for (size_t i = 1; i < work->count; i++) {
		size_t place = (size_t)random() % (i + 1);
		union peer moved = work->peers[place];

		work->peers[place] = work->peers[i];
		work->peers[i] = moved;
	}
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void work_for(struct worker *worker, double seconds, struct totals *totals)
{
	totals->began = now();
	do {
		size_t lookups = 0;

		for (; lookups < LOOKUPS_PER_READING; lookups += worker->work.count)
			worker->options->call->pass(&worker->work);
		totals->lookups += (double)lookups;
		atomic_fetch_add_explicit(&worker->lookups, lookups, memory_order_relaxed);
		totals->ended = now();
	} while (totals->ended - totals->began < seconds);
}

/*
 * The turn lasts from the first start to the last end, for a thread may have had to wait for a
 * processor. The first worker keeps the time for all.
 */
static void work_together(struct worker *worker, double seconds)
{
	double began, ended;

	pthread_barrier_wait(&all_ready);
	work_for(worker, seconds, &worker->together);
	pthread_barrier_wait(&all_ready);
	if (worker->number)
		return;
	began = worker->together.began;
	ended = worker->together.ended;
	for (size_t i = 1; i < worker->options->threads; i++) {
		began = MIN(began, worker[i].together.began);
		ended = MAX(ended, worker[i].together.ended);
	}
	worker->together.seconds += ended - began;
}

/* Threads that wake together would otherwise begin some turns on one processor. */
static void take_own_processor(size_t number)
{
	cpu_set_t allowed;
	size_t seen = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "cannot list the processors");
	number %= (size_t)CPU_COUNT(&allowed);
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && seen++ != number)
			CPU_CLR(cpu, &allowed);
	if (sched_setaffinity(0, sizeof(allowed), &allowed))
		err(1, "cannot choose a processor");
}

/* The turns are short because a shared machine's speed changes from one second to the next. */
static void take_turns(struct worker *worker)
{
	const struct options *options = worker->options;
	size_t turns = MAX((size_t)(options->seconds / (2 * TURN_SECONDS)), options->threads);

	take_own_processor(worker->number);
	for (size_t turn = 0; turn < turns; turn++) {
		work_together(worker, TURN_SECONDS);
		if (turn % options->threads != worker->number)
			continue;
		work_for(worker, TURN_SECONDS, &worker->alone);
		worker->alone.seconds += worker->alone.ended - worker->alone.began;
	}
}

static void *run_worker(void *context)
{
	struct worker *worker = context;

	worker->options->call->pass(&worker->work);
	shuffle_peers(&worker->work);
	if (worker->options->speedup)
		take_turns(worker);
	else
		work_together(worker, worker->options->seconds);
	return NULL;
}

/* Until the first worker ends. */
static void show_progress(const struct worker *workers, size_t count)
{
	double start = now(), shown_at = start;
	uint64_t before = 0;

	while (pthread_tryjoin_np(workers->thread, NULL)) {
		uint64_t lookups = 0;

		usleep((useconds_t)(PROGRESS_INTERVAL * 1e6));
		for (size_t i = 0; i < count; i++)
			lookups += workers[i].lookups;
		fprintf(stderr, "%.1f s: %.0f lookups/s\033[K\r", now() - start,
			(double)(lookups - before) / (now() - shown_at));
		before = lookups;
		shown_at = now();
	}
	fputs("\033[K", stderr);
}

static void run(struct worker *workers, const struct options *options)
{
	size_t joined = 0;

	pthread_barrier_init(&all_ready, NULL, (unsigned int)options->threads);
	for (size_t i = 0; i < options->threads; i++)
		if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]))
			errx(1, "cannot start thread %zu", i + 1);
	if (isatty(STDERR_FILENO)) {
		show_progress(workers, options->threads);
		joined++;
	}
	while (joined < options->threads)
		pthread_join(workers[joined++].thread, NULL);
}

static void report(const struct options *options, const struct worker *workers)
{
	double threads = (double)options->threads, lookups = 0, rate, alone = 0;
	double seconds = workers->together.seconds;

	for (const struct worker *each = workers; each < workers + options->threads; each++) {
		lookups += each->together.lookups;
		if (options->speedup)
			alone += each->alone.lookups / each->alone.seconds / threads;
	}
	rate = lookups / seconds;
	if (options->json)
		printf("{\"call\": \"%s\", \"peers\": %zu, \"threads\": %zu, \"lookups\": %.0f"
		       ", \"seconds\": %.6f, \"per_second\": %.1f, \"nanoseconds\": %.2f",
		       options->call->name, workers->work.count, options->threads, lookups, seconds,
		       rate, 1e9 * threads / rate);
	else
		printf("%s\nPeers: %zu  Threads: %zu\n%.0f a second; a thread takes %.1f ns for "
		       "each",
		       options->call->summary, workers->work.count, options->threads, rate,
		       1e9 * threads / rate);
	if (options->speedup)
		printf(options->json ? ", \"speedup\": %.3f"
				     : "\n%.2f times the rate of one thread",
		       rate / alone);
	puts(options->json ? "}" : "");
}

int main(int argc, char **argv)
{
	static struct worker workers[THREADS_MAX];
	struct options options = parse_options(argc, argv);
	struct workload work = { .by_gid = options.by_gid,
				 .count = (size_t)(argc - optind) * options.count };

	for (size_t i = 0; i < options.threads; i++) {
		workers[i] = (struct worker){ .options = &options, .number = i, .work = work };
		list_peers(&workers[i].work, &options, argv + optind);
	}
	if (ibat_open(NULL, &work.ibat))
		errx(1, "%s", ibat_last_error());
	for (size_t i = 0; i < options.threads; i++) {
		workers[i].work.ibat = work.ibat;
		if (options.call->prepare)
			options.call->prepare(&workers[i].work);
	}
	run(workers, &options);
	report(&options, workers);
	return fflush(stdout) ? 1 : 0;
}
