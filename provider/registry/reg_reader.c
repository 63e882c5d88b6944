// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "provider/registry/reg_file.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define DWORD_DIGITS 8

#define UNKNOWN_CODE_PAGE                                                                 \
	"and the file does not say which code page it uses: save it as Unicode, or name " \
	"the code page, as in 'ibatctl reg import --encoding CP1252'"

struct reader {
	struct reg_file *file;
	const char *narrow_encoding; /* of text that a version 4 file spells in hexadecimal */
	const char *at;
	unsigned int line;
	bool in_key;
	char *scratch; /* as long as the file */
	struct why *why;
};

static const struct reg_encoding marked_encodings[] = {
	{ UTF16, "\xff\xfe" },
	{ "UTF-16BE", "\xfe\xff" },
	{ UTF8, "\xef\xbb\xbf" },
};

static int refuse(struct reader *reader, const char *sentence)
{
	return fail(reader->why, -EINVAL, "%s", sentence);
}

static void skip_blanks(struct reader *reader)
{
	reader->at += strspn(reader->at, BLANKS);
}

/* Passes over the words if they come next. Case and the width of a space do not matter. */
static bool take(struct reader *reader, const char *words)
{
	const char *at = reader->at + strspn(reader->at, BLANKS);

	for (; *words; words++) {
		if (*words == ' ')
			at += strspn(at, BLANKS);
		else if (tolower((unsigned char)*at++) != tolower((unsigned char)*words))
			return false;
	}
	reader->at = at;
	return true;
}

/* Whether the line holds no more than a comment. */
static bool at_end(const struct reader *reader)
{
	return strchr(";#" LINE_ENDS, reader->at[strspn(reader->at, BLANKS)]);
}

static void next_line(struct reader *reader)
{
	const char *end;

	reader->at += strcspn(reader->at, LINE_ENDS);
	if (!*reader->at)
		return;
	end = *reader->at == '\n' ? "\n" : reader->at[1] == '\n' ? "\r\n" : "\r";
	if (reader->line++ == 1)
		reader->file->line_end = end;
	reader->at += strlen(end);
}

/* Reads up to the closing quote, into the scratch buffer. */
static int read_string(struct reader *reader)
{
	static const char escapes[] = "\\\"nr", meanings[] = "\\\"\n\r";
	char *out = reader->scratch;

	for (; *reader->at != '"'; reader->at++) {
		const char *escape;

		if (strchr(LINE_ENDS, *reader->at))
			return refuse(reader, "the closing quote is missing");
		if (*reader->at != '\\') {
			*out++ = *reader->at;
			continue;
		}
		escape = *++reader->at ? strchr(escapes, *reader->at) : NULL;
		if (!escape)
			return refuse(reader, "a backslash between quotes must be doubled");
		*out++ = meanings[escape - escapes];
	}
	reader->at++;
	*out = '\0';
	return 0;
}

static bool read_hex(struct reader *reader, size_t most_digits, uint32_t *number)
{
	char digits[DWORD_DIGITS + 1] = "";
	size_t count;

	skip_blanks(reader);
	count = strspn(reader->at, "0123456789abcdefABCDEF");
	if (!count || count > most_digits)
		return false;
	memcpy(digits, reader->at, count);
	*number = (uint32_t)strtoul(digits, NULL, 16);
	reader->at += count;
	return true;
}

static int follow_continuation(struct reader *reader)
{
	while (take(reader, "\\")) {
		if (!at_end(reader))
			return refuse(reader,
				      "a backslash that continues a value must end its line");
		next_line(reader);
		if (at_end(reader))
			return refuse(reader,
				      "the value above ends in a backslash, but stops there");
	}
	return 0;
}

