// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "provider/registry/reg_file.h"

/* regedit continues hexadecimal data on a new line once it reaches this column. */
#define WRAP_COLUMN 77

struct writer {
	const struct reg_file *file;
	FILE *out;
};

/* Returns the columns used. */
static int put_quoted(struct writer *writer, const char *text)
{
	int columns = 2;

	fputc('"', writer->out);
	for (; *text; text++) {
		if (*text == '\n' || *text == '\r')
			columns += fprintf(writer->out, "\\%c", *text == '\n' ? 'n' : 'r');
		else if (*text == '"' || *text == '\\')
			columns += fprintf(writer->out, "\\%c", *text);
		else /* a UTF-8 continuation byte takes no column */
			columns += (fputc(*text, writer->out) & 0xc0) != 0x80;
	}
	fputc('"', writer->out);
	return columns;
}

static void put_hex(struct writer *writer, uint32_t type, const struct bytes *bytes, int column)
{
	if (type == REGISTRY_BINARY)
		column += fprintf(writer->out, "hex:");
	else
		column += fprintf(writer->out, "hex(%x):", type);
	for (size_t i = 0; i < bytes->size; i++) {
		bool more = i + 1 < bytes->size;

		column += fprintf(writer->out, "%02x%s", (uint8_t)bytes->data[i], more ? "," : "");
		if (more && column >= WRAP_COLUMN) {
			fprintf(writer->out, "\\%s  ", writer->file->line_end);
			column = 2;
		}
	}
}

/* Whether quotes would give back exactly these bytes: one line, then one NUL. */
static bool is_quotable(const struct bytes *text)
{
	return strcspn(text->data, "\r\n") + 1 == text->size && !text->data[text->size - 1];
}

static int put_text(struct writer *writer, const struct reg_data *data, int column)
{
	struct bytes text;
	int err = recode(UTF16, UTF8, data->bytes.data, data->bytes.size, &text);

	if (writer->file->version != 4 && err) {
		put_hex(writer, data->type, &data->bytes, column);
		err = 0;
	} else if (!err && data->type == REGISTRY_STRING && is_quotable(&text)) {
		put_quoted(writer, text.data);
	} else if (!err) {
		put_hex(writer, data->type, writer->file->version == 4 ? &text : &data->bytes,
			column);
	}
	free(text.data);
	return err;
}

static int put_value(struct writer *writer, const struct reg_entry *entry)
{
	int column = *entry->name ? put_quoted(writer, entry->name) : fprintf(writer->out, "@");
	uint32_t number;
	int err = 0;

	column += fprintf(writer->out, "=");
	if (reg_data_number(&entry->data, &number))
		fprintf(writer->out, "dword:%08x", number);
	else if (registry_type_is_text(entry->data.type))
		err = put_text(writer, &entry->data, column);
	else
		put_hex(writer, entry->data.type, &entry->data.bytes, column);
	fprintf(writer->out, "%s%s", entry->comment ? entry->comment : "", writer->file->line_end);
	return err;
}

/* Only keys and values are ever new: deleting drops entries. */
static int put_entries(struct writer *writer, struct why *why)
{
	const char *line_end = writer->file->line_end;
	bool after_blank = false;

	if (!writer->file->version)
		fprintf(writer->out, REG_HEADER_5 "%s", line_end);
	for (const struct reg_entry *entry = writer->file->entries; entry; entry = entry->next) {
		if (entry->dropped)
			continue;
		if (entry->text)
			fprintf(writer->out, "%s%s", entry->text,
				strchr("\r\n", entry->text[strlen(entry->text) - 1]) ? ""
										     : line_end);
		else if (entry->kind == ENTRY_KEY)
			fprintf(writer->out, "%s[%s]%s", after_blank ? "" : line_end, entry->name,
				line_end);
		else if (entry->kind == ENTRY_REMARK)
			fputs(line_end, writer->out);
		else if (put_value(writer, entry))
			return fail(why, -EINVAL,
				    "a " REG_HEADER_4
				    " file cannot hold \"%.100s\", which is not valid text",
				    entry->name);
		after_blank = entry->text && strchr("\r\n", *entry->text);
	}
	return 0;
}

int reg_file_write(const struct reg_file *file, struct bytes *bytes, struct why *why)
{
	struct bytes text = { 0 };
	struct writer writer = { file, open_memstream(&text.data, &text.size) };
	bool incomplete;
	int err;

	*bytes = (struct bytes){ 0 };
	if (!writer.out)
		return fail(why, -ENOMEM, "out of memory");
	if (*file->encoding.mark)
		fputs("\ufeff", writer.out);
	err = put_entries(&writer, why);
	incomplete = ferror(writer.out);
	if (fclose(writer.out) || incomplete)
		err = fail(why, -ENOMEM, "out of memory");
	if (!err && recode(UTF8, file->encoding.name, text.data, text.size, bytes))
		err = fail(why, -EINVAL, "a name or value cannot be written as %s",
			   file->encoding.name);
	free(text.data);
	return err;
}
