// SPDX-License-Identifier: MIT
/* The bytes that a privileged client writes. The replies must be sound, and others still served. */
#include "common/protocol_registry.h"
#include "ibat/client/channel.h"
#include "provider/registry/keys.h"
#include "test/fuzz/support/live.h"
#include "test/support/unit.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	static uint8_t replies[1 << 20];
	size_t length = live_exchange(SOCKET_NAME, data, size, replies, sizeof(replies));
	struct message_header header;

	for (size_t at = 0; at + sizeof(header) <= length; at += sizeof(header) + header.length) {
		memcpy(&header, replies + at, sizeof(header));
		INSIST(header.version == PROTOCOL_VERSION && header.length <= REPLY_BODY_MAX);
	}
	INSIST(!channel_call(&process_channel, OP_ADAPTERS, NULL, 0, NULL));
	live_restore();
}

static void seed(uint16_t operation, const void *body, size_t length)
{
	struct {
		struct message_header header;
		uint8_t body[1024];
	} message = { { (uint32_t)length, PROTOCOL_VERSION, operation, 1, 0, 0 }, { 0 } };

	memcpy(message.body, body, length);
	fuzz_seed(&message, sizeof(message.header) + length);
}

static void seed_registry(uint16_t operation, const char *scope, const char *name, const char *data)
{
	struct {
		struct registry_request request;
		char text[512];
	} body = { { .scope_length = (uint32_t)strlen(scope),
		     .name_length = (uint32_t)strlen(name),
		     .data_length = (uint32_t)strlen(data),
		     .type = REGISTRY_DWORD },
		   "" };
	int length = snprintf(body.text, sizeof(body.text), "%s%s%s", scope, name, data);

	seed(operation, &body, sizeof(body.request) + (size_t)length);
}

static void seed_queries(const struct ibat_path *path)
{
	struct ibat_query query = { .source = test_ip("192.0.2.1"),
				    .destination = test_ip("192.0.2.2"),
				    .mac = path->mac,
				    .gid = path->record.dgid };

	for (query.by = IBAT_BY_IP; query.by <= IBAT_BY_GID; query.by++)
		seed(OP_RESOLVE, &query, sizeof(query));
	seed(OP_TRACE, &query, sizeof(query));
	seed(OP_PREFETCH, &(struct prefetch_request){ .peers = 20, .query = query },
	     sizeof(struct prefetch_request));
	seed(OP_FORGET, &query, sizeof(query));
	query.by = IBAT_BY_IP;
	seed(OP_MONITOR, "", 0);
	seed(OP_WATCH, &(struct watch_request){ .query = query }, sizeof(struct watch_request));
}

void fuzz_start(void)
{
	static const char *const reports[] = { "ports", "neighbours", "groups", "stats", "guests" };
	struct ibat_path path = live_start();

	seed_queries(&path);
	seed(OP_ADAPTERS, "", 0);
	seed(OP_ADDRESSES, "", 0);
	seed(OP_ANSWER_TABLE, "", 0);
	seed(OP_CAPTURE, &(struct capture_request){ .format = CAPTURE_ERF },
	     sizeof(struct capture_request));
	for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
		seed(OP_REPORT, reports[i], strlen(reports[i]));
	seed_registry(OP_SETTINGS_LIST, "ibe0", "", "");
	seed_registry(OP_SETTING_GET, "0", "Link", "");
	seed_registry(OP_SETTING_SET, "", "PathRecordSource", "Auto");
	seed_registry(OP_SETTING_DELETE, "1", "PayloadMtu", "");
	seed_registry(OP_SETTINGS_IMPORT, "", "a.reg",
		      "REGEDIT4\n[" SERVICE_PATH "]\n\"SaTimeout\"=\"500\"\n");
	seed_registry(OP_SETTINGS_EXPORT, "", "", "");
	seed_registry(OP_OUR_VALUES, "", "", "");
	seed_registry(OP_USER_MAY_CHANGE, SERVICE_PATH, "SaRetries", "");
	for (int operation = OP_KEY_QUERY; operation <= OP_VALUE_DELETE; operation++)
		seed_registry((uint16_t)operation, SERVICE_PATH, "SaRetries", "\1\1\1\1");
}
