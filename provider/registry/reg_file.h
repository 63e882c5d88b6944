/* SPDX-License-Identifier: MIT */
/* A .reg file as a list of entries that remember their text, so that an edit changes no other. */
#ifndef PROVIDER_REGISTRY_REG_FILE_H
#define PROVIDER_REGISTRY_REG_FILE_H

#include "common/protocol_registry.h"
#include "common/recode.h"
#include "provider/base/why.h"

#define REG_ENTRIES_MAX 200000

#define REG_HEADER_4 "REGEDIT4"
#define REG_HEADER_5 "Windows Registry Editor Version 5.00"

struct reg_data {
	uint32_t type; /* enum registry_type */
	struct bytes bytes;
};

enum reg_entry_kind {
	ENTRY_REMARK, /* the header, a comment or a blank line */
	ENTRY_KEY,
	ENTRY_DELETE_KEY,
	ENTRY_VALUE,
	ENTRY_DELETE_VALUE,
};

struct reg_entry {
	enum reg_entry_kind kind;
	char *name; /* a key's path or a value's name */
	struct reg_data data;
	/* A string's text up to its first NUL, else NULL. With it, reading a setting needs no
	 * memory. */
	char *string;

	unsigned int line;
	char *text;    /* as read, with its line end; NULL once it must be written anew */
	char *comment; /* what followed a value on its line, or NULL */
	bool dropped;
	struct reg_entry *prev, *next;

	/* The store's: earlier entries about the same key, and that set the same value. */
	struct reg_entry *same_key, *same_value;
};

struct reg_encoding {
	const char *name;
	const char *mark;
};

struct reg_file {
	struct reg_encoding encoding;
	const char *line_end;
	unsigned int version; /* 4, 5, or 0 for a file with nothing but remarks */
	struct reg_entry *entries;
};

/*
 * A file with no byte-order mark is in the given encoding, which must outlive it, or for NULL in
 * UTF-8. The name is for messages. Clear the file afterwards, whatever the result.
 */
int reg_file_read(struct reg_file *file, const char *name, const struct bytes *bytes,
		  const char *encoding, struct why *why);

int reg_file_write(const struct reg_file *file, struct bytes *bytes, struct why *why);

/* Adds an entry with copies of name and data, either of which may be NULL. NULL after: last. */
struct reg_entry *reg_file_add(struct reg_file *file, struct reg_entry *after,
			       enum reg_entry_kind kind, const char *name,
			       const struct reg_data *data);

void reg_file_clear(struct reg_file *file);

/* Takes a copy. After a failure the entry is as it was. */
int reg_entry_set_data(struct reg_entry *entry, const struct reg_data *data);

int reg_data_copy(const struct reg_data *data, struct reg_data *copy);
int reg_data_from_text(const char *text, struct reg_data *data);
int reg_data_from_number(uint32_t number, struct reg_data *data);

/* False if it is not a dword. */
bool reg_data_number(const struct reg_data *data, uint32_t *number);

#endif
