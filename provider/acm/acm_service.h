/* SPDX-License-Identifier: MIT */
/* What ibacm's sockets and the kernel's local service share: settings, endpoints and counters. */
#ifndef PROVIDER_ACM_ACM_SERVICE_H
#define PROVIDER_ACM_ACM_SERVICE_H

#include "provider/acm/acm_message.h"
#include "provider/adapter/adapter_set.h"
#include "provider/base/hash.h"

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct acm_service {
	struct adapter_set *set;
	enum path_source_setting path_source;
	bool ignore_service_id;

	struct acm_counters total;
	struct endpoint_counters *by_adapter;
};

/* ibacm's word for a port in a partition. */
static inline bool acm_is_endpoint(const struct adapter *adapter)
{
	return adapter->ops && adapter->partition && !port_identity(adapter->port)->roce;
}

/* IbacmPathSource and IgnoreServiceId. The query itself may have asked for the SA. */
void acm_service_apply_settings(const struct acm_service *service, struct ibat_query *query);

/* A query cannot name a partition or a source LID, but it can name the adapter that has them. */
enum acm_status acm_service_choose_endpoint(const struct acm_service *service,
					    struct acm_question *question);

/* One resolve has ended. adapter and lookup are NULL if it did not get that far. */
void acm_service_count(struct acm_service *service, const uint32_t *adapter,
		       const struct lookup *lookup, enum acm_status status);

/* Each turns a request into its reply. source is unspecified, or chooses the endpoint. */
void acm_service_reply_counters(const struct acm_service *service, struct acm_message *message,
				const struct ibat_ip *source);
void acm_service_reply_endpoint(const struct acm_service *service, struct acm_message *message);

void acm_service_clear(struct acm_service *service);

#endif
