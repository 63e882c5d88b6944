// SPDX-License-Identifier: MIT
#include "provider/registry/config.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/read_file.h"
#include "common/replace_file.h"
#include "provider/registry/difference.h"
#include "provider/registry/kept_values.h"
#include "provider/registry/keys.h"
#include "provider/registry/moved_values.h"
#include "provider/registry/review.h"

#define NEW_FILE_MODE 0644

/* A file, and what it says. */
struct version {
	struct bytes bytes;
	struct store *store;
};

struct config {
	struct version current;
	bool may_be_absent;
	struct logger *log;
	char path[];
};

struct config_change {
	const char *path;
	struct bytes running, base; /* the file as it was last read, and as it is now */
	bool edited_by_hand, written;
	struct version saved;
};

static void clear_version(struct version *version)
{
	store_close(version->store);
	free(version->bytes.data);
	*version = (struct version){ 0 };
}

static int copy_bytes(const struct bytes *bytes, struct bytes *copy)
{
	struct reg_data data;
	int err = reg_data_copy(&(struct reg_data){ .bytes = *bytes }, &data);

	*copy = data.bytes;
	return err;
}

/* As on Windows, a program can open our two keys before anything is in them. */
static int open_store(const char *path, const struct bytes *bytes, struct store **store,
		      struct why *why)
{
	struct store_key *key;
	int err = store_open(path, bytes, NULL, store, why);

	if (!err)
		err = store_imply(*store, SERVICE_PATH, &key, why);
	return err ? err : store_imply(*store, CLASS_PATH, &key, why);
}

/* if_absent stands in for a missing file; with NULL that is an error. */
static int read_bytes(const char *path, const struct bytes *if_absent, struct bytes *bytes,
		      struct why *why)
{
	int err = read_file(path, REGISTRY_FILE_MAX, bytes);

	if (err == -ENOENT && if_absent)
		err = copy_bytes(if_absent, bytes);
	return err ? fail(why, err, "cannot read %s: %s", path, strerror(-err)) : 0;
}

static bool has_header(const struct store *store)
{
	return store && store->file.version;
}

/* That is how a failed copy or a full disk leaves a file, and nobody means it. */
static int refuse_emptied(const char *path, struct why *why)
{
	return fail(why, -EINVAL,
		    "%s is empty or missing; restore it, or to remove every setting leave only the "
		    "line \"" REG_HEADER_5 "\" in it",
		    path);
}

/* Whether a file that someone has edited can follow the running one without losing a setting. */
static int follow(struct store *store, const struct store *running, struct why *why)
{
	int err;

	if (has_header(running) && !has_header(store))
		return refuse_emptied(store->name, why);
	err = keep_running_values(store, running, why);
	return err ? err : refuse_moved_values(store, running, why);
}

static int read_version(const struct config *config, struct version *read, struct why *why)
{
	const struct bytes empty = { 0 };
	int err =
		read_bytes(config->path, config->may_be_absent ? &empty : NULL, &read->bytes, why);

	if (!err)
		err = open_store(config->path, &read->bytes, &read->store, why);
	if (!err && config->current.store)
		err = follow(read->store, config->current.store, why);
	return err;
}

int config_reload(struct config *config, struct why *why)
{
	struct version read = { 0 };
	int err = read_version(config, &read, why);

	if (err) {
		clear_version(&read);
		return err;
	}
	clear_version(&config->current);
	config->current = read;
	review_store(read.store, config->log);
	return 0;
}

int config_check_strictly(const struct config *config, struct why *why)
{
	if (access(config->path, F_OK))
		log_at(config->log, LOG_WARNING,
		       "%s: there is no such file, so nothing was checked", config->path);
	else if (!has_header(config->current.store))
		return refuse_emptied(config->path, why);
	return review_refuse(config->current.store, FAULTS_STRICT, why);
}

static bool same_bytes(const struct bytes *a, const struct bytes *b)
{
	return a->size == b->size && (!a->size || !memcmp(a->data, b->data, a->size));
}

static bool is_unchanged(const struct config *config)
{
	struct bytes now;
	bool same = !read_file(config->path, config->current.bytes.size, &now) &&
		    same_bytes(&now, &config->current.bytes);

	free(now.data);
	return same;
}

enum config_drift config_compare_with_disk(const struct config *config, struct why *why)
{
	enum config_drift drift = DRIFT_NONE;
	struct version read = { 0 };
	struct stat status;

