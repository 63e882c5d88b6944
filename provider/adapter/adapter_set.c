// SPDX-License-Identifier: MIT
#include "provider/adapter/adapter_set.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "provider/adapter/adapter_handover.h"
#include "provider/adapter/kernel_interfaces.h"
#include "provider/adapter/kinds.h"
#include "provider/adapter/program_adapter.h"
#include "provider/adapter/tap_label.h"
#include "provider/base/hash.h"
#include "provider/base/limits.h"
#include "provider/base/shortage.h"
#include "provider/port/groups_handover.h"
#include "provider/registry/keys.h"

#define RETRY_LONGEST 8000
#define NAME_CHECK_PERIOD 2000

struct shared_netns {
	char name[SETTING_PATH_SIZE];
	struct netns *netns;
	struct adapter_set *set;
	struct netns_listener listener;
	struct timer name_check;
	struct shared_netns *next;
};

/* An adapter that ought to be running. */
struct desired_adapter {
	uint32_t number;
	struct settings settings;
	unsigned int names_tried; /* of ibe0, ibe1, ..., if its interface was ours to name */
	char name_by_order[IBAT_INTERFACE_NAME_SIZE];
	struct desired_adapter *prev, *next;
};

struct desired_set {
	struct adapter_set *set;
	struct settings service;
	struct desired_adapter *adapters;
	size_t count, left_out;
	uint32_t first_left_out;
	bool incomplete; /* for want of memory */
};

static void on_review(struct timer *timer)
{
	adapter_set_apply(container_of(timer, struct adapter_set, review));
}

static void review_in(struct adapter_set *set, msec_t delay)
{
	timer_arm(set->runtime->clock, &set->review, delay);
}

static void on_gids_renewed(struct gid_cache *gid_cache)
{
	review_in(container_of(gid_cache, struct adapter_set, gid_cache), 0);
}

static bool has_adapter(const struct shared_netns *shared, uint32_t ifindex)
{
	const struct adapter *adapter;

	DL_FOREACH(shared->set->adapters, adapter)
		if (adapter->netns == shared->netns && adapter_serves(adapter, ifindex))
			return true;
	return false;
}

/*
 * What another interface does to our routes comes as NETNS_ROUTE. Whether it needs an adapter is
 * left to NETNS_RDMA, which follows only a few times a second however many come and go.
 */
static void on_netns(struct netns_listener *listener, uint32_t ifindex, enum netns_change change)
{
	struct shared_netns *shared = container_of(listener, struct shared_netns, listener);
	struct adapter_set *set = shared->set;

	if (change == NETNS_RDMA) {
		gid_cache_renew(&set->gid_cache);
		review_in(set, 0);
	} else if (!ifindex || has_adapter(shared, ifindex)) {
		adapter_set_invalidate_choices(set);
		if (change == NETNS_LINK)
			review_in(set, 0);
	}
}

static void close_netns(struct adapter_set *set, struct shared_netns *shared)
{
	LL_DELETE(set->namespaces, shared);
	timer_cancel(set->runtime->clock, &shared->name_check);
	netns_unlisten(shared->netns, &shared->listener);
	netns_close(shared->netns);
	free(shared);
}

static void stop(struct adapter *adapter, bool for_good);

/* Our hold keeps a deleted namespace alive, with its devices, so its end raises no event. */
static void check_name(struct timer *timer)
{
	struct shared_netns *shared = container_of(timer, struct shared_netns, name_check);
	struct adapter_set *set = shared->set;
	struct adapter *adapter;

	if (!netns_lost_name(shared->netns, shared->name)) {
		timer_arm(set->runtime->clock, timer, NAME_CHECK_PERIOD);
		return;
	}
	DL_FOREACH(set->adapters, adapter) {
		if (adapter->netns == shared->netns) {
			stop(adapter, false);
			adapter->netns = NULL;
		}
	}
	close_netns(set, shared);
	adapter_set_apply(set);
}

static int find_netns(struct adapter_set *set, const char *name, struct netns **netns,
		      struct why *why)
{
	struct shared_netns *shared;
	int err;

