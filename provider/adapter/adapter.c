// SPDX-License-Identifier: MIT
/* What the set offers every kind of adapter. */
#include "provider/adapter/adapter.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "provider/base/hash.h"
#include "provider/host/interfaces.h"
#include "provider/resolve/resolver_handover.h"

/* A port learns of its device's new name a moment late, so the uverbs node counts too. */
static bool same_port(const struct port_identity *a, const struct port_identity *b)
{
	return a->number == b->number && a->port_guid == b->port_guid &&
	       (!strcmp(a->device, b->device) || (*a->uverbs && !strcmp(a->uverbs, b->uverbs)));
}

static void follow_device_name(struct port_listener *listener, bool stale)
{
	struct shared_port *shared = container_of(listener, struct shared_port, listener);
	const struct port_identity *identity = port_identity(shared->port);

	if (!strcmp(shared->device, identity->device))
		return;
	log_at(shared->set->runtime->log, LOG_INFO, "the device %s has been renamed to %s",
	       shared->device, identity->device);
	memcpy(shared->device, identity->device, sizeof(shared->device));
	answer_writer_invalidate_all(shared->set->answers);
}

int adapter_use_port(struct adapter *adapter, const struct port_identity *identity,
		     int (*open)(const struct runtime *runtime,
				 const struct port_identity *identity, struct port **port,
				 struct why *why),
		     struct why *why)
{
	struct shared_port *shared;
	int err;

	LL_FOREACH(adapter->set->ports, shared) {
		if (same_port(port_identity(shared->port), identity)) {
			adapter->port = shared->port;
			return 0;
		}
	}
	shared = calloc(1, sizeof(*shared));
	if (!shared)
		return fail(why, -ENOMEM, "out of memory");
	err = open(adapter->runtime, identity, &shared->port, why);
	if (err) {
		free(shared);
		return err;
	}
	port_restore(shared->port, adapter->set->inherited);
	shared->set = adapter->set;
	shared->listener.changed = follow_device_name;
	memcpy(shared->device, identity->device, sizeof(shared->device));
	port_listen(shared->port, &shared->listener);
	port_set_capture(shared->port, adapter->set->capture);
	LL_APPEND(adapter->set->ports, shared);
	adapter->port = shared->port;
	return 0;
}

static bool mac_taken(void *context, const struct ibat_mac *mac)
{
	struct adapter *adapter = context, *other;

	DL_FOREACH(adapter->set->adapters, other)
		if (other != adapter && other->port == adapter->port && other->resolver &&
		    resolver_knows(other->resolver, mac))
			return true;
	return false;
}

int adapter_create_resolver(struct adapter *adapter, struct neighbour_backend *backend,
			    bool lid_from_sa)
{
	struct resolver_config config = {
		.runtime = adapter->runtime,
		.settings = &adapter->settings,
		.partition = adapter->partition,
		.backend = backend,
		.lid_from_sa = lid_from_sa,
		.mac_taken = mac_taken,
		.answers = adapter->answers,
		.context = adapter,
	};
	int err = resolver_create(&config, &adapter->resolver);

	if (!err)
		resolver_restore(adapter->resolver, adapter->inherited);
	return err;
}

void adapter_ask_resolver(struct adapter *adapter, struct lookup *lookup)
{
	resolver_lookup(adapter->resolver, lookup);
}

void adapter_set_warn(struct adapter_set *set, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return;
	log_at(set->runtime->log, LOG_WARNING, "%s", text);
	if (set->reply_log)
		log_at(set->reply_log, LOG_WARNING, "%s", text);
	free(text);
}

void adapter_set_state(struct adapter *adapter, enum adapter_state state, const struct why *why)
{
	const char *sentence = why ? why->text : "";

	if (adapter->state == state && !strcmp(adapter->why.text, sentence))
		return;
	adapter->state = state;
	why_set(&adapter->why, "%s", sentence);
	if (!why)
		log_at(adapter->runtime->log, LOG_INFO, "%s is up", adapter->settings.interface);
	else if (state == ADAPTER_JOINING)
		log_at(adapter->runtime->log, LOG_DEBUG, "%s is down: %s",
		       adapter->settings.interface, sentence);
	else
		adapter_set_warn(adapter->set, "%s is down: %s", adapter->settings.interface,
				 sentence);
}

