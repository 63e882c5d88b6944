// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/host_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/address.h"
#include "common/read_file.h"
#include "ibat/client/failure.h"
#include "ibat/ibatctl/hostlist.h"

#define HOST_FILE_MAX (16U << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line {
	size_t number;
	bool has_commas; /* or semicolons */
	char **words;	 /* without the options that follow the first */
	size_t count, capacity;
};

/* Such as slots=4. */
static bool is_option(const char *word)
{
	return word[strspn(word, HOST_NAME_CHARACTERS)] == '=';
}

/* Open MPI also reads slots = 4. */
static void close_up_options(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (*from == '=') {
			while (to != text && isblank((unsigned char)to[-1]))
				to--;
			*to++ = '=';
			if (isdigit((unsigned char)from[1 + strspn(from + 1, " \t")]))
				from += strspn(from + 1, " \t");
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
}

static int split(struct line *line, char *text)
{
	*strchrnul(text, '#') = '\0';
	/* Spreadsheets put cells in quotes. */
	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = ' ';
	close_up_options(text);
	line->has_commas = strpbrk(text, ",;");
	line->count = 0;
	for (char *word; (word = hostlist_next_word(&text));) {
		if (line->count && is_option(word))
			continue;
		if (line->count == line->capacity) {
			size_t capacity = 2 * line->capacity + 8;
			char **grown = reallocarray(line->words, capacity, sizeof(*grown));

			if (!grown)
				return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
			line->words = grown;
			line->capacity = capacity;
		}
		line->words[line->count++] = word;
	}
	return 0;
}

static bool is_number_at(const struct line *line, size_t index)
{
	return index < line->count && is_process_count(line->words[index]);
}

/*
 * A spreadsheet writes node1,4 for four processes. But node1,2,3 is a list of hosts that has lost
 * its brackets, so those numbers stay, to be refused.
 */
static void drop_process_counts(struct host_set *set, struct line *line)
{
	size_t kept = MIN(line->count, 1);

	for (size_t i = 1; i < line->count; i++) {
		const char *before = line->words[i - 1];
		bool in_run = is_process_count(before) || is_number_at(line, i + 1);

		if (!is_number_at(line, i) || (line->has_commas && in_run))
			line->words[kept++] = line->words[i];
		else if (line->has_commas && !set->ambiguous_line &&
			 isdigit((unsigned char)before[strlen(before) - 1]))
			set->ambiguous_line = line->number;
	}
	line->count = kept;
}

/*
 * HOST SLOTS QUEUE@HOST PROCESSORS, the last being UNDEFINED, <NULL> or a binding like 0,0:0,1.
 * Either name may lack the domain.
 */
static bool is_from_grid_engine(const struct line *line)
{
	const char *queue_host = line->count >= 4 ? strchr(line->words[2], '@') : NULL;
	size_t label = queue_host ? strcspn(++queue_host, ".") : 0;

	if (!label || !is_number_at(line, 1) || strcspn(line->words[0], ".") != label ||
	    strncmp(line->words[0], queue_host, label) != 0)
		return false;
	for (size_t i = 3; i < line->count; i++) {
		const char *word = line->words[i];

		if (word[strspn(word, "0123456789:-")] && strcmp(word, "UNDEFINED") != 0 &&
		    strcmp(word, "<NULL>") != 0)
			return false;
	}
	return true;
}

/* As opposed to an address, even a mistyped one, or a word of a list of hosts. */
static bool could_be_alias(const char *word)
{
	return !strpbrk(word, ":[]@") && word[strspn(word, "0123456789.")];
}

/* ADDRESS NAME... */
static bool is_from_etc_hosts(const struct line *line, struct ibat_ip *ip)
{
	if (line->count < 2 || line->has_commas || ip_parse(line->words[0], ip))
		return false;
	for (size_t i = 1; i < line->count; i++)
		if (!could_be_alias(line->words[i]))
			return false;
	return true;
}

/* Debian's /etc/hosts also has ip6-allnodes and the like, which are no hosts either. */
static bool is_boilerplate(const struct ibat_ip *ip, const char *name)
{
	return ip_is_loopback(ip) || (ip->raw[0] >= 0xfe && !strncmp(name, "ip6-", strlen("ip6-")));
}

/* HOST GID. Where the destinations are GIDs, two of them are a list. */
static bool is_from_ibacm(const struct host_set *set, const struct line *line, struct ibat_gid *gid)
{
	if (line->count != 2 || line->has_commas ||
	    (set->model.by == IBAT_BY_GID && strchr(line->words[0], ':')))
		return false;
	return !gid_parse(line->words[1], gid) && !gid_is_zero(gid);
}

static int add_line(struct host_set *set, const struct line *line)
{
	struct host_origin origin = { .line = line->number };
	struct ibat_gid gid;
	struct ibat_ip ip;
	int err = 0;

	if (is_from_etc_hosts(line, &ip))
		return is_boilerplate(&ip, line->words[1])
			       ? 0
			       : host_set_add_word(set, line->words[0], origin);
	if (is_from_ibacm(set, line, &gid)) {
		origin.gid = gid;
		return host_set_add_word(set, line->words[set->model.by == IBAT_BY_GID ? 1 : 0],
					 origin);
	}
	for (size_t i = 0; i < line->count && !err; i++)
		err = host_set_add_word(set, line->words[i], origin);
	return err;
}

int host_file_parse(struct host_set *set, const char *name, char *text)
{
	struct line line = { 0 };
	int err = 0;

	set->file_name = name;
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	while (*text && !err) {
		char *start = text, *end = text + strcspn(text, "\r\n");

		text = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
		*end = '\0';
		line.number++;
		err = split(&line, start);
		if (err)
			break;
		if (is_from_grid_engine(&line))
			line.count = 1;
		drop_process_counts(set, &line);
		err = add_line(set, &line);
	}
	free(line.words);
	return err;
}

int host_file_read(struct host_set *set, const char *path)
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
		err = host_file_parse(set, name, file.data);
	}
	free(file.data);
	return err;
}
