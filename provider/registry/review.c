// SPDX-License-Identifier: MIT
#include "provider/registry/review.h"

#include <errno.h>

#include "provider/registry/keys.h"
#include "provider/registry/windows_values.h"

#define BUS_PATH CONTROL_SET_PATH "\\Services\\ibbus\\Parameters"

struct review {
	const struct store *store;
	uint32_t (*link_of)(void *context, uint32_t adapter);
	void *context;
	struct logger *log;
	struct logger *fault_log; /* if set, it takes the warnings that are review_faults */
	bool at_fault;		  /* the entry that is about to be warned of */
	size_t warnings;
	unsigned int refused; /* enum review_faults */
	struct why refusal;   /* the first */
};

static void warn(struct review *review, const struct reg_entry *entry, const struct why *why)
{
	struct logger *log =
		review->at_fault && review->fault_log ? review->fault_log : review->log;

	review->at_fault = false;
	if (review->warnings++ < REVIEW_WARNINGS_MAX)
		log_at(log, LOG_WARNING, "%s:%u: %s", review->store->name, entry->line, why->text);
}

static void note_fault(struct review *review, enum review_faults fault,
		       const struct reg_entry *entry, const struct why *why)
{
	review->at_fault = true;
	if (review->refused & fault && !*review->refusal.text)
		why_set(&review->refusal, "%s:%u: %s", review->store->name, entry->line, why->text);
}

static bool mention_kept(struct review *review, uint32_t adapter, const struct setting *setting,
			 const struct reg_entry *entry, struct why *why)
{
	struct setting_value value;

	if (!keys_kept(review->store, adapter, setting))
		return false;
	note_fault(review, FAULT_KEPT, entry, why);
	keys_value(review->store, adapter, setting, &value);
	why_set(why, "%s%s the running value, %s, until ibatd stops", why->text,
		setting_find(entry->name) ? "; keeping" : " Keeping",
		setting_format(setting, &value).chars);
	return true;
}

static bool fault_in_setting(struct review *review, uint32_t adapter, const struct setting *setting,
			     const struct reg_entry *entry, struct why *why)
{
	const struct store *store = review->store;
	struct setting_value value;
	const char *reason;

	if (keys_check_scope(setting, adapter, why)) {
		note_fault(review, FAULT_PLACE, entry, why);
		why_set(why, "%s, so it has no effect", why->text);
		return true;
	}
	if (setting_decode(setting, entry, &value, why)) {
		note_fault(review, FAULT_VALUE, entry, why);
		if (mention_kept(review, adapter, setting, entry, why))
			return true;
		if (keys_value(store, adapter, setting, &value) == ORIGIN_SERVICE)
			why_set(why, "%s; using the service-wide value", why->text);
		else
			why_set(why, "%s; using the default", why->text);
		if (!setting_is_unset(setting, &value))
			why_set(why, "%s, %s", why->text, setting_format(setting, &value).chars);
		return true;
	}
	reason = setting_no_effect(setting, &value,
				   adapter == CONFIG_SERVICE
					   ? SETTING_UNSET
					   : review->link_of(review->context, adapter));
	if (reason)
		why_set(why, "%s has no effect: %s", setting->name, reason);
	else if (entry->same_value)
		why_set(why, "%s replaces the value on line %u", setting->name,
			entry->same_value->line);
	return reason || entry->same_value;
}

/* In another card's key, only a slip for one of our own names is suspect. */
static bool fault_in_name(struct review *review, const struct store_key *key, uint32_t adapter,
			  const struct reg_entry *entry, bool ours, struct why *why)
{
	const struct setting *meant = setting_resembling(entry->name);
	const char *counterpart = windows_value_counterpart(entry->name);
	int length = (int)strcspn(entry->name, "\r\n");

	if (meant && (ours || !(meant->flags & SETTING_COMMON_NAME))) {
		why_set(why, "\"%.*s\" is not a setting; did you mean %s?", length, entry->name,
			meant->name);
		if (!store_value(key, meant->name))
			note_fault(review, FAULT_NAME, entry, why);
		mention_kept(review, adapter, meant, entry, why);
		return true;
	}
	if (ours && counterpart)
		why_set(why, "\"%.*s\" has no effect: use %s", length, entry->name, counterpart);
	else if (ours && windows_value_is_setting(key, entry))
		why_set(why, "\"%.*s\" has no effect: ibat has no such setting", length,
			entry->name);
	else
		return false;
	return true;
}