	LL_FOREACH(set->namespaces, shared) {
		if (!strcmp(shared->name, name)) {
			*netns = shared->netns;
			return 0;
		}
	}
	shared = calloc(1, sizeof(*shared));
	if (!shared)
		return fail(why, -ENOMEM, "out of memory");
	err = netns_open(set->runtime, name, &shared->netns, why);
	if (err) {
		free(shared);
		return err;
	}
	snprintf(shared->name, sizeof(shared->name), "%s", name);
	shared->set = set;
	shared->listener.changed = on_netns;
	netns_listen(shared->netns, &shared->listener);
	shared->name_check.fire = check_name;
	if (*name)
		timer_arm(set->runtime->clock, &shared->name_check, NAME_CHECK_PERIOD);
	LL_APPEND(set->namespaces, shared);
	*netns = shared->netns;
	return 0;
}

static void visit_kernel_interfaces(struct adapter_set *set, const char *netns_name,
				    void (*visit)(void *context, const char *name,
						  uint32_t ifindex),
				    void *context)
{
	struct netns *netns;
	struct why why;
	int err;

	set->gid_cache.runtime = set->runtime;
	set->gid_cache.renewed = on_gids_renewed;
	err = find_netns(set, netns_name, &netns, &why);
	if (!err)
		kernel_interfaces_visit(netns, gid_cache_entries(&set->gid_cache), visit, context);
	else if (is_shortage(err))
		review_in(set, SHORTAGE_RETRY_MSEC);
}

static bool same_interface(const struct settings *a, const struct settings *b)
{
	return !strcmp(a->interface, b->interface) && !strcmp(a->net_namespace, b->net_namespace);
}

/* The first desired adapter for that interface, other than except. */
static const struct desired_adapter *claimant(const struct desired_set *wanted,
					      const struct settings *settings,
					      const struct desired_adapter *except)
{
	const struct desired_adapter *desired;

	DL_FOREACH(wanted->adapters, desired)
		if (desired != except && same_interface(&desired->settings, settings))
			break;
	return desired;
}

static void add_desired(struct desired_set *wanted, uint32_t number,
			const struct settings *settings)
{
	struct desired_adapter *desired =
		wanted->count < ADAPTERS_MAX ? malloc(sizeof(*desired)) : NULL;

	if (!desired && wanted->count < ADAPTERS_MAX) {
		wanted->incomplete = true;
		return;
	}
	if (!desired) {
		if (!wanted->left_out++)
			wanted->first_left_out = number;
		return;
	}
	*desired = (struct desired_adapter){ .number = number, .settings = *settings };
	DL_APPEND(wanted->adapters, desired);
	wanted->count++;
}

static void add_desired_keys(struct desired_set *wanted)
{
	uint32_t numbers[ADAPTERS_MAX + 1];
	size_t count = config_adapters(wanted->set->config, numbers, ARRAY_SIZE(numbers));
	struct settings settings;

	for (size_t i = 0; i < MIN(count, ARRAY_SIZE(numbers)); i++) {
		config_settings(wanted->set->config, numbers[i], &settings);
		add_desired(wanted, numbers[i], &settings);
	}
	wanted->left_out += count - MIN(count, ARRAY_SIZE(numbers));
	if (keys_imply_adapter(config_store(wanted->set->config)))
		add_desired(wanted, 0, &wanted->service);
}

static void link_if_named(void *context, const char *name, uint32_t ifindex)
{
	struct settings *settings = context;

	if (!strcmp(settings->interface, name))
		settings->link = IBAT_LINK_KERNEL;
}

static const struct adapter *find_adapter(const struct adapter_set *set, uint32_t number)
{
	const struct adapter *adapter;

	DL_SEARCH_SCALAR(set->adapters, adapter, number, number);
	return adapter;
}

static void choose_link(struct desired_set *wanted, struct desired_adapter *desired)
{
	const struct adapter *running = find_adapter(wanted->set, desired->number);
	struct settings *settings = &desired->settings;

	if (settings->link != SETTING_UNSET)
		return;
	settings->link = IBAT_LINK_VERBS;
	/* A kernel interface that has gone for a while must not find a TAP holding its name. */
	if (running && running->settings.link == IBAT_LINK_KERNEL &&
	    same_interface(&running->settings, settings))
		settings->link = IBAT_LINK_KERNEL;
	else if (*settings->interface)
		visit_kernel_interfaces(wanted->set, settings->net_namespace, link_if_named,
					settings);
}

