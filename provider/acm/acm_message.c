// SPDX-License-Identifier: MIT
#include "provider/acm/acm_message.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/sa.h>

#include "common/address.h"
#include "common/util.h"

#define TYPE_NAME 0x01
#define TYPE_IPV4 0x02
#define TYPE_IPV6 0x03
#define TYPE_PATH 0x10

#define FLAG_SOURCE (1U << 0)
#define FLAG_DESTINATION (1U << 1)
#define FLAG_NO_DELAY (1U << 30)
#define FLAG_ASK_SA (1U << 31)

static_assert(sizeof(struct acm_header) == 16 && sizeof(struct acm_entry) == 72, "ibacm's layout");

static bool is_resolve(const struct acm_header *header)
{
	return (header->operation & ~ACM_REPLY) == ACM_RESOLVE;
}

size_t acm_length(const struct acm_header *header)
{
	return is_resolve(header) ? header->length : be16toh(header->length);
}

static bool read_address(const struct acm_entry *entry, struct ibat_ip *ip, char *name)
{
	if (entry->type == TYPE_NAME) {
		memcpy(name, entry->name, sizeof(entry->name));
		return *name;
	}
	*ip = entry->type == TYPE_IPV4 ? ip_from_v4(entry->ipv4) : entry->ipv6;
	return entry->type == TYPE_IPV4 || entry->type == TYPE_IPV6;
}

/* Its fields that are not zero narrow the search. */
static void read_pattern(const struct ibat_path_record *path, struct acm_question *question)
{
	struct ibat_query *query = &question->query;

	question->sgid = path->sgid;
	question->pkey = be16toh(path->pkey);
	question->slid = be16toh(path->slid);
	question->dlid = be16toh(path->dlid);
	query->gid = path->dgid;
	query->port_guid = gid_guid(&path->sgid);
	query->service_id = be64toh(path->service_id);
	query->qos_class = be16toh(path->qos_sl) >> 4;
	query->traffic_class = path->traffic_class;
	query->flags |= (query->service_id ? IBAT_QUERY_SERVICE_ID : 0U) |
			(query->qos_class ? IBAT_QUERY_QOS_CLASS : 0U) |
			(query->traffic_class ? IBAT_QUERY_TRAFFIC_CLASS : 0U);
}

static enum acm_status read_entry(const struct acm_entry *entry, struct acm_question *question)
{
	if (entry->flags & FLAG_ASK_SA)
		question->query.flags |= IBAT_QUERY_FROM_SA | IBAT_QUERY_FRESH;
	question->no_delay |= (entry->flags & FLAG_NO_DELAY) != 0;

	if (entry->type == TYPE_PATH) {
		read_pattern(&entry->path, question);
	} else if (entry->flags & FLAG_SOURCE) {
		if (!read_address(entry, &question->query.source, question->source_name))
			return ACM_BAD_SOURCE_TYPE;
	} else if (!(entry->flags & FLAG_DESTINATION)) {
		return ACM_INVALID;
	} else if (!read_address(entry, &question->query.destination, question->destination_name)) {
		return ACM_BAD_DESTINATION_TYPE;
	}
	return ACM_OK;
}

enum acm_status acm_read_question(const struct acm_message *request, struct acm_question *question)
{
	size_t size = acm_length(&request->header) - sizeof(request->header);
	struct ibat_query *query = &question->query;
	enum acm_status status = size % sizeof(struct acm_entry) ? ACM_INVALID : ACM_OK;

	*question = (struct acm_question){ 0 };
	for (size_t i = 0; i < size / sizeof(struct acm_entry) && !status; i++)
		status = read_entry(&request->entries[i], question);
	if (status)
		return status;
	if (ip_is_unspecified(&query->source))
		query->source = (struct ibat_ip){ { 0 } };
	if (ip_is_unspecified(&query->destination) && !*question->destination_name)
		query->by = IBAT_BY_GID;
	if (query->by == IBAT_BY_IP || !gid_is_zero(&query->gid) || !is_resolve(&request->header)) {
		question->dlid = 0;
		return ACM_OK;
	}
	/* Only the SA can say who has a LID. */
	query->flags |= IBAT_QUERY_FROM_SA;
	return question->dlid ? ACM_OK : ACM_BAD_DESTINATION_TYPE;
}

