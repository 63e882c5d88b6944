/* SPDX-License-Identifier: MIT */
/* The provider's registry: the store, the file that keeps it, and the settings read from it. */
#ifndef PROVIDER_REGISTRY_CONFIG_H
#define PROVIDER_REGISTRY_CONFIG_H

#include <stdbool.h>

#include "provider/base/log.h"
#include "provider/base/why.h"
#include "provider/registry/scope.h"
#include "provider/registry/settings.h"

struct config;

/* Logs a warning for each value that is out of range or has no effect. */
int config_open(const char *path, bool may_be_absent, struct logger *log, struct config **config,
		struct why *why);

/*
 * Reads the file again. A setting with a slip in it keeps its running value. A file that has become
 * empty, or has moved a setting to the wrong key, is a failure. On failure nothing changes.
 */
int config_reload(struct config *config, struct why *why);

/* -EINVAL, naming the first, for any slip that loses a setting, or for an empty file. */
int config_check_strictly(const struct config *config, struct why *why);

enum config_drift {
	DRIFT_NONE,
	DRIFT_DIFFERENT,  /* the file's settings are not those that were last read */
	DRIFT_UNLOADABLE, /* a reload would fail */
};

/* Reads the file, and changes nothing. */
enum config_drift config_compare_with_disk(const struct config *config, struct why *why);

void config_close(struct config *config);

/* Fills in the numbers of the keys that are our adapters, ascending; returns how many exist. */
size_t config_adapters(const struct config *config, uint32_t *numbers, size_t capacity);

/* The adapter's own values over the service's, over the defaults. */
void config_settings(const struct config *config, uint32_t adapter, struct settings *settings);

/* Whether an adapter running with one must restart to take the other. */
bool settings_need_restart(const struct settings *running, const struct settings *wanted);

struct store;

/* Valid until the next reload or commit. */
const struct store *config_store(const struct config *config);

/*
 * A change is begun and ended on the control thread, and saved on any other. It starts from the
 * file as it is then, so that edits made there by hand are kept.
 */
struct config_change;

typedef int config_edit_fn(struct store *store, void *context, struct why *why);

struct config_change *config_change_begin(const struct config *config);

/* Waits for the disk. */
int config_change_save(struct config_change *change, config_edit_fn *edit, void *context,
		       struct why *why);

struct config_outcome {
	bool changed;	     /* the file, or what runs */
	bool edited_by_hand; /* edits made in the file came with it */
};

/* Frees the change, and adopts it if it was saved. */
struct config_outcome config_change_end(struct config *config, struct config_change *change);

#endif
