// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/host_names.h"

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/address.h"
#include "ibat/client/failure.h"

struct work {
	struct host **named; /* sorted by name */
	size_t count;
	struct addrinfo hints;
	atomic_size_t next;
};

/* A scheduler's file may have a line for each processor, and each name is looked up once. */
static bool repeats_a_name(const struct work *work, size_t index)
{
	return index && !strcmp(work->named[index]->text, work->named[index - 1]->text);
}

static void *look_up_names(void *context)
{
	struct work *work = context;

	for (size_t i = work->next++; i < work->count; i = work->next++) {
		struct host *host = work->named[i];

		if (!repeats_a_name(work, i))
			host->name_error =
				getaddrinfo(host->text, NULL, &work->hints, &host->addresses);
	}
	return NULL;
}

/* The calling thread takes part, so one that cannot be started costs only time. */
static void look_up_in_parallel(struct work *work)
{
	pthread_t threads[HOST_NAMES_AT_ONCE - 1];
	size_t started = 0;

	while (started + 1 < work->count && started < ARRAY_SIZE(threads) &&
	       !pthread_create(&threads[started], NULL, look_up_names, work))
		started++;
	look_up_names(work);
	while (started)
		pthread_join(threads[--started], NULL);
}

bool host_take_next_address(struct host *host)
{
	struct ibat_ip *ip = &host->query.destination;
	const struct sockaddr *address;

	if (!host->untried)
		return false;
	address = host->untried->ai_addr;
	if (address->sa_family == AF_INET) {
		*ip = ip_from_v4(((const struct sockaddr_in *)address)->sin_addr.s_addr);
	} else {
		const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;

		memcpy(ip, &v6->sin6_addr, sizeof(*ip));
		if (v6->sin6_scope_id)
			host->query.scope_id = v6->sin6_scope_id;
	}
	host->untried = host->untried->ai_next;
	return true;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(struct host *const *)a)->text, (*(struct host *const *)b)->text);
}

static int take_addresses(const struct host_set *set, const struct work *work)
{
	const struct host *holder = NULL;
	int err = 0;

	for (size_t i = 0; i < work->count && !err; i++) {
		struct host *host = work->named[i];

		if (!holder || !repeats_a_name(work, i))
			holder = host;
		host->name_error = holder->name_error;
		host->untried = holder->addresses;
		if (host_take_next_address(host))
			continue;
		failure_set(IBAT_CAUSE_INVALID, "cannot find the address of %s: %s", host->text,
			    gai_strerror(host->name_error));
		err = host_set_reject(set, host);
	}
	return err;
}

int host_names_look_up(struct host_set *set)
{
	const struct ibat_ip *source = &set->model.source;
	struct work work = { .named = calloc(set->count + 1, sizeof(struct host *)),
			     .hints.ai_socktype = SOCK_STREAM };
	int err;

	if (!work.named)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	if (!ip_is_unspecified(source))
		work.hints.ai_family = ip_is_v4(source) ? AF_INET : AF_INET6;
	for (size_t i = 0; i < set->count; i++)
		if (set->hosts[i].is_name)
			work.named[work.count++] = &set->hosts[i];
	qsort(work.named, work.count, sizeof(struct host *), by_name);
	look_up_in_parallel(&work);
	err = take_addresses(set, &work);
	free(work.named);
	return err;
}
