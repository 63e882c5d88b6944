// SPDX-License-Identifier: MIT
#include "provider/server/registry_settings.h"

#include <errno.h>

#include "provider/registry/kept_values.h"
#include "provider/registry/review.h"
#include "provider/server/registry_interfaces.h"

struct adapter_list {
	size_t count;
	uint32_t numbers[ADAPTERS_CONSIDERED];
};

static void list_adapters(const struct store *store, struct adapter_list *list)
{
	list->count = keys_adapters(store, list->numbers, ADAPTERS_CONSIDERED);
	if (list->count > ADAPTERS_CONSIDERED)
		list->count = ADAPTERS_CONSIDERED;
}

/* An adapter that is disabled, or failed to start, is known only by its key. */
static bool find_key_by_interface(const struct store *store, const char *interface,
				  uint32_t *adapter)
{
	struct setting_value value;
	struct adapter_list list;

	list_adapters(store, &list);
	for (size_t i = 0; i < list.count; i++) {
		keys_value(store, list.numbers[i], setting_find("Interface"), &value);
		if (!strcmp(value.text, interface)) {
			*adapter = list.numbers[i];
			return true;
		}
	}
	return false;
}

static const struct settings *running(const struct registry_call *call, uint32_t adapter)
{
	return adapter == CONFIG_SERVICE ? NULL
					 : call->hooks->running(call->hooks->context, adapter);
}

static bool find_running_by_interface(struct registry_call *call)
{
	struct adapter_list list;

	list.count =
		call->hooks->list_running(call->hooks->context, list.numbers, ADAPTERS_CONSIDERED);
	for (size_t i = 0; i < list.count; i++) {
		const struct settings *settings = running(call, list.numbers[i]);

		if (settings && !strcmp(settings->interface, call->scope)) {
			call->adapter = list.numbers[i];
			call->keeps_interface = settings->link == IBAT_LINK_KERNEL;
			return true;
		}
	}
	return false;
}

/* A number need not have a key yet. */
static int resolve_scope(struct registry_call *call, struct why *why)
{
	size_t digits = strspn(call->scope, "0123456789");
	const struct settings *settings;

	call->adapter = CONFIG_SERVICE;
	if (!*call->scope)
		return 0;
	if (!call->scope[digits] && digits <= 9)
		call->adapter = (uint32_t)strtoul(call->scope, NULL, 10);
	else if (!find_running_by_interface(call) &&
		 !find_key_by_interface(config_store(call->config), call->scope, &call->adapter))
		return fail(why, -ENODEV, "no adapter has the interface \"%.40s\"%s", call->scope,
			    call->hooks->apply ? ""
					       : " in this file; give it one with \"set Interface "
						 "NAME --adapter NUMBER\"");
	if (call->adapter < IBAT_ADAPTER_DISCOVERED)
		return 0;
	settings = running(call, call->adapter);
	if (!settings)
		return fail(why, -ENODEV, "there is no adapter %u", call->adapter);
	memcpy(call->discovered, settings->interface, sizeof(call->discovered));
	return 0;
}

static int resolve_existing(struct registry_call *call, struct why *why)
{
	const struct store *store = config_store(call->config);
	int err = resolve_scope(call, why);

	if (err || *call->discovered || keys_find(store, call->adapter) ||
	    (call->adapter == 0 && keys_imply_adapter(store)))
		return err;
	return fail(why, -ENODEV,
		    "there is no adapter %u; setting its Link, Interface or PartitionKey adds one",
		    call->adapter);
}

static int resolve_name(struct registry_call *call, struct why *why)
{
	const struct setting *meant;

	call->setting = setting_find(call->name);
	if (call->setting)
		return 0;
	meant = setting_resembling(call->name);
	if (meant)
		return fail(why, -ENOENT, "\"%.80s\" is not a setting; did you mean %s?",
			    call->name, meant->name);
	return fail(why, -ENOENT, "\"%.80s\" is not a setting; 'ibatctl reg list' shows them",
		    call->name);
}

static int check_get(struct registry_call *call, struct why *why)
{
	int err = resolve_name(call, why);

	return err ? err : resolve_existing(call, why);
}

/* Any value in the key may go, so that a misspelt one can. */
static int check_delete(struct registry_call *call, struct why *why)
{
	int err = resolve_existing(call, why);

	call->setting = setting_find(call->name);
	if (err || store_value(keys_find(config_store(call->config), call->adapter), call->name))
		return err;
	return resolve_name(call, why);
}

