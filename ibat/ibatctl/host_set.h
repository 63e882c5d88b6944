/* SPDX-License-Identifier: MIT */
/*
 * The hosts that a command was given, in their order. Add the arguments and a file (host_file.h),
 * then look the names up (host_names.h). Functions return what a command's run() does.
 */
#ifndef IBAT_IBATCTL_HOST_SET_H
#define IBAT_IBATCTL_HOST_SET_H

#include <stdbool.h>
#include <stddef.h>

#include <ibat/types.h>

#define HOST_SET_MAX (1U << 20)
#define HOST_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

struct host_origin {
	size_t line;	     /* 0 for an argument */
	struct ibat_gid gid; /* what the line says that the host's is; or zero */
};

struct host {
	char *text;
	struct host_origin origin;
	char *error; /* why it cannot be asked for; or NULL */
	bool done;   /* it needs no further lookup */
	struct ibat_query query;

	bool is_name;
	int name_error;		    /* from getaddrinfo() */
	struct addrinfo *addresses; /* NULL if an earlier host of that name holds them */
	struct addrinfo *untried;
};

struct host_set {
	/* The caller fills in these three, and zeroes the rest. */
	struct ibat_query model; /* each host's query, but for its destination */
	const char *suffix;	 /* for the first label of each name; or NULL */
	size_t limit;

	const char *file_name;
	size_t ambiguous_line; /* the first such as node1,2, which could mean two hosts; or 0 */
	struct host *hosts;
	size_t count, capacity;
};

/* Each is a list of words. One that is wrong is a usage error. */
int host_set_add_arguments(struct host_set *set, int count, char **arguments);

/*
 * A word is [USER@]HOSTS[:PROCESSES or *PROCESSES], where HOSTS may have ranges. One from a file
 * that is wrong becomes a host with an error, and is no failure.
 */
int host_set_add_word(struct host_set *set, char *word, struct host_origin origin);

/* Gives the host failure_sentence() as its error, after the file and line if it has one. */
int host_set_reject(const struct host_set *set, struct host *host);

void host_set_free(struct host_set *set);

bool is_process_count(const char *word);

#endif