enum acm_status acm_status_for(int err)
{
	switch (-err) {
	case 0:
		return ACM_OK;
	case ENOBUFS:
	case ENOMEM:
		return ACM_NO_MEMORY;
	case EINVAL:
		return ACM_INVALID;
	case ENETDOWN:
		return ACM_NOT_CONNECTED;
	case ETIME:
	case ETIMEDOUT:
	case EHOSTDOWN:
		return ACM_TIMED_OUT;
	case ENODEV:
	case EADDRNOTAVAIL:
		return ACM_BAD_SOURCE;
	case ENETUNREACH:
		return ACM_BAD_DESTINATION;
	default:
		return ACM_NO_DATA;
	}
}

static void make_reply(struct acm_header *header, enum acm_status status, size_t body_length)
{
	uint16_t length = (uint16_t)(sizeof(*header) + body_length);

	*header = (struct acm_header){ .version = ACM_VERSION,
				       .operation = header->operation | ACM_REPLY,
				       .status = (uint8_t)status,
				       .length = is_resolve(header) ? length : htobe16(length),
				       .id = header->id };
}

void acm_reply_status(struct acm_message *message, enum acm_status status)
{
	make_reply(&message->header, status, 0);
}

/* RoCE is left to the kernel, which needs no SA for it and knows the connection's ToS. */
static bool fits(const struct acm_question *question, const struct ibat_path *path)
{
	const struct ibat_path_record *record = &path->record;

	return path->source != IBAT_SOURCE_ROCE &&
	       (gid_is_zero(&question->sgid) || gid_equal(&question->sgid, &record->sgid)) &&
	       (gid_is_zero(&question->query.gid) ||
		gid_equal(&question->query.gid, &record->dgid)) &&
	       (!question->pkey || pkey_same_partition(question->pkey, be16toh(record->pkey)));
}

static struct acm_entry source_entry(const struct ibat_ip *ip)
{
	struct acm_entry entry = { .flags = FLAG_SOURCE, .type = TYPE_IPV6, .path = { 0 } };

	if (ip_is_v4(ip)) {
		entry.type = TYPE_IPV4;
		entry.ipv4 = ip_to_v4(ip);
	} else {
		entry.ipv6 = *ip;
	}
	return entry;
}

void acm_reply_path(struct acm_message *message, const struct acm_question *question,
		    const struct ibat_path *path)
{
	size_t count = 0;

	if (!fits(question, path)) {
		acm_reply_status(message, ACM_NO_DATA);
		return;
	}
	message->entries[count++] = (struct acm_entry){
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.type = TYPE_PATH,
		.path = path->record,
	};
	if (ip_is_unspecified(&question->query.source) && !ip_is_unspecified(&path->local))
		message->entries[count++] = source_entry(&path->local);
	make_reply(&message->header, ACM_OK, count * sizeof(struct acm_entry));
}

void acm_reply_counters(struct acm_message *message, const struct acm_counters *counters)
{
	message->counters[0] = htobe64(counters->errors);
	message->counters[1] = htobe64(counters->resolves);
	message->counters[2] = htobe64(counters->no_data);
	message->counters[3] = htobe64(counters->address_queries);
	message->counters[4] = htobe64(counters->address_hits);
	message->counters[5] = htobe64(counters->route_queries);
	message->counters[6] = htobe64(counters->route_hits);
	make_reply(&message->header, ACM_OK, sizeof(message->counters));
	message->header.counter_count = ARRAY_SIZE(message->counters);
}

void acm_reply_endpoint(struct acm_message *message, const struct acm_endpoint *endpoint)
{
	message->endpoint = *endpoint;
	make_reply(&message->header, ACM_OK,
		   offsetof(struct acm_endpoint, addresses) +
			   be16toh(endpoint->address_count) * sizeof(*endpoint->addresses));
}