/* Any other setting, given a mistyped number, would start an adapter that nobody wants. */
static bool adds_adapter(const struct setting *setting)
{
	return setting == setting_find("Link") || setting == setting_find("Interface") ||
	       setting == setting_find("PartitionKey");
}

static int check_set(struct registry_call *call, struct why *why)
{
	struct setting_value value;
	int err = resolve_name(call, why);

	if (err)
		return err;
	err = adds_adapter(call->setting) ? resolve_scope(call, why) : resolve_existing(call, why);
	if (!err)
		err = keys_check_scope(call->setting, call->adapter, why);
	return err ? err : setting_parse(call->setting, call->data.bytes.data, &value, why);
}

static int set_text(struct store *store, struct store_key *key, const char *name, const char *text,
		    struct why *why)
{
	struct reg_data data;
	int err = reg_data_from_text(text, &data);

	if (err)
		err = fail(why, -EINVAL, "the value of %s is not UTF-8 text", name);
	else
		err = store_set(store, key, name, &data, why);
	free(data.bytes.data);
	return err;
}

/* Link is spelt out, or a start that came before the interface's would put a TAP in its place. */
static int adopt_discovered(struct registry_call *call, struct store *store, struct why *why)
{
	struct store_key *key;
	int err;

	if (find_key_by_interface(store, call->discovered, &call->adapter))
		return 0;
	for (call->adapter = 0; store_find(store, keys_path(call->adapter).chars);)
		if (++call->adapter == IBAT_ADAPTER_DISCOVERED)
			return fail(why, -ENOBUFS, "every adapter number is taken");
	log_at(&call->reply_log, LOG_NOTICE, "%s now has its own settings, and is adapter %u",
	       call->discovered, call->adapter);
	err = store_create(store, keys_path(call->adapter).chars, &key, why);
	if (!err)
		err = set_text(store, key, "Link", "kernel", why);
	return err ? err : set_text(store, key, "Interface", call->discovered, why);
}

static int create_key(struct store *store, uint32_t adapter, struct store_key **key,
		      struct why *why)
{
	int err = store_create(store, keys_path(adapter).chars, key, why);

	if (!err && !keys_find(store, adapter) && store_value(*key, "DriverDesc"))
		return fail(why, -EINVAL, "key %04u belongs to another network card", adapter);
	return err;
}

/* The first adapter key would otherwise end the adapter that runs without one. */
static int keep_implied(struct registry_call *call, struct store *store, struct why *why)
{
	const struct setting *link = setting_find("Link");
	struct setting_value value;
	struct store_key *key;
	int err;

	if (call->adapter == CONFIG_SERVICE || !keys_imply_adapter(store))
		return 0;
	keys_value(store, CONFIG_SERVICE, link, &value);
	err = create_key(store, 0, &key, why);
	return err ? err
		   : set_text(store, key, link->name, setting_format(link, &value).chars, why);
}

/* Makes call->adapter the number of a key that we may write to. */
static int claim_key(struct registry_call *call, struct store *store, struct store_key **key,
		     struct why *why)
{
	int err = keep_implied(call, store, why);

	if (!err && *call->discovered)
		err = adopt_discovered(call, store, why);
	return err ? err : create_key(store, call->adapter, key, why);
}

static bool already_holds(const struct reg_entry *entry, const struct setting *setting,
			  const struct setting_value *wanted)
{
	struct setting_value value;
	struct why ignored;

	return entry && !setting_decode(setting, entry, &value, &ignored) &&
	       !strcmp(setting_format(setting, &value).chars,
		       setting_format(setting, wanted).chars);
}

static int edit_set(struct registry_call *call, struct store *store, struct why *why)
{
	const struct setting *setting = call->setting;
	const struct reg_entry *old;
	struct setting_value value;
	struct store_key *key;
	struct reg_data data;
	int err = claim_key(call, store, &key, why);

	if (!err)
		err = setting_parse(setting, call->data.bytes.data, &value, why);
	if (err)
		return err;
	old = store_value(key, setting->name);
	if (already_holds(old, setting, &value))
		return 0;
	/* A dword stays one, for the sake of a program that reads it. */
	if (!old || old->data.type != REGISTRY_DWORD || !setting_is_numeric(setting) ||
	    setting_is_unset(setting, &value))
		return set_text(store, key, setting->name, setting_format(setting, &value).chars,
				why);
	err = reg_data_from_number(value.number, &data);
	if (!err)
		err = store_set(store, key, setting->name, &data, why);
	free(data.bytes.data);
	return err;
}

