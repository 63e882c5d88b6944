// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/host_file.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/address.h"
#include "common/read_file.h"
#include "ibat/client/failure.h"

#define HOST_FILE_MAX (16U << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SEPARATORS " \t\f\v,;"

static bool is_count(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

static bool is_address(const char *word)
{
	struct ibat_ip ip;

	return !ip_parse(word, &ip);
}

/* MPICH writes HOST:PROCESSES. An IPv6 address or a GID has more than one colon. */
static void drop_process_count(char *host)
{
	char *colon = strchr(host, ':');

	if (colon && colon != host && is_count(colon + 1))
		*colon = '\0';
}

/* After the host may come slots=4 or a count, and after an address also its names. */
static int check_rest(const char *host, char **rest)
{
	for (const char *word; (word = strtok_r(NULL, SEPARATORS, rest));) {
		if (strchr(word, '=') || is_count(word))
			continue;
		if (!is_address(host) || is_address(word) || strchr(word, ':'))
			return failure_set(IBAT_CAUSE_INVALID,
					   "\"%s\" follows \"%s\"; put one host on each line", word,
					   host);
	}
	return 0;
}

static int read_line(char *line, int (*add)(void *context, const char *host), void *context)
{
	char *host, *rest;
	int err;

	*strchrnul(line, '#') = '\0';
	host = strtok_r(line, SEPARATORS, &rest);
	if (!host)
		return 0;
	drop_process_count(host);
	err = check_rest(host, &rest);
	return err ? err : add(context, host);
}

static int blame_line(const char *path, size_t number)
{
	char sentence[FAILURE_SENTENCE_SIZE];

	snprintf(sentence, sizeof(sentence), "%s", failure_sentence());
	return failure_set(failure_cause(), "%s, line %zu: %s", path, number, sentence);
}

static int read_lines(const char *path, char *text, int (*add)(void *context, const char *host),
		      void *context)
{
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	for (size_t number = 1; *text; number++) {
		char *line = text, *end = text + strcspn(text, "\r\n");

		text = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
		*end = '\0';
		if (read_line(line, add, context))
			return blame_line(path, number);
	}
	return 0;
}

int host_file_read(const char *path, int (*add)(void *context, const char *host), void *context)
{
	bool piped = !strcmp(path, "-");
	const char *name = piped ? "standard input" : path;
	struct bytes file;
	int err = read_file(piped ? "/dev/stdin" : path, HOST_FILE_MAX, &file);

	if (err)
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot read %s: %s", name, strerror(-err));
	if (file.size > HOST_FILE_MAX) {
		err = failure_set(IBAT_CAUSE_LIMIT, "%s is over the limit of %u MiB", name,
				  HOST_FILE_MAX >> 20);
	} else if (memchr(file.data, '\0', file.size)) {
		err = failure_set(IBAT_CAUSE_INVALID,
				  "%s has a NUL byte; if it is UTF-16, save it as UTF-8", name);
	} else {
		file.data[file.size] = '\0';
		err = read_lines(name, file.data, add, context);
	}
	free(file.data);
	return err;
}