static int read_bytes(struct reader *reader, struct reg_data *data)
{
	struct reg_data read = { data->type, { reader->scratch, 0 } };
	uint32_t byte;
	int err;

	do {
		err = follow_continuation(reader);
		if (err)
			return err;
		if (at_end(reader))
			break;
		if (!read_hex(reader, 2, &byte))
			return refuse(reader, "expected a byte of two hexadecimal digits");
		read.bytes.data[read.bytes.size++] = (char)byte;
	} while (take(reader, ","));

	if (reader->file->version == 5 || !registry_type_is_text(data->type))
		return reg_data_copy(&read, data);
	err = recode(reader->narrow_encoding, UTF16, read.bytes.data, read.bytes.size,
		     &data->bytes);
	if (err == -EILSEQ)
		return fail(reader->why, -EINVAL, "these bytes are not %s text, " UNKNOWN_CODE_PAGE,
			    reader->narrow_encoding);
	return err ? -ENOMEM : 0;
}

static int read_data(struct reader *reader, struct reg_data *data)
{
	uint32_t number;
	int err;

	if (take(reader, "\"")) {
		err = read_string(reader);
		return err ? err : reg_data_from_text(reader->scratch, data);
	}
	if (take(reader, "dword :")) {
		if (!read_hex(reader, DWORD_DIGITS, &number) || !at_end(reader))
			return refuse(reader,
				      "a dword is up to eight hexadecimal digits, with no 0x");
		return reg_data_from_number(number, data);
	}
	data->type = REGISTRY_BINARY;
	if (take(reader, "hex :") ||
	    (take(reader, "hex (") && read_hex(reader, DWORD_DIGITS, &data->type) &&
	     take(reader, ") :")))
		return read_bytes(reader, data);
	return refuse(reader, "expected \"text in quotes\", dword:, hex: or - after the = sign");
}

static int read_entry_data(struct reader *reader, struct reg_entry *entry)
{
	struct reg_data data = { 0 };
	int err = read_data(reader, &data);

	if (!err)
		err = reg_entry_set_data(entry, &data);
	free(data.bytes.data);
	return err;
}

static int read_value(struct reader *reader, struct reg_entry *entry, bool named)
{
	int err = named ? read_string(reader) : 0;

	if (err)
		return err;
	if (!reader->in_key)
		return refuse(reader, "a value must come under a [key]");
	entry->name = strdup(named ? reader->scratch : "");
	if (!entry->name)
		return -ENOMEM;
	if (!take(reader, "="))
		return refuse(reader, "expected = after the value's name");
	entry->kind = take(reader, "-") ? ENTRY_DELETE_VALUE : ENTRY_VALUE;
	err = entry->kind == ENTRY_VALUE ? read_entry_data(reader, entry) : 0;
	if (err)
		return err;
	if (!at_end(reader))
		return refuse(reader, "unexpected text after the value");
	entry->comment = strndup(reader->at, strcspn(reader->at, LINE_ENDS));
	return entry->comment ? 0 : -ENOMEM;
}

/* A key's name may hold brackets, so its end is the first one with nothing after it. */
static int read_key(struct reader *reader, struct reg_entry *entry)
{
	const char *path;

	reader->in_key = !take(reader, "-");
	entry->kind = reader->in_key ? ENTRY_KEY : ENTRY_DELETE_KEY;
	path = reader->at;
	do {
		reader->at += strcspn(reader->at, "]" LINE_ENDS);
		if (*reader->at != ']')
			return refuse(reader, "a key's line must end with ]");
		reader->at++;
	} while (!at_end(reader));
	entry->name = strndup(path, (size_t)(reader->at - 1 - path));
	return entry->name ? 0 : -ENOMEM;
}

static int read_statement(struct reader *reader, struct reg_entry *entry)
{
	if (at_end(reader))
		return 0;
	if (!reader->file->version) {
		if (take(reader, REG_HEADER_5))
			reader->file->version = 5;
		else if (take(reader, REG_HEADER_4))
			reader->file->version = 4;
		if (reader->file->version && at_end(reader))
			return 0;
		return refuse(reader, "the first line must be \"" REG_HEADER_5
				      "\" or \"" REG_HEADER_4 "\"");
	}
	if (take(reader, "["))
		return read_key(reader, entry);
	if (take(reader, "\""))
		return read_value(reader, entry, true);
	if (take(reader, "@"))
		return read_value(reader, entry, false);
	/* Files joined end to end repeat the header. */
	if (take(reader, reader->file->version == 5 ? REG_HEADER_5 : REG_HEADER_4) &&
	    at_end(reader))
		return 0;
	return refuse(reader, "expected [key], \"name\"=value or a comment starting with ;");
}