static void choose_interface(struct desired_set *wanted, struct desired_adapter *desired)
{
	struct settings *settings = &desired->settings;

	if (*settings->interface || settings->link == IBAT_LINK_KERNEL)
		return;
	/* What an earlier one tried in this namespace is taken. */
	for (const struct desired_adapter *other = wanted->adapters; other != desired;
	     other = other->next)
		if (!strcmp(other->settings.net_namespace, settings->net_namespace))
			desired->names_tried = MAX(desired->names_tried, other->names_tried);
	while (!*settings->interface || claimant(wanted, settings, desired))
		snprintf(settings->interface, sizeof(settings->interface), "ibe%u",
			 desired->names_tried++);
}

/* The automatic name that the adapter has, or had when ibatd last ran; or "". */
static const char *former_name(struct adapter_set *set, const struct desired_adapter *desired)
{
	const struct adapter *running = find_adapter(set, desired->number);
	const char *net_namespace = desired->settings.net_namespace;
	const struct interface *tap;
	struct netns *netns;
	struct why why;

	if (running && *running->name_by_order &&
	    !strcmp(running->settings.net_namespace, net_namespace))
		return running->settings.interface;
	if (running || find_netns(set, net_namespace, &netns, &why))
		return "";
	tap = tap_label_find(netns, desired->number);
	return tap ? tap->name : "";
}

/* Names go in the order of the numbers, except that an adapter keeps the one that it has. */
static void choose_interfaces(struct desired_set *wanted)
{
	struct desired_adapter *desired;

	DL_FOREACH(wanted->adapters, desired) {
		if (*desired->settings.interface)
			continue;
		choose_interface(wanted, desired);
		snprintf(desired->name_by_order, sizeof(desired->name_by_order), "%.15s",
			 desired->settings.interface);
	}
	DL_FOREACH(wanted->adapters, desired) {
		desired->names_tried = 0;
		if (*desired->name_by_order)
			*desired->settings.interface = 0;
	}
	DL_FOREACH(wanted->adapters, desired) {
		struct settings *settings = &desired->settings;

		if (!*desired->name_by_order)
			continue;
		snprintf(settings->interface, sizeof(settings->interface), "%s",
			 former_name(wanted->set, desired));
		if (claimant(wanted, settings, desired))
			*settings->interface = 0;
	}
	DL_FOREACH(wanted->adapters, desired)
		choose_interface(wanted, desired);
}

static void add_desired_discovered(void *context, const char *name, uint32_t ifindex)
{
	struct desired_set *wanted = context;
	struct settings settings = wanted->service;

	settings.link = IBAT_LINK_KERNEL;
	snprintf(settings.interface, sizeof(settings.interface), "%s", name);
	if (!claimant(wanted, &settings, NULL))
		add_desired(wanted, IBAT_ADAPTER_DISCOVERED + ifindex, &settings);
}

void adapter_set_report_limit(const struct adapter_set *set)
{
	if (set->left_out)
		limit_reached(
			set->runtime, LIMIT_ADAPTERS, NULL,
			"the limit is %u adapters, so those with the highest numbers are left out",
			ADAPTERS_MAX);
}

static void find_desired(struct desired_set *wanted)
{
	struct desired_adapter *desired;

	if (wanted->set->program) {
		add_desired(wanted, 0, &wanted->set->program->settings);
		return;
	}
	config_settings(wanted->set->config, CONFIG_SERVICE, &wanted->service);
	add_desired_keys(wanted);
	DL_FOREACH(wanted->adapters, desired)
		choose_link(wanted, desired);
	choose_interfaces(wanted);
	if (wanted->service.discover)
		visit_kernel_interfaces(wanted->set, wanted->service.net_namespace,
					add_desired_discovered, wanted);
	if (wanted->left_out && wanted->left_out != wanted->set->left_out && wanted->set->reply_log)
		log_at(wanted->set->reply_log, LOG_WARNING,
		       "the limit is %u adapters; left out: %zu, from %04u on", ADAPTERS_MAX,
		       wanted->left_out, wanted->first_left_out);
	wanted->set->left_out = wanted->left_out;
	adapter_set_report_limit(wanted->set);
}

