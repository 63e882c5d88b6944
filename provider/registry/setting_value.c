// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/address.h"
#include "provider/registry/setting_table.h"

/* How an optional number is left to the provider. */
#define AUTOMATIC "auto"

struct setting_value setting_default(const struct setting *setting)
{
	return (struct setting_value){ .number = setting->initial };
}

bool setting_is_unset(const struct setting *setting, const struct setting_value *value)
{
	if (setting->type == SETTING_TEXT)
		return !*value->text;
	if (setting->type == SETTING_MAC)
		return mac_is_zero(&value->mac);
	return setting->flags & SETTING_OPTIONAL && value->number == SETTING_UNSET;
}

struct setting_text setting_format(const struct setting *setting, const struct setting_value *value)
{
	struct setting_text text = { "" };
	const size_t size = sizeof(text.chars);
	const uint8_t *mac = value->mac.raw;

	if (setting_is_unset(setting, value)) {
		if (setting_is_numeric(setting))
			snprintf(text.chars, size, AUTOMATIC);
		return text;
	}
	switch (setting->type) {
	case SETTING_NUMBER:
		snprintf(text.chars, size, "%u", value->number);
		break;
	case SETTING_BITS:
		snprintf(text.chars, size, "%#x", value->number);
		break;
	case SETTING_PKEY:
		snprintf(text.chars, size, "0x%04x", value->number);
		break;
	case SETTING_CHOICE:
		snprintf(text.chars, size, "%s", setting->choices[value->number]);
		break;
	case SETTING_TEXT:
		snprintf(text.chars, size, "%s", value->text);
		break;
	case SETTING_MAC:
		snprintf(text.chars, size, "%02X%02X%02X%02X%02X%02X", mac[0], mac[1], mac[2],
			 mac[3], mac[4], mac[5]);
		break;
	}
	return text;
}

struct setting_text setting_range(const struct setting *setting)
{
	struct setting_text text = { "" };
	const size_t size = sizeof(text.chars);

	if (setting->rule) {
		snprintf(text.chars, size, "%s", setting->rule->range);
	} else if (setting->type == SETTING_TEXT) {
		snprintf(text.chars, size, "text of up to %zu bytes", setting->size - 1);
	} else if (setting->type == SETTING_CHOICE) {
		for (uint32_t i = 0; i <= setting->max; i++) {
			const char *joint = i == setting->max ? " or " : ", ";
			size_t used = strlen(text.chars);

			snprintf(text.chars + used, size - used, "%s%s (%u)", i ? joint : "",
				 setting->choices[i], i);
		}
	} else {
		snprintf(text.chars, size, "%u %s %u", setting->min,
			 setting->max - setting->min == 1 ? "or" : "to", setting->max);
	}
	return text;
}

static bool parse_number(const struct setting *setting, const char *text, uint32_t *number)
{
	bool hexadecimal = setting->type == SETTING_PKEY || !strncasecmp(text, "0x", 2);
	unsigned long long wide;
	char *end;

	for (*number = 0; setting->choices && *number <= setting->max; ++*number)
		if (!strcasecmp(text, setting->choices[*number]))
			return true;
	wide = strtoull(text, &end, hexadecimal ? 16 : 10);
	*number = (uint32_t)wide;
	return isxdigit((unsigned char)*text) && !*end && wide <= UINT32_MAX;
}

static bool has_control_character(const char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ')
			return true;
	return false;
}

static bool is_acceptable(const struct setting *setting, struct setting_value *value)
{
	if (setting->type == SETTING_TEXT &&
	    (strlen(value->text) >= setting->size || has_control_character(value->text)))
		return false;
	if (value->number < setting->min || value->number > setting->max)
		return false;
	return !setting->rule || setting->rule->accept(value);
}

static bool parse(const struct setting *setting, const char *text, struct setting_value *value)
{
	size_t length;

	text += strspn(text, " \t");
	for (length = strlen(text); length && strchr(" \t", text[length - 1]);)
		length--;
	if (length >= sizeof(value->text))
		return false;
	memcpy(value->text, text, length);
	text = value->text;

	if (setting->type == SETTING_TEXT)
		return is_acceptable(setting, value);
	if (setting->flags & SETTING_OPTIONAL && (!*text || !strcasecmp(text, AUTOMATIC)))
		return true;
	if (setting->type == SETTING_MAC)
		return !mac_parse(text, &value->mac) && is_acceptable(setting, value);
	return parse_number(setting, text, &value->number) && is_acceptable(setting, value);
}

int setting_parse(const struct setting *setting, const char *text, struct setting_value *value,
		  struct why *why)
{
	*value = setting_default(setting);
	if (parse(setting, text, value))
		return 0;
	return fail(why, -EINVAL, "%s must be %s, not \"%.80s\"", setting->name,
		    setting_range(setting).chars,
		    has_control_character(text) ? "text with a control character" : text);
}

int setting_decode(const struct setting *setting, const struct reg_entry *entry,
		   struct setting_value *value, struct why *why)
{
	bool numeric = setting_is_numeric(setting);

	if (entry->string)
		return setting_parse(setting, entry->string, value, why);
	*value = setting_default(setting);
	if (!numeric || !reg_data_number(&entry->data, &value->number))
		return fail(why, -EINVAL, "%s must be a string%s", setting->name,
			    numeric ? " or a dword" : "");
	if (is_acceptable(setting, value))
		return 0;
	return fail(why, -EINVAL, "%s must be %s, not %u (dword:%08x)", setting->name,
		    setting_range(setting).chars, value->number, value->number);
}

static size_t offset_in_value(const struct setting *setting)
{
	if (setting->type == SETTING_TEXT)
		return offsetof(struct setting_value, text);
	if (setting->type == SETTING_MAC)
		return offsetof(struct setting_value, mac);
	return offsetof(struct setting_value, number);
}

void setting_put(const struct setting *setting, const struct setting_value *value,
		 struct settings *settings)
{
	memcpy((char *)settings + setting->offset, (const char *)value + offset_in_value(setting),
	       setting->size);
}

struct setting_value setting_get(const struct setting *setting, const struct settings *settings)
{
	struct setting_value value = setting_default(setting);

	memcpy((char *)&value + offset_in_value(setting), (const char *)settings + setting->offset,
	       setting->size);
	return value;
}
