// SPDX-License-Identifier: MIT
/* The native API and the channel under it, against a provider that is slow, dead or newer. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ibat/ibat.h>

#include "test/support/fake_provider.h"
#include "test/support/unit.h"

#define THREADS 1500

/* What a query asks of the fake, in qos_class. An answer has the query's adapter as its qpn. */
enum order {
	ANSWER,
	HOLD,
	COUNT_HELD,
	RELEASE,
	REFUSE,
	DIE,
	ANSWER_LONG,
	ANSWER_IN_PIECES,
	ANSWER_SHORT,
	ANSWER_ENDLESS,
};

static pid_t provider;
static struct ibat *ibat;

static void answer(const struct fake_request *request, uint32_t qpn, size_t length)
{
	struct ibat_path paths[2] = { { .qpn = qpn, .device = "fake" }, { .qpn = 1 } };

	paths->local = request->query.destination;
	paths->adapter = request->query.scope_id;
	fake_reply(request, IBAT_OK, paths, length);
}

/* Each pause, one in the header and one in the body, outlasts a wait in the client. */
static void answer_in_pieces(const struct fake_request *request)
{
	struct {
		struct message_header header;
		struct ibat_path path;
	} reply = { request->header, { .qpn = request->query.adapter } };
	const size_t ends[] = { 5, sizeof(reply.header) + 5, sizeof(reply) };

	reply.header.length = sizeof(reply.path);
	for (size_t i = 0, start = 0; i < ARRAY_SIZE(ends); start = ends[i++]) {
		usleep(i ? 250000 : 0);
		send(request->fd, (char *)&reply + start, ends[i] - start, MSG_NOSIGNAL);
	}
}

static void serve_lookup(const struct fake_request *request)
{
	static struct fake_request held[THREADS];
	static uint32_t held_count;
	struct message_header endless = { .length = UINT32_MAX, .id = request->header.id };
	size_t length = sizeof(struct ibat_path);

	switch (request->query.qos_class) {
	case HOLD:
		held[held_count++] = *request;
		return;
	case COUNT_HELD:
		answer(request, held_count, length);
		return;
	case RELEASE:
		for (; held_count; held_count--)
			answer(&held[held_count - 1], held[held_count - 1].query.adapter, length);
		break;
	case REFUSE:
		fake_reply(request, request->query.adapter, "100%s sure",
			   request->query.scope_id ? 0 : 10);
		return;
	case DIE:
		_exit(0);
	case ANSWER_LONG:
		length += 40;
		break;
	case ANSWER_SHORT:
		length = offsetof(struct ibat_path, device);
		break;
	case ANSWER_IN_PIECES:
		answer_in_pieces(request);
		return;
	case ANSWER_ENDLESS:
		send(request->fd, &endless, sizeof(endless), 0);
		return;
	}
	answer(request, request->query.adapter, length);
}

static void serve(const struct fake_request *request)
{
	const struct ibat_adapter newer[4] = { [0].number = 7, [2].number = 8 };
	const struct list_header lie = { 1000, sizeof(struct ibat_address) };

	if (request->header.operation == OP_ADAPTERS)
		fake_reply_list(request, newer, 2, 2 * sizeof(*newer));
	else if (request->header.operation == OP_ADDRESSES)
		fake_reply(request, IBAT_OK, &lie, sizeof(lie));
	else
		serve_lookup(request);
}

static void start(void)
{
	provider = fake_provider_start(serve);
	REQUIRE(!ibat_open(NULL, &ibat));
}

static void stop(void)
{
	ibat_close(ibat);
	fake_provider_kill(provider);
}

/* The answer's qpn, or the error. */
static int ask(enum order order, uint32_t tag)
{
	struct ibat_query query = { .qos_class = (uint16_t)order, .adapter = tag };
	struct ibat_path path;
	int err = ibat_lookup(ibat, &query, &path);

	return err ? err : (int)path.qpn;
}

static void *ask_and_be_held(void *tag)
{
	return (void *)(intptr_t)ask(HOLD, (uint32_t)(uintptr_t)tag);
}

static void hold_threads(pthread_t *threads, int count)
{
	pthread_attr_t small;
	int held;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (intptr_t i = 0; i < count; i++)
		REQUIRE(!pthread_create(&threads[i], &small, ask_and_be_held, (void *)i));
	pthread_attr_destroy(&small);
	while ((held = ask(COUNT_HELD, 0)) != count) {
		REQUIRE(held >= 0);
		usleep(1000);
	}
}

static intptr_t outcome(pthread_t thread)
{
	void *result;

	pthread_join(thread, &result);
	return (intptr_t)result;
}