static void forget_running_state(struct adapter *adapter)
{
	adapter->ops = NULL;
	adapter->private = NULL;
	adapter->ifindex = 0;
	free(adapter->uppers);
	adapter->uppers = NULL;
	adapter->upper_count = 0;
	adapter->standby = false;
	adapter->port = NULL;
	adapter->resolver = NULL;
	adapter->partition = NULL;
	adapter->restart_wanted = false;
	for (size_t i = 0; i < WARNING_KINDS; i++) {
		free(adapter->warnings[i]);
		adapter->warnings[i] = NULL;
	}
}

static void stop(struct adapter *adapter, bool for_good)
{
	if (adapter->ops)
		adapter->ops->stop(adapter, for_good);
	forget_running_state(adapter);
	adapter_set_invalidate_choices(adapter->set);
}

static int start(struct adapter *adapter, struct why *why)
{
	const struct settings *settings = &adapter->settings;
	const struct adapter *other;
	int err;

	if (adapter->set->program)
		return program_adapter_start(adapter, why);
	if (!*settings->interface)
		return fail(why, -EINVAL, "adapter %04u has Link=kernel, so it needs an Interface",
			    adapter->number);
	DL_FOREACH(adapter->set->adapters, other)
		if (other->ops && same_interface(&other->settings, settings))
			return fail(why, -EEXIST, "adapters %04u and %04u have the same Interface",
				    other->number, adapter->number);
	err = find_netns(adapter->set, settings->net_namespace, &adapter->netns, why);
	if (err)
		return err;
	if (settings->link == IBAT_LINK_KERNEL)
		return kernel_adapter_start(adapter, why);
	return (adapter->set->passive ? passive_adapter_start : tap_adapter_start)(adapter, why);
}

static void retire_or_reconfigure(struct desired_set *wanted, struct adapter *adapter)
{
	struct desired_adapter *desired;

	DL_SEARCH_SCALAR(wanted->adapters, desired, number, adapter->number);
	if (!desired || !desired->settings.enabled) {
		stop(adapter, true);
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on this list */
		DL_DELETE(wanted->set->adapters, adapter);
		free(adapter);
		return;
	}
	if (adapter->ops && adapter->settings.link != IBAT_LINK_KERNEL &&
	    strcmp(adapter->settings.interface, desired->settings.interface) != 0)
		adapter_set_warn(
			wanted->set, "adapter %u now uses %s, so the addresses of %s are gone",
			adapter->number, desired->settings.interface, adapter->settings.interface);
	if (adapter->restart_wanted ||
	    settings_need_restart(&adapter->settings, &desired->settings))
		stop(adapter, !same_interface(&adapter->settings, &desired->settings));
	adapter->settings = desired->settings;
	memcpy(adapter->name_by_order, desired->name_by_order, sizeof(adapter->name_by_order));
	if (adapter->ops)
		adapter->ops->reconfigure(adapter);
}

static int by_number(const struct adapter *a, const struct adapter *b)
{
	return a->number < b->number ? -1 : 1;
}

static void add_if_new(struct adapter_set *set, const struct desired_adapter *desired)
{
	struct adapter *adapter;

	if (!desired->settings.enabled || find_adapter(set, desired->number))
		return;
	adapter = malloc(sizeof(*adapter));
	if (!adapter)
		return;
	*adapter = (struct adapter){ .runtime = set->runtime,
				     .set = set,
				     .answers = set->answers,
				     .number = desired->number,
				     .settings = desired->settings,
				     .state = ADAPTER_STARTING };
	memcpy(adapter->name_by_order, desired->name_by_order, sizeof(adapter->name_by_order));
	DL_INSERT_INORDER(set->adapters, adapter, by_number);
}

