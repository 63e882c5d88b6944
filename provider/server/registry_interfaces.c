// SPDX-License-Identifier: MIT
#include "provider/server/registry_interfaces.h"

struct running_adapter {
	uint32_t number;
	struct settings settings;
};

struct report {
	struct registry_call *call;
	struct running_adapter *now;
	size_t count;
	json_t *rows;
};

static struct running_adapter *copy_running(const struct registry_hooks *hooks, size_t *count)
{
	uint32_t numbers[ADAPTERS_CONSIDERED];
	struct running_adapter *adapters;

	*count = hooks->list_running(hooks->context, numbers, ADAPTERS_CONSIDERED);
	adapters = calloc(*count + 1, sizeof(*adapters));
	for (size_t i = 0; adapters && i < *count; i++)
		adapters[i] = (struct running_adapter){ numbers[i], *hooks->running(hooks->context,
										    numbers[i]) };
	return adapters;
}

void interfaces_remember(struct registry_call *call)
{
	call->before = copy_running(call->hooks, &call->before_count);
}

/* By its interface, since an adapter that gets a key gets a new number too. */
static const struct settings *find(const struct running_adapter *adapters, size_t count,
				   const struct settings *wanted)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(adapters[i].settings.interface, wanted->interface) &&
		    !strcmp(adapters[i].settings.net_namespace, wanted->net_namespace))
			return &adapters[i].settings;
	return NULL;
}

static bool differ_in_effect(const struct settings *before, const struct settings *now)
{
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		struct setting_value old, new;

		if (setting->flags & (SETTING_SERVICE_ONLY | SETTING_INERT))
			continue;
		old = setting_get(setting, before);
		new = setting_get(setting, now);
		if (!setting_no_effect(setting, &new, now->link) &&
		    strcmp(setting_format(setting, &old).chars,
			   setting_format(setting, &new).chars) != 0)
			return true;
	}
	return false;
}

static void add(struct report *report, const char *change, const struct running_adapter *adapter)
{
	const char *link = setting_find("Link")->choices[adapter->settings.link];
	const char *interface = adapter->settings.interface;

	log_at(&report->call->reply_log, LOG_NOTICE, "%s %s (adapter %u, Link=%s)", change,
	       *interface ? interface : "an adapter with no interface", adapter->number, link);
	json_array_append_new(report->rows,
			      json_pack("{so? sI ss ss}", "interface", json_string(interface),
					"adapter", (json_int_t)adapter->number, "link", link,
					"change", change));
}

/* A node often has RoCE interfaces too, which Linux does not name ib-something. */
static const char *likely_meant(const struct report *report)
{
	const char *meant = NULL;

	for (size_t i = report->count; i-- && report->now[i].number >= IBAT_ADAPTER_DISCOVERED;) {
		const char *name = report->now[i].settings.interface;

		if (!meant || !strncmp(name, "ib", 2) || strncmp(meant, "ib", 2) != 0)
			meant = name;
	}
	return meant;
}

/* A key from Windows names no interface, and its owner rarely wants one beside Linux's own. */
static void warn_if_beside_kernel(const struct report *report, uint32_t created)
{
	struct registry_call *call = report->call;
	const struct store_key *key = keys_find(config_store(call->config), created);
	const char *meant = likely_meant(report);

	if (call->imported && meant && key && !store_value(key, "Link") &&
	    !store_value(key, "Interface"))
		log_at(&call->reply_log, LOG_WARNING,
		       "%s does not get adapter %u's settings; if they were meant for it, run: "
		       "ibatctl reg set Interface %s --adapter %u",
		       meant, created, meant, created);
}

json_t *interfaces_report(struct registry_call *call)
{
	struct report report = { .call = call };

	report.now = copy_running(call->hooks, &report.count);
	if (!report.now)
		return NULL;
	report.rows = json_array();
	for (size_t i = 0; i < call->before_count; i++)
		if (!find(report.now, report.count, &call->before[i].settings))
			add(&report, "removed", &call->before[i]);
	for (size_t i = 0; i < report.count; i++) {
		const struct running_adapter *adapter = &report.now[i];
		const struct settings *before =
			find(call->before, call->before_count, &adapter->settings);

		if (!before) {
			add(&report, "created", adapter);
			warn_if_beside_kernel(&report, adapter->number);
		} else if (differ_in_effect(before, &adapter->settings)) {
			add(&report, "changed", adapter);
		}
	}
	if (!json_array_size(report.rows) && (call->imported || call->adapter != CONFIG_SERVICE))
		log_at(&call->reply_log, LOG_NOTICE, "no interface has changed");
	free(report.now);
	return report.rows;
}