static int edit_delete(struct registry_call *call, struct store *store, struct why *why)
{
	struct store_key *key = keys_find(store, call->adapter);

	if (!store_value(key, call->name)) {
		log_at(&call->reply_log, LOG_NOTICE, "%s was not set there", call->name);
		return 0;
	}
	store_delete_value(key, call->name);
	if (!keys_find(store, call->adapter))
		log_at(&call->reply_log, LOG_NOTICE,
		       "adapter %u is gone: its key has no IPoIB setting left", call->adapter);
	return 0;
}

/* Otherwise the key of another node's TAP would turn the kernel's interface's key into a TAP's. */
static void drop_interface(struct registry_call *call, struct store_key *key)
{
	static const char *const names[] = { "Link", "Interface", "NetNamespace" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (store_value(key, names[i]))
			log_at(&call->reply_log, LOG_NOTICE,
			       "left out the file's %s, so that the settings apply to %s", names[i],
			       call->scope);
		store_delete_value(key, names[i]);
	}
}

static int import_adapter(struct registry_call *call, struct store *store, struct store *imported,
			  struct why *why)
{
	uint32_t number;
	size_t count = keys_adapters(imported, &number, 1);
	struct store_key *key, *source;
	int err;

	if (count != 1)
		return fail(why, -EINVAL,
			    "%s holds %zu IPoIB adapters; with --adapter it must hold exactly one",
			    imported->name, count);
	err = claim_key(call, store, &key, why);
	if (err)
		return err;
	log_at(&call->reply_log, LOG_NOTICE, "took only key %04u of %s, as adapter %u", number,
	       imported->name, call->adapter);
	source = keys_find(imported, number);
	if (call->keeps_interface)
		drop_interface(call, source);
	err = keep_present_values(imported, source, key, &call->reply_log, why);
	return err ? err : store_graft(store, keys_path(call->adapter).chars, source, why);
}

static int import_all(struct registry_call *call, struct store *store, struct store *imported,
		      struct why *why)
{
	int err = keep_present_values(imported, keys_find(imported, CONFIG_SERVICE),
				      keys_find(store, CONFIG_SERVICE), &call->reply_log, why);
	struct adapter_list list;

	list_adapters(store, &list);
	for (size_t i = 0; i < list.count && !err; i++)
		err = keep_present_values(imported,
					  store_find(imported, keys_path(list.numbers[i]).chars),
					  keys_find(store, list.numbers[i]), &call->reply_log, why);
	return err ? err : store_import(store, imported, why);
}

static int edit_import(struct registry_call *call, struct store *store, struct why *why)
{
	const char *encoding = *call->header.encoding ? call->header.encoding : NULL;
	int err = store_open(call->name, &call->data.bytes, encoding, &call->imported, why);

	if (err)
		return err;
	if (!call->imported->file.version)
		return fail(why, -EINVAL, "%s is empty", call->name);
	if (call->adapter == CONFIG_SERVICE)
		return import_all(call, store, call->imported, why);
	return import_adapter(call, store, call->imported, why);
}

static uint32_t link_of(const struct registry_call *call, uint32_t adapter)
{
	const struct settings *settings = running(call, adapter);
	struct setting_value link;

	if (settings)
		return settings->link;
	keys_value(config_store(call->config), adapter, setting_find("Link"), &link);
	return link.number;
}

/* Says which adapters will not follow a service-wide value. */
static void note_adapters(struct registry_call *call, const struct setting_value *value)
{
	const struct store *store = config_store(call->config);
	const struct setting *setting = call->setting;
	/* A discovered adapter is always the kernel's. */
	const char *reason = setting_no_effect(setting, value, IBAT_LINK_KERNEL);
	struct adapter_list list;
	struct setting_value own;

	list_adapters(store, &list);
	for (size_t i = 0; i < list.count; i++) {
		if (!setting_no_effect(setting, value, link_of(call, list.numbers[i])))
			reason = NULL;
		if (keys_value(store, list.numbers[i], setting, &own) == ORIGIN_ADAPTER)
			log_at(&call->reply_log, LOG_NOTICE,
			       "adapter %u overrides %s with its own value, %s", list.numbers[i],
			       setting->name, setting_format(setting, &own).chars);
	}
	if (reason && call->hooks->apply)
		log_at(&call->reply_log, LOG_NOTICE, "%s has no effect on the present adapters: %s",
		       setting->name, reason);
}

