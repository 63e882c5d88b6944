// SPDX-License-Identifier: MIT
#include "tools/bw/endpoint.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <syslog.h>
#include <unistd.h>

#include "tools/bw/report.h"

#define NSEC_PER_MSEC 1000000
#define UP_WITHIN_MSEC 30000
/* A question is asked again after this long, and then after twice as long each time. */
#define ANSWER_WITHIN_MSEC 10

struct setting_list {
	char *texts[SETTINGS_MAX + 8];
	size_t count;
};

__attribute__((format(printf, 2, 3))) static void add_setting(struct setting_list *list,
							      const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&list->texts[list->count++], format, arguments) < 0)
		errx(1, "out of memory");
	va_end(arguments);
}

static void print_message(void *context, int level, const char *message)
{
	if (level <= LOG_WARNING)
		warnx("%s", message);
}

static void await_work(struct endpoint *endpoint, int timeout)
{
	struct pollfd fds[] = { { ibat_frames_fd(endpoint->adapter), POLLIN, 0 },
				{ endpoint->stop_fd, POLLIN, 0 } };

	if (ibat_frames_arm(endpoint->adapter))
		poll(fds, 2, timeout);
}

/* No less than 0. */
static int msec_until(uint64_t deadline)
{
	uint64_t now = nanoseconds_now();

	return now < deadline ? (int)howmany(deadline - now, NSEC_PER_MSEC) : 0;
}

static void await_up(struct endpoint *endpoint)
{
	uint64_t deadline = nanoseconds_now() + (uint64_t)UP_WITHIN_MSEC * NSEC_PER_MSEC;
	struct ibat_frames_status *status = &endpoint->status;

	for (;;) {
		ibat_frames_get_status(endpoint->adapter, status, sizeof(*status));
		if (status->flags & IBAT_ADAPTER_UP)
			return;
		if (!msec_until(deadline))
			errx(1, "the adapter has not come up: %s", status->reason);
		await_work(endpoint, msec_until(deadline));
	}
}

void endpoint_open(struct endpoint *endpoint, const struct options *options, const char *own_fabric,
		   bool is_server)
{
	struct setting_list list = { 0 };
	const struct ibat_frames_options wanted = {
		.size = sizeof(wanted),
		.settings = (const char *const *)list.texts,
		.log = print_message,
		.flags = options->device && !options->use_sa ? IBAT_FRAMES_NO_SA : 0,
	};

	if (options->device) {
		add_setting(&list, "Device=%s", options->device);
		add_setting(&list, "Port=%u", options->port);
		add_setting(&list, "GidIndex=%u", options->gid_index);
	} else {
		add_setting(&list, "Link=soft");
		add_setting(&list, "SoftFabric=%s", own_fabric ? own_fabric : options->fabric);
	}
	if (own_fabric)
		add_setting(&list, "SoftLid=%d", is_server ? 2 : 1);
	for (size_t i = 0; i < options->setting_count; i++)
		add_setting(&list, "%s", options->settings[i]);
	if (ibat_frames_open(&wanted, &endpoint->adapter))
		exit(1);
	while (list.count)
		free(list.texts[--list.count]);

	endpoint->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (endpoint->stop_fd < 0)
		err(1, "cannot make an eventfd");
	await_up(endpoint);
}

/* Takes in a batch. True if it had one of the test's frames; number is then the last one's. */
static bool take_frames(struct endpoint *endpoint, uint16_t *number)
{
	const struct ibat_frame *batch;
	unsigned int count = ibat_frames_receive(endpoint->adapter, &batch);
	bool any = false;

	for (unsigned int i = 0; i < count; i++)
		any |= traffic_take(&endpoint->traffic, &batch[i], number);
	return any;
}

/* One that the link does not take is as good as lost, and is asked for again. */
static void send_one(struct endpoint *endpoint, uint16_t number)
{
	struct ibat_frame frame = traffic_make(&endpoint->traffic, number, endpoint->buffers);

	ibat_frames_send(endpoint->adapter, &frame, 1);
}

