// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/host_set.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "ibat/ibatctl/hostlist.h"
#include "ibat/ibatctl/query.h"

/* What the hosts of one word share. */
struct addition {
	struct host_set *set;
	struct host_origin origin;
};

static int out_of_memory(void)
{
	return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
}

bool is_process_count(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

/* getaddrinfo() would read 192.0.2 or 192.0.2.010 as some other address. */
static bool is_host_name(const char *text)
{
	const char *dot = strrchr(text, '.'), *last = dot ? dot + 1 : text;

	return !text[strspn(text, HOST_NAME_CHARACTERS)] &&
	       (*last ? last : text)[strspn(*last ? last : text, "0123456789.")];
}

static int make_room(struct host_set *set)
{
	size_t capacity = MAX(2 * set->capacity, 64);
	struct host *grown;

	if (set->count == set->limit)
		return failure_set(IBAT_CAUSE_LIMIT, "the limit is %zu destinations", set->limit);
	if (set->count < set->capacity)
		return 0;
	grown = reallocarray(set->hosts, capacity, sizeof(*grown));
	if (!grown)
		return out_of_memory();
	set->hosts = grown;
	set->capacity = capacity;
	return 0;
}

/* NULL after a failure. */
static struct host *append(const struct addition *addition, const char *text, const char *suffix)
{
	struct host_set *set = addition->set;
	int label = (int)strcspn(text, ".");
	char *whole;

	if (make_room(set))
		return NULL;
	if (asprintf(&whole, "%.*s%s%s", label, text, suffix ? suffix : "", text + label) < 0) {
		out_of_memory();
		return NULL;
	}
	set->hosts[set->count] =
		(struct host){ .text = whole, .origin = addition->origin, .query = set->model };
	return &set->hosts[set->count++];
}

int host_set_reject(const struct host_set *set, struct host *host)
{
	char *error;
	int length = host->origin.line ? asprintf(&error, "%s, line %zu: %s", set->file_name,
						  host->origin.line, failure_sentence())
				       : asprintf(&error, "%s", failure_sentence());

	if (length < 0)
		return out_of_memory();
	host->error = error;
	return 0;
}

/* failure_sentence() says what is wrong with the text. */
static int add_rejected(const struct addition *addition, const char *text)
{
	char shown[HOSTLIST_NAME_MAX + 1];
	struct host *host;

	if (!addition->origin.line)
		return BAD_USAGE;
	snprintf(shown, sizeof(shown), "%s", text);
	host = append(addition, shown, NULL);
	return host ? host_set_reject(addition->set, host) : -ENOBUFS;
}

static int parse_address(const char *text, struct ibat_query *query)
{
	if (is_process_count(text))
		return usage_error("\"%s\" is a number, not a host; write a list as node[1,2,3]",
				   text);
	if (query->by == IBAT_BY_IP && !strchr(text, ':') && !strchr(text, '%') &&
	    text[strspn(text, HOST_NAME_CHARACTERS)])
		return usage_error("\"%s\" is not an IP address or a host name", text);
	return query_parse_destination(text, query);
}

static int add_host(void *context, const char *text)
{
	const struct addition *addition = context;
	struct ibat_query query = addition->set->model;
	bool is_name = query.by == IBAT_BY_IP && is_host_name(text);
	struct host *host;

	if (!is_name && parse_address(text, &query))
		return add_rejected(addition, text);
	host = append(addition, text, is_name ? addition->set->suffix : NULL);
	if (!host)
		return -ENOBUFS;
	host->is_name = is_name;
	host->query = query;
	return 0;
}

static char *without_user(char *word)
{
	char *at = strchr(word, '@');

	return at && at != word && at[1] ? at + 1 : word;
}

/* MPICH writes HOST:PROCESSES, and Slurm HOST*TASKS. An IPv6 address has more than one colon. */
static void drop_process_count(char *word)
{
	char *mark = strchr(word, '*') ? strchr(word, '*') : strchr(word, ':');

	if (mark && mark != word && is_process_count(mark + 1))
		*mark = '\0';
}

int host_set_add_word(struct host_set *set, char *word, struct host_origin origin)
{
	struct addition addition = { set, origin };
	size_t count;

	word = without_user(word);
	drop_process_count(word);
	if (hostlist_count(word, &count))
		return add_rejected(&addition, word);
	if (count > 1 && count > set->limit - set->count) {
		failure_set(IBAT_CAUSE_LIMIT, "\"%.200s\" goes past the limit of %zu destinations",
			    word, set->limit);
		return add_rejected(&addition, word);
	}
	return hostlist_expand(word, add_host, &addition);
}

static int add_argument(struct host_set *set, const char *argument)
{
	char *copy = strdup(argument), *rest = copy;
	size_t before = set->count;
	int result = 0;

	if (!copy)
		return out_of_memory();
	for (char *word; !result && (word = hostlist_next_word(&rest));)
		result = host_set_add_word(set, word, (struct host_origin){ 0 });
	free(copy);
	if (!result && set->count == before)
		return usage_error("\"%s\" names no host", argument);
	return result;
}

int host_set_add_arguments(struct host_set *set, int count, char **arguments)
{
	int result = 0;

	if (set->suffix && set->suffix[strspn(set->suffix, HOST_NAME_CHARACTERS)])
		return usage_error("the suffix \"%s\" cannot be part of a host name", set->suffix);
	for (int i = 0; i < count && !result; i++)
		result = add_argument(set, arguments[i]);
	return result;
}

void host_set_free(struct host_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->hosts[i].addresses)
			freeaddrinfo(set->hosts[i].addresses);
		free(set->hosts[i].error);
		free(set->hosts[i].text);
	}
	free(set->hosts);
}
