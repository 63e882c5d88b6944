// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/host_names.h"

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/address.h"
#include "ibat/client/failure.h"

struct work {
	struct host_set *set;
	struct addrinfo hints;
	atomic_size_t next;
};

static void *look_up_names(void *context)
{
	struct work *work = context;

	for (size_t i = work->next++; i < work->set->count; i = work->next++) {
		struct host *host = &work->set->hosts[i];

		if (host->is_name)
			host->name_error =
				getaddrinfo(host->text, NULL, &work->hints, &host->addresses);
	}
	return NULL;
}

/* The calling thread takes part, so one that cannot be started costs only time. */
static void look_up_in_parallel(struct host_set *set)
{
	const struct ibat_ip *source = &set->model.source;
	struct work work = { .set = set, .hints.ai_socktype = SOCK_STREAM };
	pthread_t threads[HOST_NAMES_AT_ONCE - 1];
	size_t names = 0, started = 0;

	if (!ip_is_unspecified(source))
		work.hints.ai_family = ip_is_v4(source) ? AF_INET : AF_INET6;
	for (size_t i = 0; i < set->count; i++)
		names += set->hosts[i].is_name;
	while (started + 1 < names && started < ARRAY_SIZE(threads) &&
	       !pthread_create(&threads[started], NULL, look_up_names, &work))
		started++;
	look_up_names(&work);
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
	if (address->sa_family == AF_INET)
		*ip = ip_from_v4(((const struct sockaddr_in *)address)->sin_addr.s_addr);
	else
		memcpy(ip, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(*ip));
	host->untried = host->untried->ai_next;
	return true;
}

int host_names_look_up(struct host_set *set)
{
	int err = 0;

	look_up_in_parallel(set);
	for (size_t i = 0; i < set->count && !err; i++) {
		struct host *host = &set->hosts[i];

		if (host->name_error) {
			failure_set(IBAT_CAUSE_INVALID, "cannot find the address of %s: %s",
				    host->text, gai_strerror(host->name_error));
			err = host_set_reject(set, host);
		} else {
			host->untried = host->addresses;
			host_take_next_address(host);
		}
	}
	return err;
}