/* Text pasted from a web page or a manual has faults that are hard to see. */
static void point_out_lookalikes(const char *line, struct why *why)
{
	static const char *const lookalikes[][2] = {
		{ "\u00a0", "a no-break space" },
		{ "\u201c", "curly quotes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++)
		if (memmem(line, strcspn(line, LINE_ENDS), lookalikes[i][0],
			   strlen(lookalikes[i][0])))
			why_set(why, "%s; the line has %s", why->text, lookalikes[i][1]);
}

static int read_entries(struct reader *reader)
{
	for (size_t count = 0; *reader->at; count++) {
		const char *start = reader->at;
		struct reg_entry *entry;
		int err;

		if (count == REG_ENTRIES_MAX)
			return fail(reader->why, -ENOBUFS,
				    "the limit is %d keys, values and comments", REG_ENTRIES_MAX);
		entry = reg_file_add(reader->file, NULL, ENTRY_REMARK, NULL, NULL);
		if (!entry)
			return -ENOMEM;
		entry->line = reader->line;
		err = read_statement(reader, entry);
		if (err == -EINVAL)
			point_out_lookalikes(start, reader->why);
		if (err)
			return err;
		next_line(reader);
		entry->text = strndup(start, (size_t)(reader->at - start));
		if (!entry->text)
			return -ENOMEM;
	}
	return 0;
}

static int decode(struct reader *reader, const struct bytes *bytes, struct bytes *text)
{
	struct reg_encoding *encoding = &reader->file->encoding;
	size_t skip;
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(marked_encodings); i++) {
		skip = strlen(marked_encodings[i].mark);
		if (bytes->size >= skip && !memcmp(bytes->data, marked_encodings[i].mark, skip))
			*encoding = marked_encodings[i];
	}
	skip = strlen(encoding->mark);
	err = recode(encoding->name, UTF8, bytes->data + skip, bytes->size - skip, text);
	if (!text->data)
		return fail(reader->why, err == -ENOMEM ? -ENOMEM : -EOPNOTSUPP,
			    "iconv cannot convert from %s", encoding->name);
	reader->at = text->data;
	if (!err && strlen(text->data) == text->size)
		return 0;

	while (*reader->at)
		next_line(reader);
	if (strlen(text->data) < text->size)
		return refuse(
			reader,
			"found a NUL: this is not text, or is UTF-16 with no byte-order mark");
	return fail(reader->why, -EINVAL, "this line is not %s, %s", encoding->name,
		    skip ? "as the byte-order mark says it should be" : UNKNOWN_CODE_PAGE);
}

int reg_file_read(struct reg_file *file, const char *name, const struct bytes *bytes,
		  const char *encoding, struct why *why)
{
	struct reader reader = {
		.file = file,
		.narrow_encoding = encoding ? encoding : UTF8,
		.line = 1,
		.why = why,
	};
	struct bytes text;
	int err;

	*file = (struct reg_file){ .encoding = { reader.narrow_encoding, "" }, .line_end = "\n" };
	if (bytes->size > REGISTRY_FILE_MAX)
		return fail(why, -ENOBUFS, "%s: larger than the limit of %u MiB", name,
			    REGISTRY_FILE_MAX >> 20);
	err = decode(&reader, bytes, &text);
	if (!err) {
		reader.scratch = malloc(text.size + 1);
		err = reader.scratch ? read_entries(&reader) : -ENOMEM;
	}
	free(reader.scratch);
	free(text.data);
	if (!err)
		return 0;
	return fail(why, err, "%s:%u: %s", name, reader.line,
		    err == -ENOMEM ? "out of memory" : why->text);
}
