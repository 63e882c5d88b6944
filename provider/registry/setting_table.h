/* SPDX-License-Identifier: MIT */
/* The one table of settings, and the reading and writing of their values. */
#ifndef PROVIDER_REGISTRY_SETTING_TABLE_H
#define PROVIDER_REGISTRY_SETTING_TABLE_H

#include "provider/registry/reg_file.h"
#include "provider/registry/settings.h"

enum setting_type {
	SETTING_NUMBER, /* decimal, or hexadecimal after 0x */
	SETTING_BITS,	/* the same, but shown in hexadecimal */
	SETTING_PKEY,	/* always hexadecimal */
	SETTING_CHOICE, /* a name or its number */
	SETTING_TEXT,
	SETTING_MAC,
};

enum setting_flags {
	SETTING_LIVE = 1 << 0,
	SETTING_OPTIONAL = 1 << 1,
	SETTING_SERVICE_ONLY = 1 << 2,
	SETTING_ADAPTER_ONLY = 1 << 3,
	/* Other network cards have a value of this name, so it does not make a key ours. */
	SETTING_COMMON_NAME = 1 << 4,
	SETTING_NOT_KERNEL = 1 << 5,
	SETTING_SOFT_ONLY = 1 << 6,
	/* It has no effect here, and no field; the meaning says why. */
	SETTING_INERT = 1 << 7,
	SETTING_KERNEL_ONLY = 1 << 8,
};

struct setting_value {
	uint32_t number;
	struct ibat_mac mac;
	char text[SETTING_PATH_SIZE];
};

/* What a range cannot say. */
struct setting_rule {
	/* May round the value. */
	bool (*accept)(struct setting_value *value);
	const char *range;
};

struct setting {
	const char *name;
	enum setting_type type;
	uint32_t initial, min, max;
	unsigned int flags; /* enum setting_flags */
	const char *meaning;
	size_t offset, size; /* in struct settings */
	const char *const *choices;
	const struct setting_rule *rule;
	enum given_settings given; /* what a key that has this value sets in struct settings */
};

/* Ends with a NULL name. */
extern const struct setting setting_table[];

struct setting_text {
	char chars[SETTING_PATH_SIZE];
};

const struct setting *setting_find(const char *name);

/* The setting that the name is probably a slip for, or NULL. */
const struct setting *setting_resembling(const char *name);

static inline bool setting_is_numeric(const struct setting *setting)
{
	return setting->type != SETTING_TEXT && setting->type != SETTING_MAC;
}

/* What a change does: "live", "restart" (of the adapter) or "none". */
static inline const char *setting_effect(const struct setting *setting)
{
	if (setting->flags & SETTING_INERT)
		return "none";
	return setting->flags & SETTING_LIVE ? "live" : "restart";
}

struct setting_value setting_default(const struct setting *setting);

/* A refusal states the range. */
int setting_parse(const struct setting *setting, const char *text, struct setting_value *value,
		  struct why *why);
int setting_decode(const struct setting *setting, const struct reg_entry *entry,
		   struct setting_value *value, struct why *why);

bool setting_is_unset(const struct setting *setting, const struct setting_value *value);

/* What setting_parse() takes back. */
struct setting_text setting_format(const struct setting *setting,
				   const struct setting_value *value);
struct setting_text setting_range(const struct setting *setting);

void setting_put(const struct setting *setting, const struct setting_value *value,
		 struct settings *settings);
struct setting_value setting_get(const struct setting *setting, const struct settings *settings);

/* Why the value does nothing on that link, which may be SETTING_UNSET; NULL if it works. */
const char *setting_no_effect(const struct setting *setting, const struct setting_value *value,
			      uint32_t link);

#endif
