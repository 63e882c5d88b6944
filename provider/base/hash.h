/* SPDX-License-Identifier: MIT */
/* uthash and utlist, set up so that running out of memory is an error and not an exit. */
#ifndef PROVIDER_BASE_HASH_H
#define PROVIDER_BASE_HASH_H

#define HASH_NONFATAL_OOM 1

#include <uthash.h>
#include <utlist.h>

/* Whether the HASH_ADD just made on this handle succeeded. */
#define HASH_ADDED(handle) ((handle).tbl != NULL)

/* Empties a table, then runs the statement for each former item, which it may free. */
#define HASH_DRAIN(handle, head, item, statement)         \
	do {                                              \
		void *drain_next = (head);                \
		HASH_CLEAR(handle, head);                 \
		while (((item) = drain_next)) {           \
			drain_next = (item)->handle.next; \
			statement;                        \
		}                                         \
	} while (0)

#endif