static void review_settings(struct review *review, const struct store_key *key, uint32_t adapter)
{
	bool ours = keys_find(review->store, adapter);
	struct why why;

	for (const struct store_value *value = key->values; value; value = value->hh.next) {
		const struct reg_entry *entry = value->entry;
		const struct setting *setting = setting_find(entry->name);

		if (setting ? ours && fault_in_setting(review, adapter, setting, entry, &why)
			    : fault_in_name(review, key, adapter, entry, ours, &why))
			warn(review, entry, &why);
	}
}

static void review_stray(struct review *review, const struct store_key *key, const char *except)
{
	struct why why;

	for (const struct store_value *value = key->values; value; value = value->hh.next) {
		const struct setting *setting = setting_find(value->entry->name);

		if (!setting || setting->flags & SETTING_COMMON_NAME ||
		    (except && !strcmp(setting->name, except)))
			continue;
		why_set(&why, "%s has no effect in this key: settings go in %s, or in %s\\NNNN",
			setting->name, SERVICE_PATH, CLASS_PATH);
		note_fault(review, FAULT_PLACE, value->entry, &why);
		warn(review, value->entry, &why);
	}
}

/* The original's bus driver made an adapter for each port and partition from these. */
static void review_bus(struct review *review, const struct store_key *key)
{
	static const char *const names[] = { "StaticChild", "PartitionKey" };
	struct why why;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct reg_entry *entry = store_value(key, names[i]);

		why_set(&why,
			"%s has no effect under ibbus: give each partition an adapter's key with "
			"its own PartitionKey",
			names[i]);
		if (entry)
			warn(review, entry, &why);
	}
	review_stray(review, key, "PartitionKey");
	for (const struct store_key *subkey = key->subkeys; subkey; subkey = subkey->hh.next)
		review_bus(review, subkey);
}

static void review_key(struct review *review, const struct store_key *key)
{
	uint32_t adapter;

	if (key == store_find(review->store, BUS_PATH)) {
		review_bus(review, key);
		return;
	}
	if (keys_number(review->store, key, &adapter)) {
		review_settings(review, key, adapter);
		/* What lies below another card's key is its driver's business. */
		if (!keys_find(review->store, adapter))
			return;
	} else {
		review_stray(review, key, NULL);
	}
	for (const struct store_key *subkey = key->subkeys; subkey; subkey = subkey->hh.next)
		review_key(review, subkey);
}

static void count_the_rest(const struct review *review, struct logger *log)
{
	if (review->warnings > REVIEW_WARNINGS_MAX)
		log_at(log, LOG_WARNING, "%s: %zu more warnings", review->store->name,
		       review->warnings - REVIEW_WARNINGS_MAX);
}

void review_store_on(const struct store *store,
		     uint32_t (*link_of)(void *context, uint32_t adapter), void *context,
		     struct logger *log)
{
	struct review review = {
		.store = store, .link_of = link_of, .context = context, .log = log
	};

	review_key(&review, store->root);
	count_the_rest(&review, log);
}

static uint32_t link_in_store(void *store, uint32_t adapter)
{
	struct setting_value link;

	keys_value(store, adapter, setting_find("Link"), &link);
	return link.number;
}

void review_store(const struct store *store, struct logger *log)
{
	review_store_on(store, link_in_store, (void *)store, log);
}

void review_store_sorted(const struct store *store, struct logger *faults, struct logger *others)
{
	struct review review = { .store = store,
				 .link_of = link_in_store,
				 .context = (void *)store,
				 .log = others,
				 .fault_log = faults };

	review_key(&review, store->root);
	/* Those that were only counted may be faults. */
	count_the_rest(&review, faults);
}

int review_refuse(const struct store *store, unsigned int faults, struct why *why)
{
	struct review review = { .store = store,
				 .link_of = link_in_store,
				 .context = (void *)store,
				 .log = &(struct logger){ 0 },
				 .refused = faults };

	review_key(&review, store->root);
	return *review.refusal.text ? fail(why, -EINVAL, "%s", review.refusal.text) : 0;
}
