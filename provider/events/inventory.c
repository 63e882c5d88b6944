// SPDX-License-Identifier: MIT
#include "provider/events/inventory.h"

#include <errno.h>

#include "provider/base/hash.h"
#include "provider/events/changes.h"

struct comparison {
	const struct inventory *before, *now;
	event_callback *report;
	void *context;
};

static int by_number(const void *a, const void *b)
{
	uint32_t first = ((const struct ibat_adapter *)a)->number;
	uint32_t second = ((const struct ibat_adapter *)b)->number;

	return (first > second) - (first < second);
}

static int by_bytes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct ibat_address));
}

static bool add_addresses(struct inventory *inventory, struct adapter *adapter)
{
	size_t count;
	struct ibat_address *addresses = adapter_addresses(adapter, &count);

	if (!addresses)
		return false;
	memcpy(inventory->addresses + inventory->address_count, addresses,
	       count * sizeof(*addresses));
	inventory->address_count += count;
	free(addresses);
	return true;
}

static int take(struct inventory *inventory, struct adapter_set *set)
{
	size_t adapters = 0, addresses = 0;
	struct adapter *adapter;

	DL_FOREACH(set->adapters, adapter) {
		adapters++;
		addresses += adapter_count_addresses(adapter);
	}
	inventory->adapters = calloc(adapters + 1, sizeof(*inventory->adapters));
	inventory->addresses = calloc(addresses + 1, sizeof(*inventory->addresses));
	if (!inventory->adapters || !inventory->addresses)
		return -ENOMEM;
	DL_FOREACH(set->adapters, adapter) {
		if (!adapter->ops)
			continue;
		adapter_describe(adapter, &inventory->adapters[inventory->adapter_count++]);
		if (!add_addresses(inventory, adapter))
			return -ENOMEM;
	}
	qsort(inventory->addresses, inventory->address_count, sizeof(*inventory->addresses),
	      by_bytes);
	return 0;
}

static const struct ibat_adapter *find_adapter(const struct inventory *inventory,
					       const struct ibat_adapter *wanted)
{
	return bsearch(wanted, inventory->adapters, inventory->adapter_count, sizeof(*wanted),
		       by_number);
}

/* Those that one has and the other lacks. */
static void report_addresses(const struct comparison *comparison, const struct inventory *one,
			     const struct inventory *other, enum ibat_event_type type)
{
	struct ibat_event event = { .type = type };

	for (size_t i = 0; i < one->address_count; i++) {
		event.is.address = one->addresses[i];
		if (!bsearch(&one->addresses[i], other->addresses, other->address_count,
			     sizeof(*other->addresses), by_bytes))
			comparison->report(comparison->context, &event);
	}
}

static void report_adapter(const struct comparison *comparison, enum ibat_event_type type,
			   const struct ibat_adapter *adapter, uint32_t changes)
{
	struct ibat_event event = { .type = type, .changes = changes };

	event.is.adapter = *adapter;
	comparison->report(comparison->context, &event);
}

static void report_adapters(const struct comparison *comparison)
{
	const struct inventory *before = comparison->before, *now = comparison->now;

	for (size_t i = 0; i < before->adapter_count; i++)
		if (!find_adapter(now, &before->adapters[i]))
			report_adapter(comparison, IBAT_EVENT_ADAPTER_REMOVED, &before->adapters[i],
				       0);
	for (size_t i = 0; i < now->adapter_count; i++) {
		const struct ibat_adapter *adapter = &now->adapters[i];
		const struct ibat_adapter *former = find_adapter(before, adapter);
		uint32_t changes = former ? adapter_changes(*former, adapter) : 0;

		if (!former)
			report_adapter(comparison, IBAT_EVENT_ADAPTER_ADDED, adapter, 0);
		else if (changes)
			report_adapter(comparison, IBAT_EVENT_ADAPTER_CHANGED, adapter, changes);
	}
}

int inventory_update(struct inventory *inventory, struct adapter_set *set, event_callback *report,
		     void *context)
{
	struct inventory now = { 0 };
	struct comparison comparison = { inventory, &now, report, context };

	if (take(&now, set)) {
		inventory_clear(&now);
		return -ENOMEM;
	}
	/* In this order, an address is always of an adapter that the reader knows. */
	if (inventory->adapters) {
		report_addresses(&comparison, inventory, &now, IBAT_EVENT_ADDRESS_REMOVED);
		report_adapters(&comparison);
		report_addresses(&comparison, &now, inventory, IBAT_EVENT_ADDRESS_ADDED);
	}
	inventory_clear(inventory);
	*inventory = now;
	return 0;
}

void inventory_clear(struct inventory *inventory)
{
	free(inventory->adapters);
	free(inventory->addresses);
	*inventory = (struct inventory){ 0 };
}
