/* SPDX-License-Identifier: MIT */
/* Flat JSON objects, laid out for people. */
#ifndef IBAT_FORMAT_TABLE_H
#define IBAT_FORMAT_TABLE_H

#include <jansson.h>

enum notation {
	NOTATION_PLAIN,
	NOTATION_HEX, /* if the value is a number */
};

/* A list of these ends with a NULL key. */
struct field {
	const char *key;
	const char *label;
	enum notation notation;
	const char *unit; /* may be NULL */
};

/* A line for each object of the array. A column that no object has is left out. */
void print_table(const json_t *rows, const struct field *fields);

/* A line for each field that the object has. */
void print_fields(const json_t *object, const struct field *fields, const char *indent);

/* The object's field, which is not a list, as those two would print it: a new string. */
json_t *field_text(const json_t *object, const struct field *field);

#endif