	/* A pipe can be read only once. */
	if (!stat(config->path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return DRIFT_NONE;
	if (is_unchanged(config))
		return DRIFT_NONE;
	if (read_version(config, &read, why))
		drift = DRIFT_UNLOADABLE;
	else if (settings_differ(config->current.store, read.store, why))
		drift = DRIFT_DIFFERENT;
	clear_version(&read);
	return drift;
}

int config_open(const char *path, bool may_be_absent, struct logger *log, struct config **config,
		struct why *why)
{
	size_t path_size = strlen(path) + 1;
	struct config *opened = calloc(1, sizeof(*opened) + path_size);
	int err;

	if (!opened)
		return fail(why, -ENOMEM, "out of memory");
	opened->may_be_absent = may_be_absent;
	opened->log = log;
	memcpy(opened->path, path, path_size);
	err = config_reload(opened, why);
	if (err)
		config_close(opened);
	else
		*config = opened;
	return err;
}

void config_close(struct config *config)
{
	if (config)
		clear_version(&config->current);
	free(config);
}

size_t config_adapters(const struct config *config, uint32_t *numbers, size_t capacity)
{
	return keys_adapters(config->current.store, numbers, capacity);
}

void config_settings(const struct config *config, uint32_t adapter, struct settings *settings)
{
	struct setting_value value;

	memset(settings, 0, sizeof(*settings));
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		if (keys_value(config->current.store, adapter, setting, &value) != ORIGIN_DEFAULT)
			settings->given |= setting->given;
		setting_put(setting, &value, settings);
	}
}

const struct store *config_store(const struct config *config)
{
	return config->current.store;
}

struct config_change *config_change_begin(const struct config *config)
{
	struct config_change *change = calloc(1, sizeof(*change));

	if (!change || copy_bytes(&config->current.bytes, &change->running)) {
		free(change);
		return NULL;
	}
	change->path = config->path;
	return change;
}

static int catch_up(struct config_change *change, struct why *why)
{
	struct stat status;

	if (!stat(change->path, &status) && !S_ISREG(status.st_mode))
		return fail(why, -EIO, "cannot save %s: it is not a regular file", change->path);
	if (read_bytes(change->path, &change->running, &change->base, why))
		return -EIO;
	change->edited_by_hand = !same_bytes(&change->running, &change->base);
	return 0;
}

/* The running store belongs to the control thread, so this reads a copy. */
static int accept_edits(const struct config_change *change, struct store *store, struct why *why)
{
	struct store *running = NULL;
	int err = open_store(change->path, &change->running, &running, why);

	if (!err)
		err = follow(store, running, why);
	store_close(running);
	return err;
}

static int write_edited(const struct config_change *change, config_edit_fn *edit, void *context,
			struct bytes *bytes, struct why *why)
{
	struct store *store = NULL;
	int err = open_store(change->path, &change->base, &store, why);

	if (err)
		why_set(why, "correct the file first, so that its edits are not lost: %s",
			why->text);
	else if (change->edited_by_hand)
		err = accept_edits(change, store, why);
	if (!err)
		err = edit(store, context, why);
	if (!err)
		err = reg_file_write(&store->file, bytes, why);
	store_close(store);
	return err;
}

/* A file that already says the same is left alone, so that tools which watch it see no change. */
static int write_if_different(struct config_change *change, struct why *why)
{
	const struct replacement replacement = { .bytes = change->saved.bytes,
						 .expected = &change->base,
						 .mode = NEW_FILE_MODE,
						 .make_directory = true };
	struct version base = { 0 };
	int err = open_store(change->path, &change->base, &base.store, why);

	if (!err && store_equal(base.store, change->saved.store) && !access(change->path, F_OK)) {
		clear_version(&change->saved);
		change->saved = (struct version){ change->base, base.store };
		change->base = (struct bytes){ 0 };
		return 0;
	}
	clear_version(&base);
	if (err)
		return err;
	err = replace_file(change->path, &replacement);
	if (err)
		return fail(why, -EIO, "cannot save %s: %s; nothing was changed", change->path,
			    err == -ESTALE ? "something else is editing it" : strerror(-err));
	change->written = true;
	return 0;
}

int config_change_save(struct config_change *change, config_edit_fn *edit, void *context,
		       struct why *why)
{
	struct version *saved = &change->saved;
	int err = catch_up(change, why);

	if (!err)
		err = write_edited(change, edit, context, &saved->bytes, why);
	/* Reading it back first means that we run on exactly what the next start will find. */
	if (!err) {
		err = open_store(change->path, &saved->bytes, &saved->store, why);
		if (err)
			why_set(why, "the change would leave %s", why->text);
	}
	if (!err)
		err = write_if_different(change, why);
	if (err)
		clear_version(saved);
	return err;
}

struct config_outcome config_change_end(struct config *config, struct config_change *change)
{
	struct config_outcome outcome = { 0 };
	struct why why;

	if (change->saved.store) {
		outcome.edited_by_hand = change->edited_by_hand;
		outcome.changed =
			change->written || !store_equal(change->saved.store, config->current.store);
		/* The change is on the disk, so there is no going back. */
		if (keep_running_values(change->saved.store, config->current.store, &why))
			log_at(config->log, LOG_ERR, "cannot keep the running values: %s",
			       why.text);
		clear_version(&config->current);
		config->current = change->saved;
	}
	if (outcome.edited_by_hand)
		review_store(config->current.store, config->log);
	free(change->running.data);
	free(change->base.data);
	free(change);
	return outcome;
}

bool settings_need_restart(const struct settings *running, const struct settings *wanted)
{
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		const char *a = (const char *)running + setting->offset;
		const char *b = (const char *)wanted + setting->offset;

		if (setting->flags & SETTING_LIVE)
			continue;
		if ((setting->type == SETTING_TEXT ? strcmp(a, b) : memcmp(a, b, setting->size)) !=
		    0)
			return true;
	}
	return running->given != wanted->given;
}