static int count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	REQUIRE(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void threads_share_a_socket_and_get_their_own_answers(void)
{
	static pthread_t threads[THREADS];
	int descriptors;

	start();
	CHECK_EQUAL(ask(ANSWER, 1), 1);
	descriptors = count_descriptors();
	hold_threads(threads, THREADS);
	CHECK_EQUAL(ask(ANSWER, 42), 42);
	CHECK_EQUAL(count_descriptors(), descriptors);
	CHECK_EQUAL(ask(RELEASE, 0), 0);
	for (int i = 0; i < THREADS; i++)
		CHECK_EQUAL(outcome(threads[i]), i);
	stop();
}

/* SIGPIPE would end the test. */
static void a_handle_outlives_its_provider(void)
{
	int descriptors = count_descriptors();
	pthread_t threads[8];

	start();
	hold_threads(threads, ARRAY_SIZE(threads));
	CHECK_EQUAL(ask(DIE, 0), -ECONNREFUSED);
	CHECK_CONTAINS(ibat_last_error(), "went away");
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK_EQUAL(outcome(threads[i]), -ECONNREFUSED);
	fake_provider_kill(provider);
	CHECK_EQUAL(ask(ANSWER, 1), -ECONNREFUSED);
	CHECK_CONTAINS(ibat_last_error(), "not running in /tmp/ibat-test-");

	for (uint32_t i = 0; i < 3; i++) {
		provider = fake_provider_start(serve);
		CHECK_EQUAL(ask(ANSWER, i), i);
		fake_provider_kill(provider);
	}
	ibat_close(ibat);
	CHECK_EQUAL(ibat_open(NULL, &ibat), -ECONNREFUSED);
	CU_ASSERT_PTR_NULL(ibat);
	CHECK_EQUAL(count_descriptors(), descriptors);
}

static bool answers_match(uint32_t first)
{
	for (uint32_t tag = first; tag < first + 200; tag++)
		if (ask(ANSWER, tag) != (int)tag)
			return false;
	return true;
}

static void a_child_forked_amid_lookups_has_its_own_connection(void)
{
	pthread_t threads[4];
	pid_t child;
	int status;

	start();
	hold_threads(threads, ARRAY_SIZE(threads));
	child = fork();
	if (!child)
		_exit(!answers_match(1000));
	CU_ASSERT(answers_match(2000));
	CHECK_EQUAL(waitpid(child, &status, 0), child);
	CHECK_EQUAL(status, 0);
	ask(RELEASE, 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK_EQUAL(outcome(threads[i]), i);
	stop();
}

static void *give_up_on_stopped_provider(void *directory)
{
	struct ibat_query query = { .timeout_ms = 1 };
	struct ibat_path path;
	struct ibat *other;
	bool right = !ibat_open(directory, &other) && ibat_lookup(other, &query, &path) == -ETIME;

	query.timeout_ms = 0;
	right = right && ibat_lookup(other, &query, &path) == -ECONNREFUSED &&
		strstr(ibat_last_error(), "is it stopped?");
	ibat_close(other);
	return (void *)(intptr_t)right;
}

/* The held lookup lasts longer than it takes to give up on the stopped provider. */
static void a_stopped_provider_is_told_from_a_slow_one(void)
{
	pthread_t slow, hopeless;
	pid_t stopped;

	start();
	hold_threads(&slow, 1);
	stopped = fake_provider_start(serve);
	kill(stopped, SIGSTOP);
	waitpid(stopped, NULL, WUNTRACED);
	REQUIRE(!pthread_create(&hopeless, NULL, give_up_on_stopped_provider, NULL));
	CHECK_EQUAL(outcome(hopeless), true);
	fake_provider_kill(stopped);
	CHECK_EQUAL(ask(RELEASE, 0), 0);
	CHECK_EQUAL(outcome(slow), 0);
	stop();
}

static void a_late_answer_goes_to_nobody(void)
{
	struct ibat_query query = { .qos_class = HOLD, .adapter = 5, .timeout_ms = 1 };
	struct ibat_path path;

	start();
	CHECK_EQUAL(ibat_lookup(ibat, &query, &path), -ETIME);
	CHECK_EQUAL(ask(RELEASE, 6), 6);
	stop();
}

static void *fail_otherwise(void *unused)
{
	return (void *)(intptr_t)ask(REFUSE, IBAT_CAUSE_LINK_DOWN);
}

static void each_thread_has_its_own_last_failure(void)
{
	struct ibat_query wordless = { .qos_class = REFUSE,
				       .adapter = IBAT_CAUSE_NO_GID,
				       .scope_id = 1 };
	struct ibat_path path;
	pthread_t thread;

	start();
	CHECK_EQUAL(ask(REFUSE, IBAT_CAUSE_SA_SILENT), -ETIMEDOUT);
	REQUIRE(!pthread_create(&thread, NULL, fail_otherwise, NULL));
	CHECK_EQUAL(outcome(thread), -ENETDOWN);
	CHECK_EQUAL(ask(ANSWER, 1), 1);
	CHECK_EQUAL(ibat_last_cause(), IBAT_CAUSE_SA_SILENT);
	CHECK_TEXT(ibat_last_error(), "100%s sure");

	CHECK_EQUAL(ibat_lookup(ibat, &wordless, &path), -ENODATA);
	CHECK_TEXT(ibat_last_error(), ibat_cause_sentence(IBAT_CAUSE_NO_GID));
	CHECK_EQUAL(ask(REFUSE, 999), -EIO);
	stop();
}

static void structures_may_grow_on_either_side(void)
{
	struct ibat_query queries[2] = { { .qos_class = ANSWER_SHORT, .adapter = 3 } };
	struct ibat_adapter *adapters;
	struct ibat_path paths[2];

	start();
	CHECK_EQUAL(ask(ANSWER_LONG, 9), 9);
	memset(paths, 0xff, sizeof(paths));
	CHECK_EQUAL(ibat_lookup_sized(ibat, queries, sizeof(queries), paths, sizeof(paths)), 0);
	CHECK_EQUAL(paths[0].qpn, 3);
	CHECK_TEXT(paths[0].device, "");
	CHECK_EQUAL(paths[1].qpn, 0);

	paths->qpn = 77;
	CHECK_EQUAL(ibat_lookup_sized(ibat, queries, sizeof(*queries), paths, 64), 0);
	CHECK_EQUAL(paths->qpn, 77);
	queries[1].flags = 1;
	CHECK_EQUAL(ibat_lookup_sized(ibat, queries, sizeof(queries), paths, 64), -EOPNOTSUPP);

	REQUIRE(ibat_get_adapters(ibat, &adapters) == 2);
	CHECK_EQUAL(adapters[1].number, 8);
	ibat_free(adapters);
	stop();
}

static void a_reply_may_come_in_pieces(void)
{
	struct ibat_query query = { .qos_class = ANSWER_IN_PIECES, .adapter = 6 };
	struct ibat_queue *queue;
	struct ibat_path path;
	uint64_t tag;

	start();
	CHECK_EQUAL(ask(ANSWER_IN_PIECES, 5), 5);
	REQUIRE(!ibat_queue_open(ibat, &queue) && !ibat_queue_submit(queue, &query, 1, 0));
	CHECK_EQUAL(ibat_queue_collect(queue, -1, &tag, &path), 0);
	CHECK_EQUAL(path.qpn, 6);
	ibat_queue_close(queue);
	stop();
}

static void malformed_replies_are_errors(void)
{
	struct ibat_address *addresses;

	start();
	CHECK_EQUAL(ibat_get_addresses(ibat, &addresses), -EIO);
	CHECK_EQUAL(ask(ANSWER_ENDLESS, 0), -EIO);
	CHECK_EQUAL(ask(ANSWER, 4), 4);
	stop();
}

static void socket_addresses_go_there_and_back(void)
{
	const char *const texts[] = { "192.0.2.7", "2001:db8::7", "fe80::7" };
	struct sockaddr_storage storage;
	struct ibat_path path;

	start();
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct ibat_address address = { .ip = test_ip(texts[i]), .ifindex = 5 };

		CHECK_EQUAL(ibat_address_to_sockaddr(&address, &storage), i ? 28 : 16);
		CHECK_EQUAL(ibat_resolve(ibat, NULL, (struct sockaddr *)&storage, &path), 0);
		CU_ASSERT(!memcmp(&path.local, &address.ip, sizeof(address.ip)));
		CHECK_EQUAL(path.adapter, i == 2 ? 5 : 0);
	}
	storage.ss_family = AF_UNIX;
	CHECK_EQUAL(ibat_resolve(ibat, NULL, (struct sockaddr *)&storage, &path), -EINVAL);
	CHECK_EQUAL(ibat_resolve(ibat, NULL, NULL, &path), -EINVAL);
	CHECK_EQUAL(ibat_lookup(NULL, &(struct ibat_query){ 0 }, &path), -EINVAL);
	stop();
}

static void a_directory_too_long_for_any_file_is_named(void)
{
	char directory[PATH_MAX + 1] = { 0 };

	memset(directory, 'x', sizeof(directory) - 1);
	CHECK_EQUAL(ibat_open(directory, &ibat), -EIO);
	CHECK_CONTAINS(ibat_last_error(), "xxx/ibatd.sock: File name too long");
}

UNIT_MAIN(TEST(threads_share_a_socket_and_get_their_own_answers),
	  TEST(a_handle_outlives_its_provider),
	  TEST(a_child_forked_amid_lookups_has_its_own_connection),
	  TEST(a_stopped_provider_is_told_from_a_slow_one), TEST(a_late_answer_goes_to_nobody),
	  TEST(each_thread_has_its_own_last_failure), TEST(structures_may_grow_on_either_side),
	  TEST(a_reply_may_come_in_pieces), TEST(malformed_replies_are_errors),
	  TEST(socket_addresses_go_there_and_back),
	  TEST(a_directory_too_long_for_any_file_is_named))
