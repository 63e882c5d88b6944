// SPDX-License-Identifier: MIT
#include "provider/registry/reg_file.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "provider/base/hash.h"

static void free_entry(struct reg_entry *entry)
{
	free(entry->name);
	free(entry->data.bytes.data);
	free(entry->string);
	free(entry->text);
	free(entry->comment);
	free(entry);
}

struct reg_entry *reg_file_add(struct reg_file *file, struct reg_entry *after,
			       enum reg_entry_kind kind, const char *name,
			       const struct reg_data *data)
{
	struct reg_entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->kind = kind;
	entry->name = name ? strdup(name) : NULL;
	if ((name && !entry->name) || (data && reg_entry_set_data(entry, data))) {
		free_entry(entry);
		return NULL;
	}
	if (after)
		DL_APPEND_ELEM(file->entries, after, entry);
	else
		DL_APPEND(file->entries, entry);
	return entry;
}

void reg_file_clear(struct reg_file *file)
{
	while (file->entries) {
		struct reg_entry *entry = file->entries;

		file->entries = entry->next;
		free_entry(entry);
	}
}

static int decode_string(const struct reg_data *data, char **string)
{
	struct bytes text;
	int err;

	*string = NULL;
	if (data->type != REGISTRY_STRING && data->type != REGISTRY_EXPAND_STRING)
		return 0;
	err = recode(UTF16, UTF8, data->bytes.data, data->bytes.size, &text);
	if (!err)
		*string = strdup(text.data);
	free(text.data);
	return *string || err == -EILSEQ ? 0 : -ENOMEM;
}

int reg_entry_set_data(struct reg_entry *entry, const struct reg_data *data)
{
	struct reg_data copy;
	char *string;

	if (reg_data_copy(data, &copy) || decode_string(data, &string)) {
		free(copy.bytes.data);
		return -ENOMEM;
	}
	free(entry->data.bytes.data);
	free(entry->string);
	entry->data = copy;
	entry->string = string;
	return 0;
}

int reg_data_copy(const struct reg_data *data, struct reg_data *copy)
{
	*copy = *data;
	copy->bytes.data = calloc(1, data->bytes.size + 1);
	if (!copy->bytes.data)
		return -ENOMEM;
	if (data->bytes.size)
		memcpy(copy->bytes.data, data->bytes.data, data->bytes.size);
	return 0;
}

int reg_data_from_text(const char *text, struct reg_data *data)
{
	data->type = REGISTRY_STRING;
	return recode(UTF8, UTF16, text, strlen(text) + 1, &data->bytes);
}

int reg_data_from_number(uint32_t number, struct reg_data *data)
{
	uint32_t stored = htole32(number);

	return reg_data_copy(
		&(struct reg_data){ REGISTRY_DWORD, { (char *)&stored, sizeof(stored) } }, data);
}

bool reg_data_number(const struct reg_data *data, uint32_t *number)
{
	if (data->type != REGISTRY_DWORD || data->bytes.size != sizeof(*number))
		return false;
	memcpy(number, data->bytes.data, sizeof(*number));
	*number = le32toh(*number);
	return true;
}
