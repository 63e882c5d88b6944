// SPDX-License-Identifier: MIT
#include "ioctl-shim/ioctl_lists.h"

#include <iba/ib_at_ioctl.h>

#include "ibat/client/lookup.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/inet.h"

#define V5_IPV4_OFFSET 12

/* Every list starts with these. */
struct list_head {
	ULONG size;
	ULONG count;
};

/* Fills the output with as many items as fit, and counts them all. */
struct list_writer {
	struct ioctl_request *request;
	DWORD item_size;
	DWORD overhead; /* the head, and the padding at the end of the structure */
	DWORD total;
	DWORD written;
};

struct inventory {
	struct ibat_adapter *adapters;
	struct ibat_address *addresses;
	int adapter_count;
	int address_count;
};

static struct list_writer list_start(struct ioctl_request *request, DWORD structure_size,
				     DWORD item_size)
{
	return (struct list_writer){ .request = request,
				     .item_size = item_size,
				     .overhead = structure_size - item_size };
}

static char *list_end(const struct list_writer *list)
{
	return (char *)list->request->output + sizeof(struct list_head) +
	       (size_t)list->written * list->item_size;
}

static void list_add(struct list_writer *list, const void *item)
{
	list->total++;
	if (list->total > (list->request->output_length - list->overhead) / list->item_size)
		return;
	memcpy(list_end(list), item, list->item_size);
	list->written++;
}

/* Callers repeat a request until they get Size bytes, so the padding counts in both. */
static void list_finish(const struct list_writer *list)
{
	struct list_head head = { list->overhead + list->total * list->item_size, list->written };

	memcpy(list->request->output, &head, sizeof(head));
	memset(list_end(list), 0, list->overhead - sizeof(head));
	list->request->returned = list->overhead + list->written * list->item_size;
}

static int inventory_take(struct inventory *inventory)
{
	inventory->adapter_count = lookup_adapters(&process_channel, &inventory->adapters);
	if (inventory->adapter_count < 0)
		return inventory->adapter_count;
	inventory->address_count = lookup_addresses(&process_channel, &inventory->addresses);
	if (inventory->address_count >= 0)
		return 0;
	free(inventory->adapters);
	return inventory->address_count;
}

static void inventory_free(struct inventory *inventory)
{
	free(inventory->adapters);
	free(inventory->addresses);
}

/* An adapter that has not found its port is of no use to a caller. */
static bool is_visible(const struct ibat_adapter *adapter)
{
	return adapter->port_guid;
}

static const struct ibat_adapter *owner(const struct inventory *inventory,
					const struct ibat_address *address)
{
	for (int i = 0; i < inventory->adapter_count; i++)
		if (inventory->adapters[i].number == address->adapter)
			return is_visible(&inventory->adapters[i]) ? &inventory->adapters[i] : NULL;
	return NULL;
}

static void describe_port(const struct ibat_adapter *adapter, IBAT_PORT_RECORD *record)
{
	memset(record, 0, sizeof(*record));
	record->CaGuid = adapter->ca_guid;
	record->PortGuid = adapter->port_guid;
	record->PKey = adapter->pkey;
	record->PortNum = adapter->port_number;
}

DWORD ioctl_ports(struct ioctl_request *request)
{
	struct list_writer list =
		list_start(request, sizeof(IOCTL_IBAT_PORTS_OUT), sizeof(IBAT_PORT_RECORD));
	struct ibat_adapter *adapters;
	int count = lookup_adapters(&process_channel, &adapters);

	if (count < 0)
		return win32_error(count);
	for (int i = 0; i < count; i++) {
		IBAT_PORT_RECORD record;

		describe_port(&adapters[i], &record);
		if (is_visible(&adapters[i]))
			list_add(&list, &record);
	}
	free(adapters);
	/* This list alone is never shorter than its structure. */
	if (!list.total)
		list.overhead = sizeof(IOCTL_IBAT_PORTS_OUT);
	list_finish(&list);
	return ERROR_SUCCESS;
}

