// SPDX-License-Identifier: MIT
/* getaddrinfo() cannot be cancelled, so each lookup has a thread that shares only a socket. */
#include "provider/acm/acm_names.h"

#include <event2/event.h>
#include <limits.h>
#include <netdb.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "provider/acm/acm_service.h"
#include "provider/base/limits.h"
#include "provider/base/thread.h"
#include "provider/host/interfaces.h"
#include "provider/query/choose.h"

#define ADDRESSES_PER_NAME 16

struct addresses {
	size_t count;
	struct ibat_ip ips[ADDRESSES_PER_NAME + 1]; /* one more, for "any" */
};

struct found {
	struct addresses sources, destinations;
};

/* The thread's own. */
struct job {
	int fd;
	struct acm_question question;
};

struct name_lookup {
	struct acm_names *names;
	uid_t user;
	struct event *readable;
	struct acm_question *question; /* NULL once cancelled */
	name_callback *done;
	void *context;
	struct name_lookup *prev, *next;
};

static struct ibat_ip ip_of(const struct addrinfo *entry)
{
	struct ibat_ip ip;

	if (entry->ai_family == AF_INET)
		return ip_from_v4(((struct sockaddr_in *)(void *)entry->ai_addr)->sin_addr.s_addr);
	memcpy(&ip, &((struct sockaddr_in6 *)(void *)entry->ai_addr)->sin6_addr, sizeof(ip));
	return ip;
}

static struct addresses addresses_of(const char *name, const struct ibat_ip *given)
{
	struct addresses addresses = { 0 };
	struct addrinfo *list;

	if (!*name)
		return (struct addresses){ 1, { *given } };
	if (getaddrinfo(name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_DGRAM }, &list))
		return addresses;
	for (struct addrinfo *entry = list; entry && addresses.count < ADDRESSES_PER_NAME;
	     entry = entry->ai_next) {
		addresses.ips[addresses.count] = ip_of(entry);
		addresses.count += !ip_is_unspecified(&addresses.ips[addresses.count]);
	}
	freeaddrinfo(list);
	return addresses;
}

/* ibacm gives the first port the host's own name, whatever address that has. */
static bool names_this_host(const char *name)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	if (!strchr(name, '.'))
		host[strcspn(host, ".")] = '\0';
	return *name && !strcasecmp(name, host);
}

static void *run(void *context)
{
	struct job *job = context;
	const struct acm_question *question = &job->question;
	struct found found = {
		addresses_of(question->source_name, &question->query.source),
		addresses_of(question->destination_name, &question->query.destination),
	};

	if (names_this_host(question->source_name))
		found.sources.ips[found.sources.count++] = (struct ibat_ip){ { 0 } };
	send(job->fd, &found, sizeof(found), MSG_NOSIGNAL);
	close(job->fd);
	free(job);
	return NULL;
}

/* Replaces "any" with an address, in case there is no destination to choose one. */
static bool is_ours(struct adapter_set *set, struct ibat_ip *source)
{
	struct adapter *adapter;

	DL_FOREACH(set->adapters, adapter) {
		struct ibat_address *addresses;
		size_t count;

		if (!acm_is_endpoint(adapter))
			continue;
		addresses = adapter_addresses(adapter, &count);
		if (ip_is_unspecified(source) && count)
			*source = addresses->ip;
		free(addresses);
		if (adapter_has_address(adapter, source))
			return true;
	}
	return false;
}

static bool is_on_a_link(struct adapter_set *set, const struct ibat_query *query)
{
	struct lookup lookup = { .query = *query };
	struct adapter *adapter;
	struct why why;

	return (ip_is_unspecified(&query->source) ||
		ip_is_v4(&query->source) == ip_is_v4(&query->destination)) &&
	       !choose_adapter(set, &lookup, &adapter, &why) && acm_is_endpoint(adapter) &&
	       lookup.kind != DESTINATION_BEHIND_GATEWAY;
}

static enum acm_status choose_addresses(struct adapter_set *set, const struct found *found,
					struct ibat_query *query)
{
	enum acm_status status = ACM_BAD_SOURCE;

	for (size_t s = 0; s < found->sources.count; s++) {
		query->source = found->sources.ips[s];
		if (!is_ours(set, &query->source))
			continue;
		if (query->by != IBAT_BY_IP)
			return ACM_OK;
		status = ACM_BAD_DESTINATION;
		query->source = found->sources.ips[s];
		for (size_t d = 0; d < found->destinations.count; d++) {
			query->destination = found->destinations.ips[d];
			if (is_on_a_link(set, query))
				return ACM_OK;
		}
	}
	return status;
}

static void lookup_free(struct name_lookup *lookup)
{
	int fd = event_get_fd(lookup->readable);

	DL_DELETE(lookup->names->lookups, lookup);
	event_free(lookup->readable);
	close(fd);
	free(lookup);
}

static void on_found(evutil_socket_t fd, short what, void *context)
{
	struct name_lookup *lookup = context;
	struct found found;
	bool whole = recv(fd, &found, sizeof(found), MSG_DONTWAIT) == sizeof(found);

	if (lookup->question)
		lookup->done(lookup->context, whole ? choose_addresses(lookup->names->set, &found,
								       &lookup->question->query)
						    : ACM_NO_MEMORY);
	lookup_free(lookup);
}

/* Returns the descriptor that the result comes from, or -1. */
static int start_thread(const struct acm_question *question)
{
	struct job *job = malloc(sizeof(*job));
	pthread_t thread;
	int fds[2];

	if (job && !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds)) {
		*job = (struct job){ fds[1], *question };
		if (!thread_start(&thread, "ibat-name", run, job)) {
			pthread_detach(thread);
			return fds[0];
		}
		close(fds[0]);
		close(fds[1]);
	}
	free(job);
	return -1;
}

static bool has_room(const struct acm_names *names, uid_t user)
{
	const struct name_lookup *lookup;
	unsigned int all = 0, own = 0;

	DL_FOREACH(names->lookups, lookup) {
		all++;
		own += lookup->user == user;
	}
	if (all < ACM_NAME_LOOKUPS_MAX && own < ACM_NAME_LOOKUPS_PER_USER_MAX)
		return true;
	limit_reached(names->set->runtime, LIMIT_IBACM_NAMES, NULL,
		      "a request of user %u to ibacm's socket was refused: the limit is %u host "
		      "names being looked up, and %u for one user",
		      user, ACM_NAME_LOOKUPS_MAX, ACM_NAME_LOOKUPS_PER_USER_MAX);
	return false;
}

struct name_lookup *acm_names_look_up(struct acm_names *names, uid_t user,
				      struct acm_question *question, name_callback *done,
				      void *context)
{
	struct name_lookup *lookup;
	int fd = has_room(names, user) ? start_thread(question) : -1;

	if (fd < 0)
		return NULL;
	lookup = malloc(sizeof(*lookup));
	if (lookup)
		*lookup = (struct name_lookup){
			.names = names,
			.user = user,
			.readable = event_new(names->set->runtime->events, fd, EV_READ, on_found,
					      lookup),
			.question = question,
			.done = done,
			.context = context,
		};
	if (!lookup || !lookup->readable) {
		close(fd);
		free(lookup);
		return NULL;
	}
	event_add(lookup->readable, NULL);
	DL_APPEND(names->lookups, lookup);
	return lookup;
}

void name_lookup_cancel(struct name_lookup *lookup)
{
	lookup->question = NULL;
}

void acm_names_clear(struct acm_names *names)
{
	struct name_lookup *lookup, *next;

	DL_FOREACH_SAFE(names->lookups, lookup, next)
		lookup_free(lookup);
}
