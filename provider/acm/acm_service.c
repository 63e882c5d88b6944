// SPDX-License-Identifier: MIT
#include "provider/acm/acm_service.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/host/interfaces.h"

struct endpoint_counters {
	uint32_t adapter;
	struct acm_counters counters;
	UT_hash_handle hh;
};

void acm_service_apply_settings(const struct acm_service *service, struct ibat_query *query)
{
	if (service->path_source == PATHS_FROM_SA)
		query->flags |= IBAT_QUERY_FROM_SA;
	else if (!(query->flags & IBAT_QUERY_FROM_SA))
		query->flags |= IBAT_QUERY_FROM_BROADCAST;
	if (!service->ignore_service_id)
		return;
	query->flags &= ~(uint32_t)IBAT_QUERY_SERVICE_ID;
	query->service_id = 0;
	/* rdma_cm gives class 0 unless a program sets a ToS. Without it, a plain path serves. */
	if (!query->qos_class)
		query->flags &= ~(uint32_t)IBAT_QUERY_QOS_CLASS;
}

static bool is_source(const struct adapter *adapter, const struct acm_question *question)
{
	const struct port_attr *port = port_attr(adapter->port);
	ibat_be64 guid = question->query.port_guid;

	return (!question->pkey || pkey_same_partition(adapter->partition->pkey, question->pkey)) &&
	       (!guid || guid == port_identity(adapter->port)->port_guid) &&
	       (!question->slid || !((question->slid ^ port->lid) >> port->lmc));
}

enum acm_status acm_service_choose_endpoint(const struct acm_service *service,
					    struct acm_question *question)
{
	const struct adapter *adapter, *chosen = NULL;

	if (question->query.by != IBAT_BY_GID ||
	    (!question->pkey && !question->slid && !question->dlid))
		return ACM_OK;
	DL_FOREACH(service->set->adapters, adapter)
		if (acm_is_endpoint(adapter) && is_source(adapter, question) &&
		    (!chosen || chosen->state != ADAPTER_UP))
			chosen = adapter;
	if (!chosen)
		return ACM_BAD_SOURCE;
	question->query.flags |= IBAT_QUERY_ADAPTER;
	question->query.adapter = chosen->number;
	return ACM_OK;
}

static struct endpoint_counters *counters_of(const struct acm_service *service, uint32_t adapter)
{
	struct endpoint_counters *entry;

	HASH_FIND(hh, service->by_adapter, &adapter, sizeof(adapter), entry);
	return entry;
}

static struct endpoint_counters *add_counters(struct acm_service *service, uint32_t adapter)
{
	struct endpoint_counters *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->adapter = adapter;
	HASH_ADD(hh, service->by_adapter, adapter, sizeof(adapter), entry);
	if (HASH_ADDED(entry->hh))
		return entry;
	free(entry);
	return NULL;
}

static void count(struct acm_counters *counters, const struct lookup *lookup,
		  enum acm_status status)
{
	counters->resolves++;
	counters->no_data += status == ACM_NO_DATA;
	counters->errors += status && status != ACM_NO_DATA;
	if (!lookup)
		return;
	counters->address_queries += lookup->solicitations > 0;
	counters->address_hits +=
		!status && lookup->query.by == IBAT_BY_IP && !lookup->solicitations;
	counters->route_queries += lookup->waited_for_sa;
	counters->route_hits += !status && !lookup->waited_for_sa;
}

void acm_service_count(struct acm_service *service, const uint32_t *adapter,
		       const struct lookup *lookup, enum acm_status status)
{
	struct endpoint_counters *entry = adapter ? counters_of(service, *adapter) : NULL;

	count(&service->total, lookup, status);
	if (adapter && !entry)
		entry = add_counters(service, *adapter);
	if (entry)
		count(&entry->counters, lookup, status);
}

/* They count from 1, in the order of the adapters. */
static struct adapter *endpoint_numbered(const struct acm_service *service, unsigned int number)
{
	struct adapter *adapter;

	DL_FOREACH(service->set->adapters, adapter)
		if (acm_is_endpoint(adapter) && number-- == 1)
			break;
	return adapter;
}

static struct adapter *endpoint_with(const struct acm_service *service, const struct ibat_ip *ip)
{
	struct adapter *adapter;

	DL_FOREACH(service->set->adapters, adapter)
		if (acm_is_endpoint(adapter) && adapter_has_address(adapter, ip))
			break;
	return adapter;
}

void acm_service_reply_counters(const struct acm_service *service, struct acm_message *message,
				const struct ibat_ip *source)
{
	unsigned int number = message->header.counters_request.endpoint;
	const struct endpoint_counters *entry;
	const struct adapter *adapter;

	if (!number && ip_is_unspecified(source)) {
		acm_reply_counters(message, &service->total);
		return;
	}
	adapter = number ? endpoint_numbered(service, number) : endpoint_with(service, source);
	if (!adapter) {
		acm_reply_status(message, ACM_BAD_SOURCE);
		return;
	}
	entry = counters_of(service, adapter->number);
	acm_reply_counters(message, entry ? &entry->counters : &(struct acm_counters){ 0 });
}

/* ib_acme asks for each endpoint on every port up to this one, so those in use are enough. */
static uint8_t last_port(const struct acm_service *service, ibat_be64 ca_guid)
{
	const struct adapter *adapter;
	uint8_t last = 0;

	DL_FOREACH(service->set->adapters, adapter)
		if (acm_is_endpoint(adapter) && port_identity(adapter->port)->ca_guid == ca_guid)
			last = MAX(last, port_identity(adapter->port)->number);
	return last;
}

void acm_service_reply_endpoint(const struct acm_service *service, struct acm_message *message)
{
	uint8_t wanted_port = message->header.endpoint_request.port;
	struct adapter *adapter =
		endpoint_numbered(service, message->header.endpoint_request.endpoint);
	const struct port_identity *port = adapter ? port_identity(adapter->port) : NULL;
	struct acm_endpoint endpoint = { .provider = "ibat" };
	struct ibat_address *addresses;
	size_t count;

	if (!port || (wanted_port && wanted_port != port->number)) {
		acm_reply_status(message, ACM_INVALID);
		return;
	}
	addresses = adapter_addresses(adapter, &count);
	count = MIN(count, ARRAY_SIZE(endpoint.addresses));
	for (size_t i = 0; i < count; i++)
		snprintf(endpoint.addresses[i], sizeof(endpoint.addresses[i]), "%s",
			 ip_text(&addresses[i].ip).chars);
	free(addresses);
	endpoint.address_count = htobe16((uint16_t)count);
	endpoint.ca_guid = port->ca_guid;
	endpoint.port = port->number;
	endpoint.port_count = last_port(service, port->ca_guid);
	endpoint.pkey = htobe16(adapter->partition->pkey);
	acm_reply_endpoint(message, &endpoint);
}

void acm_service_clear(struct acm_service *service)
{
	struct endpoint_counters *entry;

	HASH_DRAIN(hh, service->by_adapter, entry, free(entry));
}
