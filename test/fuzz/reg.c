// SPDX-License-Identifier: MIT
/* A .reg file: loaded, reviewed, imported and edited. Whatever we write, we must read back. */
#include <stdlib.h>

#include "common/read_file.h"
#include "provider/registry/keys.h"
#include "provider/registry/review.h"
#include "provider/registry/setting_table.h"
#include "test/fuzz/support/fuzz.h"
#include "test/support/fake_clock.h"

#define ADAPTERS_READ 4

static const char every_form[] =
	"REGEDIT4\r\n\r\n; a remark\r\n[" SERVICE_PATH "]\r\n"
	"\"PathRecordSource\"=dword:00000001 ; why\r\n\"PartitionKey\"=\"0x8001\"\r\n"
	"\"NetworkAddress\"=\"02-00-00-00-00-01\"\r\n\"SqDepth\"=\"100\"\r\n\"Lnk\"=\"soft\"\r\n"
	"\"Device\"=hex(2):6d,6c,78,00\r\n\"Gone\"=-\r\n"
	"[" CLASS_PATH "\\0001]\r\n\"Link\"=\"verbs\"\r\n\"GUIDMask\"=dword:e7\r\n"
	"[-" CLASS_PATH "\\0002]\r\n";

static void read_settings(const struct store *store)
{
	uint32_t numbers[ADAPTERS_READ + 1] = { UINT32_MAX };
	size_t count = keys_adapters(store, numbers + 1, ADAPTERS_READ);
	struct setting_value value;
	struct fake_clock time;

	fake_clock_init(&time, 1);
	review_store(store, &time.log);
	for (size_t i = 0; i <= count && i <= ADAPTERS_READ; i++) {
		for (const struct setting *setting = setting_table; setting->name; setting++) {
			keys_value(store, numbers[i], setting, &value);
			setting_format(setting, &value);
		}
	}
}

static void read_back(struct bytes *bytes)
{
	struct store *store = NULL;
	struct why why;

	if (store_open("written.reg", bytes, NULL, &store, &why))
		fuzz_abort(why.text, __FILE__, __LINE__);
	store_close(store);
	free(bytes->data);
}

static void import_and_edit(struct store *store)
{
	struct store *other = NULL;
	struct store_key *key;
	struct reg_data data;
	struct bytes written;
	struct why why;

	INSIST(!store_open("other.reg",
			   &(struct bytes){ (void *)every_form, sizeof(every_form) - 1 }, NULL,
			   &other, &why));
	if (!store_import(other, store, &why) && !reg_file_write(&other->file, &written, &why))
		read_back(&written);
	store_close(other);

	INSIST(!reg_data_from_text("SA", &data));
	if (!store_create(store, SERVICE_PATH, &key, &why) &&
	    !store_set(store, key, "PathRecordSource", &data, &why)) {
		INSIST(!reg_file_write(&store->file, &written, &why));
		read_back(&written);
		INSIST(!store_export(key, &written, &why));
		read_back(&written);
	}
	free(data.bytes.data);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct store *store = NULL;
	struct why why = { "" };

	if (store_open("fuzz.reg", &(struct bytes){ (void *)data, size }, NULL, &store, &why)) {
		INSIST(*why.text);
		return;
	}
	read_settings(store);
	import_and_edit(store);
	store_close(store);
}

void fuzz_start(void)
{
	struct store *store;
	struct bytes bytes;
	struct why why;

	fuzz_seed(every_form, sizeof(every_form) - 1);
	INSIST(!read_file("data/adapter.reg", FUZZ_INPUT_MAX, &bytes));
	fuzz_seed(bytes.data, bytes.size);
	INSIST(!store_open("adapter.reg", &bytes, NULL, &store, &why));
	free(bytes.data);
	INSIST(!store_export(store_find(store, CLASS_PATH), &bytes, &why));
	fuzz_seed(bytes.data, bytes.size);
	free(bytes.data);
	store_close(store);
}
