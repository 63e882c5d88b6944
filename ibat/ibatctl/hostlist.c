// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/hostlist.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ibat/client/failure.h"

#define DIGITS_MAX 18

struct range {
	uint64_t first, last;
	size_t width; /* that of first as written: numbers are padded to it */
	size_t longest;
};

struct expansion {
	char name[HOSTLIST_NAME_MAX + 1];
	int (*add)(void *context, const char *name);
	void *context;
};

char *hostlist_next_word(char **list)
{
	char *word = *list + strspn(*list, HOSTLIST_SEPARATORS), *end;
	bool bracketed = false;

	for (end = word; *end && (bracketed || !strchr(HOSTLIST_SEPARATORS, *end)); end++)
		bracketed = *end == '[' || (bracketed && *end != ']');
	*list = *end ? end + 1 : end;
	*end = '\0';
	return *word ? word : NULL;
}

/* Returns how many digits it has, or 0 if it is none. */
static size_t read_number(const char **text, uint64_t *number)
{
	size_t digits = strspn(*text, "0123456789");

	*number = strtoull(*text, NULL, 10);
	*text += digits;
	return digits <= DIGITS_MAX ? digits : 0;
}

/* From a [ or a comma to the next comma or ]. */
static bool read_range(const char **text, struct range *range)
{
	size_t last_width;

	++*text;
	last_width = range->width = read_number(text, &range->first);
	range->last = range->first;
	if (**text == '-') {
		++*text;
		last_width = read_number(text, &range->last);
	}
	range->longest = MAX(range->width, last_width);
	return range->width && last_width && (**text == ',' || **text == ']');
}

/* From a [ to its ]. Multiplies count by the numbers there, and adds the longest to length. */
static int measure_brackets(const char *word, const char **text, size_t *count, size_t *length)
{
	size_t numbers = 0, longest = 0;
	struct range range;

	while (**text != ']') {
		if (!read_range(text, &range))
			return failure_set(IBAT_CAUSE_INVALID, "\"%.200s\" %s", word,
					   **text ? "needs numbers or ranges in its brackets, as "
						    "in node[1-4,7]"
						  : "lacks a ]");
		if (range.last < range.first)
			return failure_set(IBAT_CAUSE_INVALID,
					   "\"%.200s\" has a range that runs backwards", word);
		if (__builtin_add_overflow(numbers, range.last - range.first + 1, &numbers))
			numbers = SIZE_MAX;
		longest = MAX(longest, range.longest);
	}
	if (__builtin_mul_overflow(*count, numbers, count))
		*count = SIZE_MAX;
	*length += longest;
	return 0;
}

int hostlist_count(const char *word, size_t *count)
{
	size_t length = 0;

	*count = 1;
	for (const char *text = word; *text; text++) {
		int err = 0;

		if (*text == '[')
			err = measure_brackets(word, &text, count, &length);
		else if (*text == ']')
			err = failure_set(IBAT_CAUSE_INVALID, "\"%.200s\" lacks a [", word);
		else
			length++;
		if (err)
			return err;
	}
	if (length > HOSTLIST_NAME_MAX)
		return failure_set(IBAT_CAUSE_INVALID,
				   "\"%.40s...\" is over the limit of %u bytes for a name", word,
				   HOSTLIST_NAME_MAX);
	return 0;
}

/* The name has length bytes so far, and text is the rest of the word. */
/* NOLINTNEXTLINE(misc-no-recursion): each level lengthens the name, which is bounded */
static int expand(struct expansion *expansion, size_t length, const char *text)
{
	size_t literal = strcspn(text, "[");
	struct range range;
	const char *rest;
	int err = 0;

	memcpy(expansion->name + length, text, literal);
	length += literal;
	text += literal;
	expansion->name[length] = '\0';
	if (!*text)
		return expansion->add(expansion->context, expansion->name);

	rest = strchrnul(text, ']') + 1;
	while (!err && *text != ']' && read_range(&text, &range)) {
		for (uint64_t number = range.first; !err && number <= range.last; number++) {
			int digits =
				snprintf(expansion->name + length, sizeof(expansion->name) - length,
					 "%0*" PRIu64, (int)range.width, number);

			err = expand(expansion, length + (size_t)digits, rest);
		}
	}
	return err;
}

int hostlist_expand(const char *word, int (*add)(void *context, const char *name), void *context)
{
	struct expansion expansion = { .add = add, .context = context };

	return expand(&expansion, 0, word);
}