static void note_effect(struct registry_call *call)
{
	const struct setting *setting = call->setting;
	bool service = call->adapter == CONFIG_SERVICE;
	struct setting_value value;
	const char *reason;

	keys_value(config_store(call->config), call->adapter, setting, &value);
	if (keys_kept(config_store(call->config), call->adapter, setting))
		log_at(&call->reply_log, LOG_NOTICE,
		       "%s stays %s only until ibatd stops, because the file has a mistake in it; "
		       "\"ibatctl doctor\" names the line",
		       setting->name, setting_format(setting, &value).chars);
	reason = setting_no_effect(setting, &value,
				   service ? SETTING_UNSET : link_of(call, call->adapter));
	if (reason)
		log_at(&call->reply_log, LOG_NOTICE, "%s has no effect: %s", setting->name, reason);
	else if (service)
		note_adapters(call, &value);
}

static json_t *json_value(const struct setting *setting, const struct setting_value *value)
{
	if (setting_is_unset(setting, value))
		return json_null();
	if (setting_is_numeric(setting) && setting->type != SETTING_CHOICE)
		return json_integer(value->number);
	return json_string(setting_format(setting, value).chars);
}

static json_t *describe(const struct registry_call *call, const struct setting *setting)
{
	static const char *const origins[] = { "default", "service", "adapter" };
	const struct settings *settings = running(call, call->adapter);
	struct setting_value value, initial = setting_default(setting);
	enum setting_origin origin =
		keys_value(config_store(call->config), call->adapter, setting, &value);

	if (settings && setting_is_unset(setting, &value))
		value = setting_get(setting, settings);
	return json_pack("{ss so ss ss so ss ss ss}", "name", setting->name, "value",
			 json_value(setting, &value), "text", setting_format(setting, &value).chars,
			 "origin", origins[origin], "default", json_value(setting, &initial),
			 "range", setting_range(setting).chars, "effect", setting_effect(setting),
			 "meaning", setting->meaning);
}

static int reply_json(json_t *json, struct bytes *reply)
{
	reply->data = json_dumps(json, JSON_COMPACT);
	json_decref(json);
	if (!reply->data)
		return -ENOMEM;
	reply->size = strlen(reply->data);
	return 0;
}

static int answer(struct registry_call *call, struct bytes *reply, struct why *why)
{
	json_t *object = call->setting ? describe(call, call->setting) : json_object();

	if (call->setting)
		note_effect(call);
	if (call->handler->edit)
		json_object_set_new(object, "changed", json_boolean(call->changed));
	if (call->before)
		json_object_set_new(object, "interfaces", interfaces_report(call));
	json_object_set(object, "notes", call->notes);
	return reply_json(object, reply);
}

static uint32_t link_of_imported(void *context, uint32_t adapter)
{
	const struct registry_call *call = context;

	return link_of(call, call->adapter == CONFIG_SERVICE ? adapter : call->adapter);
}

/* Only now is it known which link each of the file's keys has ended up on. */
static int answer_import(struct registry_call *call, struct bytes *reply, struct why *why)
{
	review_store_on(call->imported, link_of_imported, call, &call->reply_log);
	return answer(call, reply, why);
}

static int answer_list(struct registry_call *call, struct bytes *reply, struct why *why)
{
	json_t *list = json_array();

	for (const struct setting *setting = setting_table; setting->name; setting++)
		if (!keys_check_scope(setting, call->adapter, why))
			json_array_append_new(list, describe(call, setting));
	return reply_json(list, reply);
}

static int answer_export(struct registry_call *call, struct bytes *reply, struct why *why)
{
	const struct store *store = config_store(call->config);

	if (*call->scope && !keys_find(store, call->adapter))
		return fail(why, -ENOENT, "%s%s has no key of its own to export",
			    *call->discovered ? "" : "adapter ",
			    *call->discovered ? call->discovered : call->scope);
	return store_export(*call->scope ? keys_find(store, call->adapter) : store->root, reply,
			    why);
}

const struct registry_handler setting_handlers[] = {
	{ OP_SETTINGS_LIST, resolve_existing, NULL, answer_list },
	{ OP_SETTING_GET, check_get, NULL, answer },
	{ OP_SETTING_SET, check_set, edit_set, answer },
	{ OP_SETTING_DELETE, check_delete, edit_delete, answer },
	{ OP_SETTINGS_IMPORT, resolve_scope, edit_import, answer_import },
	{ OP_SETTINGS_EXPORT, resolve_existing, NULL, answer_export },
	{ 0 },
};