void adapter_take_partition_state(struct adapter *adapter)
{
	const struct partition *partition = adapter->partition;

	adapter_set_state(adapter, (enum adapter_state)partition->state,
			  partition->state == PARTITION_UP ? NULL : &partition->why);
}

void adapter_set_interface_down(struct adapter *adapter)
{
	struct why why;

	why_set(&why, "the interface is administratively down: run \"ip link set %s up\"",
		adapter->settings.interface);
	adapter_set_state(adapter, ADAPTER_INTERFACE_DOWN, &why);
}

void adapter_warn(struct adapter *adapter, enum adapter_warning kind, bool applies,
		  const char *format, ...)
{
	char *before = adapter->warnings[kind], *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (applies && vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	if (text && (!before || strcmp(before, text) != 0))
		adapter_set_warn(adapter->set, "%s: %s", adapter->settings.interface, text);
	adapter->warnings[kind] = text;
	free(before);
}

void adapter_request_restart(struct adapter *adapter)
{
	adapter->restart_wanted = true;
	timer_arm(adapter->runtime->clock, &adapter->set->review, ADAPTER_RETRY_FIRST);
}

const char *adapter_runtime_dir(const struct adapter *adapter)
{
	return adapter->set->runtime_dir;
}

void adapter_describe(struct adapter *adapter, struct ibat_adapter *info)
{
	*info = (struct ibat_adapter){ .number = adapter->number,
				       .link = adapter->settings.link,
				       .ifindex = adapter->ifindex };
	snprintf(info->interface, sizeof(info->interface), "%s", adapter->settings.interface);
	if (adapter->port) {
		const struct port_identity *identity = port_identity(adapter->port);

		snprintf(info->device, sizeof(info->device), "%s", identity->device);
		info->ca_guid = identity->ca_guid;
		info->port_guid = identity->port_guid;
		info->port_number = identity->number;
		info->flags = identity->roce ? IBAT_ADAPTER_ROCE : 0;
		info->gid = port_attr(adapter->port)->gid;
		info->lid = port_attr(adapter->port)->lid;
	}
	if (adapter->partition)
		info->pkey = htobe16(adapter->partition->pkey);
	if (adapter->state == ADAPTER_UP)
		info->flags |= IBAT_ADAPTER_UP;
	if (adapter->ops)
		adapter->ops->describe(adapter, info);
}

void adapter_set_invalidate_choices(struct adapter_set *set)
{
	set->generation++;
	answer_writer_invalidate_all(set->answers);
}

uint32_t adapter_interface(const struct adapter *adapter, size_t position)
{
	if (!position)
		return adapter->netns ? adapter->ifindex : 0;
	return position <= adapter->upper_count ? adapter->uppers[position - 1] : 0;
}

bool adapter_serves(const struct adapter *adapter, uint32_t ifindex)
{
	uint32_t each;

	for (size_t i = 0; (each = adapter_interface(adapter, i)); i++)
		if (each == ifindex)
			return true;
	return false;
}

bool adapter_has_address(const struct adapter *adapter, const struct ibat_ip *ip)
{
	uint32_t ifindex;

	for (size_t i = 0; (ifindex = adapter_interface(adapter, i)); i++)
		if (netns_has_address(adapter->netns, ifindex, ip))
			return true;
	return false;
}

size_t adapter_count_addresses(const struct adapter *adapter)
{
	size_t count = 0;
	uint32_t ifindex;

	for (size_t i = 0; (ifindex = adapter_interface(adapter, i)); i++)
		count += netns_addresses(adapter->netns, ifindex, NULL, 0);
	return count;
}

struct ibat_address *adapter_addresses(const struct adapter *adapter, size_t *count)
{
	size_t capacity = adapter_count_addresses(adapter);
	struct ibat_address *addresses = calloc(capacity + 1, sizeof(*addresses));
	struct netns_address *found = calloc(capacity + 1, sizeof(*found));
	uint32_t ifindex;

	*count = 0;
	if (!addresses || !found) {
		free(addresses);
		free(found);
		return NULL;
	}
	for (size_t i = 0; (ifindex = adapter_interface(adapter, i)); i++) {
		size_t present = netns_addresses(adapter->netns, ifindex, found, capacity);

		for (size_t j = 0; j < present; j++)
			addresses[(*count)++] =
				(struct ibat_address){ .ip = found[j].ip,
						       .adapter = adapter->number,
						       .ifindex = ifindex,
						       .prefix_length = found[j].prefix_length };
	}
	free(found);
	return addresses;
}