/* Returns whether all are running. */
static bool start_stopped(struct adapter_set *set)
{
	struct adapter *adapter;
	bool all = true;
	struct why why;

	DL_FOREACH(set->adapters, adapter) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow utlist's links */
		if (adapter->ops)
			continue;
		adapter->inherited = adapter_find_saved(adapter);
		adapter->start_error = start(adapter, &why);
		adapter->inherited = (struct handover_section){ 0 };
		if (adapter->start_error) {
			forget_running_state(adapter);
			adapter_set_state(adapter, ADAPTER_FAILED, &why);
			if (is_shortage(adapter->start_error))
				limit_reached(set->runtime, LIMIT_SYSTEM,
					      adapter->settings.interface,
					      "the adapter has to wait: %s", why.text);
			all = false;
		} else {
			adapter_set_invalidate_choices(set);
		}
	}
	return all;
}

/* Returns whether all that no adapter uses are closed. */
static bool close_idle_ports(struct adapter_set *set, bool even_if_leaving)
{
	struct shared_port *shared, *next;
	const struct adapter *user;
	bool all = true;

	LL_FOREACH_SAFE(set->ports, shared, next) {
		DL_SEARCH_SCALAR(set->adapters, user, port, shared->port);
		if (user)
			continue;
		groups_leave_inherited(port_groups(shared->port));
		if (!even_if_leaving && groups_leaving(port_groups(shared->port))) {
			all = false;
			continue;
		}
		LL_DELETE(set->ports, shared);
		port_unlisten(shared->port, &shared->listener);
		port_destroy(shared->port);
		free(shared);
	}
	return all;
}

void adapter_set_apply(struct adapter_set *set)
{
	struct desired_set wanted = { .set = set };
	struct adapter *adapter, *next_adapter;
	struct desired_adapter *desired, *next_desired;
	bool settled;

	set->review.fire = on_review;
	find_desired(&wanted);
	if (wanted.incomplete) {
		limit_reached(
			set->runtime, LIMIT_SYSTEM, NULL,
			"changes to the adapters have to wait, because there is not enough memory");
		DL_FOREACH_SAFE(wanted.adapters, desired, next_desired)
			free(desired);
		review_in(set, SHORTAGE_RETRY_MSEC);
		return;
	}
	DL_FOREACH_SAFE(set->adapters, adapter, next_adapter)
		retire_or_reconfigure(&wanted, adapter);
	DL_FOREACH_SAFE(wanted.adapters, desired, next_desired) {
		add_if_new(set, desired);
		free(desired);
	}
	settled = start_stopped(set);
	settled &= close_idle_ports(set, false);

	set->retry_delay =
		settled ? 0 : MIN(MAX(2 * set->retry_delay, ADAPTER_RETRY_FIRST), RETRY_LONGEST);
	if (!settled)
		review_in(set, set->retry_delay);
}

void adapter_set_resume(struct adapter_set *set, struct handover_section state)
{
	const struct shared_port *shared;

	set->inherited = state;
	adapter_set_apply(set);
	set->inherited = (struct handover_section){ 0 };
	LL_FOREACH(set->ports, shared)
		port_catch_up(shared->port);
}

void adapter_set_stop(struct adapter_set *set)
{
	const struct shared_port *shared;
	struct adapter *adapter, *next;

	LL_FOREACH(set->ports, shared)
		groups_leave_inherited(port_groups(shared->port));
	DL_FOREACH(set->adapters, adapter)
		stop(adapter, false);
	DL_FOREACH_SAFE(set->adapters, adapter, next)
		free(adapter);
	set->adapters = NULL;
	while (set->namespaces)
		close_netns(set, set->namespaces);
	gid_cache_stop(&set->gid_cache);
	timer_cancel(set->runtime->clock, &set->review);
}

bool adapter_set_leaving(const struct adapter_set *set)
{
	const struct shared_port *shared;

	LL_FOREACH(set->ports, shared)
		if (groups_leaving(port_groups(shared->port)))
			return true;
	return false;
}

void adapter_set_close(struct adapter_set *set)
{
	adapter_set_stop(set);
	close_idle_ports(set, true);
}
