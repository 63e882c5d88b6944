/* SPDX-License-Identifier: MIT */
/* Slurm's hostlist expressions, such as rack[1-2]node[01-16,20],login. */
#ifndef IBAT_IBATCTL_HOSTLIST_H
#define IBAT_IBATCTL_HOSTLIST_H

#include <stddef.h>

#define HOSTLIST_SEPARATORS " \t\f\v\r\n,;"
#define HOSTLIST_NAME_MAX 255

/* Like strtok_r(), but a separator within brackets does not end a word. Advances *list. */
char *hostlist_next_word(char **list);

/* How many names one word stands for, or SIZE_MAX if more. Failures are as in failure.h. */
int hostlist_count(const char *word, size_t *count);

/* Of a word that hostlist_count() has accepted. The first failure of add ends it. */
int hostlist_expand(const char *word, int (*add)(void *context, const char *name), void *context);

#endif