static void add_address_v5(struct list_writer *list, const struct ibat_address *address)
{
	IP_ADDRESS item = { .IpVersion = 4 };

	if (!ip_is_v4(&address->ip))
		return;
	memcpy(item.Address + V5_IPV4_OFFSET, address->ip.raw + V5_IPV4_OFFSET, sizeof(ibat_be32));
	list_add(list, &item);
}

static void add_address_v6(struct list_writer *list, const struct ibat_address *address)
{
	SOCKADDR_INET item;

	memset(&item, 0, sizeof(item));
	if (ip_is_v4(&address->ip)) {
		item.Ipv4.sin_family = AF_INET;
		item.Ipv4.sin_addr.s_addr = ip_to_v4(&address->ip);
	} else {
		item.Ipv6.sin6_family = list->request->from_wine ? AF_INET6_WINDOWS : AF_INET6;
		memcpy(&item.Ipv6.sin6_addr, &address->ip, sizeof(address->ip));
		if (ip_is_link_local(&address->ip))
			item.Ipv6.sin6_scope_id = address->ifindex;
	}
	list_add(list, &item);
}

static DWORD list_addresses(struct list_writer list,
			    void (*add)(struct list_writer *, const struct ibat_address *))
{
	IOCTL_IBAT_IP_ADDRESSES_IN input;
	struct inventory inventory;
	int err = inventory_take(&inventory);

	if (err)
		return win32_error(err);
	memcpy(&input, list.request->input, sizeof(input));
	for (int i = 0; i < inventory.address_count; i++) {
		const struct ibat_adapter *adapter = owner(&inventory, &inventory.addresses[i]);

		if (adapter && (!input.PortGuid || input.PortGuid == adapter->port_guid))
			add(&list, &inventory.addresses[i]);
	}
	inventory_free(&inventory);
	list_finish(&list);
	return ERROR_SUCCESS;
}

DWORD ioctl_ip_addresses_v5(struct ioctl_request *request)
{
	return list_addresses(
		list_start(request, sizeof(IOCTL_IBAT_IP_ADDRESSES_OUT_V5), sizeof(IP_ADDRESS)),
		add_address_v5);
}

DWORD ioctl_ip_addresses_v6(struct ioctl_request *request)
{
	return list_addresses(
		list_start(request, sizeof(IOCTL_IBAT_IP_ADDRESSES_OUT), sizeof(SOCKADDR_INET)),
		add_address_v6);
}

static DWORD find_port(struct ioctl_request *request, struct ibat_ip ip)
{
	const struct ibat_adapter *adapter = NULL;
	struct inventory inventory;
	int err = inventory_take(&inventory);
	IBAT_PORT_RECORD record;

	if (err)
		return win32_error(err);
	for (int i = 0; i < inventory.address_count && !adapter; i++)
		if (ip_equal(&inventory.addresses[i].ip, &ip))
			adapter = owner(&inventory, &inventory.addresses[i]);
	if (adapter) {
		describe_port(adapter, &record);
		memcpy(request->output, &record, sizeof(record));
		request->returned = sizeof(record);
	}
	inventory_free(&inventory);
	return request->returned ? ERROR_SUCCESS : ERROR_NOT_FOUND;
}

DWORD ioctl_ip_to_port_v5(struct ioctl_request *request)
{
	IOCTL_IBAT_IP_TO_PORT_IN_V5 input;
	ibat_be32 v4;

	memcpy(&input, request->input, sizeof(input));
	if (input.Address.IpVersion != 4)
		return ERROR_INVALID_PARAMETER;
	memcpy(&v4, input.Address.Address + V5_IPV4_OFFSET, sizeof(v4));
	return find_port(request, ip_from_v4(v4));
}

DWORD ioctl_ip_to_port_v6(struct ioctl_request *request)
{
	const char *input = request->input;

	return find_port(request, inet_ip(input + offsetof(IOCTL_IBAT_IP_TO_PORT_IN, Address)));
}