static void *run_source(void *context)
{
	struct endpoint *endpoint = context;
	unsigned int count =
		endpoint->traffic.large_frames ? SOURCE_LARGE_FRAMES : SOURCE_SMALL_FRAMES;
	struct ibat_frame frames[SOURCE_SMALL_FRAMES];
	unsigned int next = 0;
	uint16_t number;

	for (unsigned int i = 0; i < count; i++)
		frames[i] = traffic_make(&endpoint->traffic, (uint16_t)i, &endpoint->buffers[i]);
	while (!endpoint->stopping) {
		int taken = ibat_frames_send(endpoint->adapter, frames + next, count - next);

		next += (unsigned int)MAX(taken, 0);
		take_frames(endpoint, &number);
		if (next == count)
			next = 0;
		else
			await_work(endpoint, -1);
	}
	return NULL;
}

static void *run_sink(void *context)
{
	struct endpoint *endpoint = context;
	uint16_t number;

	while (!endpoint->stopping) {
		take_frames(endpoint, &number);
		await_work(endpoint, -1);
	}
	return NULL;
}

static void *run_echo(void *context)
{
	struct endpoint *endpoint = context;
	uint16_t number;

	while (!endpoint->stopping) {
		if (take_frames(endpoint, &number))
			send_one(endpoint, number);
		await_work(endpoint, -1);
	}
	return NULL;
}

static bool await_answer(struct endpoint *endpoint, uint16_t asked, uint64_t deadline)
{
	uint16_t number;

	while (!endpoint->stopping && msec_until(deadline)) {
		await_work(endpoint, msec_until(deadline));
		if (take_frames(endpoint, &number) && number == asked)
			return true;
	}
	return false;
}

static void *run_ping(void *context)
{
	struct endpoint *endpoint = context;
	uint64_t timeout_ms = ANSWER_WITHIN_MSEC;

	for (uint16_t number = 0; !endpoint->stopping; number++) {
		uint64_t asked_at = nanoseconds_now(), took;

		send_one(endpoint, number);
		if (!await_answer(endpoint, number, asked_at + timeout_ms * NSEC_PER_MSEC)) {
			timeout_ms *= 2;
			continue;
		}
		took = nanoseconds_now() - asked_at;
		endpoint->round_trips[endpoint->answers++ % ROUND_TRIPS_KEPT] =
			(uint32_t)MIN(took, UINT32_MAX);
		timeout_ms = ANSWER_WITHIN_MSEC + 4 * took / NSEC_PER_MSEC;
	}
	return NULL;
}

void endpoint_start(struct endpoint *endpoint, const struct options *options,
		    const struct ibat_frames_peer *peer, enum role role)
{
	static void *(*const run[])(void *) = { [ROLE_SOURCE] = run_source,
						[ROLE_SINK] = run_sink,
						[ROLE_PING] = run_ping,
						[ROLE_ECHO] = run_echo };
	struct traffic *traffic = &endpoint->traffic;

	if (ibat_frames_add_peer(endpoint->adapter, peer, &traffic->peer))
		exit(1);
	traffic->own = endpoint->status.mac;
	traffic->size = options->size;
	traffic->large_frames = role == ROLE_SOURCE && !options->no_lso;
	traffic->verify_all = options->verify;
	traffic_init(traffic);
	errno = pthread_create(&endpoint->thread, NULL, run[role], endpoint);
	if (errno)
		err(1, "cannot start a thread");
	endpoint->started = true;
}

void endpoint_close(struct endpoint *endpoint)
{
	if (!endpoint->adapter)
		return;
	if (endpoint->started) {
		endpoint->stopping = true;
		eventfd_write(endpoint->stop_fd, 1);
		pthread_join(endpoint->thread, NULL);
	}
	ibat_frames_close(endpoint->adapter);
	endpoint->adapter = NULL;
	close(endpoint->stop_fd);
}
