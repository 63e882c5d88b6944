// SPDX-License-Identifier: MIT
#include "ibat/format/table.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define COLUMNS_MAX 16
#define GAP 2

/* Returned by value. Text stays where it is, so it is never cut short. */
struct cell {
	const char *text;
	char number[48];
};

static bool is_absent(const json_t *value)
{
	return !value || json_is_null(value) || (json_is_array(value) && !json_array_size(value));
}

static struct cell format_scalar(const json_t *value, const struct field *field)
{
	struct cell cell = { .text = json_string_value(value) };
	const char *unit = field->unit ? field->unit : "";

	if (json_is_integer(value) && field->notation == NOTATION_HEX)
		snprintf(cell.number, sizeof(cell.number), "0x%04llx", json_integer_value(value));
	else if (json_is_number(value))
		snprintf(cell.number, sizeof(cell.number), "%.15g%s", json_number_value(value),
			 unit);
	else if (json_is_boolean(value))
		cell.text = json_is_true(value) ? "yes" : "no";
	else if (!cell.text)
		cell.text = "-";
	return cell;
}

json_t *field_text(const json_t *object, const struct field *field)
{
	struct cell cell = format_scalar(json_object_get(object, field->key), field);

	return json_string(cell.text ? cell.text : cell.number);
}

/* Returns the width. Without a stream it only measures. */
static int print_value(FILE *stream, const json_t *value, const struct field *field)
{
	bool list = json_array_size(value);
	size_t count = list ? json_array_size(value) : 1;
	size_t width = 0;

	for (size_t i = 0; i < count; i++) {
		struct cell cell = format_scalar(list ? json_array_get(value, i) : value, field);
		const char *text = cell.text ? cell.text : cell.number;

		width += (i > 0) + strlen(text);
		if (stream)
			fprintf(stream, "%s%s", i ? " " : "", text);
	}
	return (int)width;
}

/* 0 if no row has the field. */
static int column_width(const json_t *rows, const struct field *field)
{
	int width = 0;

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *value = json_object_get(json_array_get(rows, i), field->key);

		if (!is_absent(value))
			width = MAX(width, print_value(NULL, value, field));
	}
	return width ? MAX(width, (int)strlen(field->label)) : 0;
}

/* Without a row, prints the labels. */
static void print_row(const json_t *row, const struct field *fields, const int *widths)
{
	int padding = 0;

	for (size_t i = 0; i < COLUMNS_MAX; i++) {
		if (!widths[i])
			continue;
		printf("%*s", padding, "");
		padding = widths[i] + GAP;
		if (row)
			padding -= print_value(stdout, json_object_get(row, fields[i].key),
					       &fields[i]);
		else
			padding -= printf("%s", fields[i].label);
	}
	putchar('\n');
}

void print_table(const json_t *rows, const struct field *fields)
{
	int widths[COLUMNS_MAX] = { 0 };

	for (size_t i = 0; i < COLUMNS_MAX && fields[i].key; i++)
		widths[i] = column_width(rows, &fields[i]);
	print_row(NULL, fields, widths);
	for (size_t i = 0; i < json_array_size(rows); i++)
		print_row(json_array_get(rows, i), fields, widths);
}

void print_fields(const json_t *object, const struct field *fields, const char *indent)
{
	size_t width = 0;

	for (const struct field *field = fields; field->key; field++)
		width = MAX(width, strlen(field->label));
	for (const struct field *field = fields; field->key; field++) {
		const json_t *value = json_object_get(object, field->key);

		if (is_absent(value))
			continue;
		printf("%s%-*s", indent, (int)width + GAP, field->label);
		print_value(stdout, value, field);
		putchar('\n');
	}
}
