// SPDX-License-Identifier: MIT
/* The bytes that a client of ibacm writes. Each reply must be a whole message. */
#include <endian.h>
#include <netdb.h>

#include "provider/acm/acm_message.h"
#include "test/fuzz/support/live.h"
#include "test/support/unit.h"

enum {
	ENTRY_SOURCE = 1,
	ENTRY_DESTINATION = 2
};
enum {
	TYPE_NAME = 1,
	TYPE_IPV4 = 2,
	TYPE_IPV6 = 3,
	TYPE_PATH = 0x10
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(getaddrinfo) __real_getaddrinfo, __wrap_getaddrinfo;

/* No input may reach a name server. */
int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list)
{
	return __real_getaddrinfo(name, service, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST },
				  list);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void fuzz_one(const uint8_t *data, size_t size)
{
	static uint8_t replies[1 << 20];
	size_t length = live_exchange("ibacm-unix.sock", data, size, replies, sizeof(replies));
	struct acm_header header;

	for (size_t at = 0; at < length; at += acm_length(&header)) {
		INSIST(length - at >= sizeof(header));
		memcpy(&header, replies + at, sizeof(header));
		INSIST(header.operation & ACM_REPLY && acm_length(&header) >= sizeof(header) &&
		       acm_length(&header) <= length - at);
	}
}

static void seed(const struct acm_entry *entries, size_t count)
{
	size_t length = sizeof(struct acm_header) + count * sizeof(*entries);
	struct acm_message message = { .header = { .version = ACM_VERSION,
						   .operation = ACM_RESOLVE,
						   .length = (uint16_t)length } };

	memcpy(message.entries, entries, count * sizeof(*entries));
	fuzz_seed(&message, length);
}

void fuzz_start(void)
{
	struct ibat_path path = live_start();
	const struct acm_entry entries[] = {
		{ ENTRY_SOURCE, TYPE_IPV4, .ipv4 = htobe32(0xc0000201) },
		{ ENTRY_DESTINATION, TYPE_IPV4, .ipv4 = htobe32(0xc0000202) },
		{ 0, TYPE_PATH, .path = path.record },
		{ ENTRY_DESTINATION, TYPE_IPV6, .ipv6 = test_ip("2001:db8::1") },
		{ ENTRY_SOURCE, TYPE_NAME, .name = "192.0.2.1" },
		{ ENTRY_DESTINATION, TYPE_NAME, .name = "192.0.2.2" },
		{ 0, TYPE_PATH, .path = { .slid = path.record.slid, .dlid = path.record.dlid } },
	};
	const struct acm_header counters = { .version = ACM_VERSION,
					     .operation = ACM_COUNTERS,
					     .length = htobe16(sizeof(counters)) };
	const struct acm_header endpoint = { .version = ACM_VERSION,
					     .operation = ACM_ENDPOINT,
					     .endpoint_request.endpoint = 1,
					     .length = htobe16(sizeof(endpoint)) };

	seed(entries, 2);
	seed(entries, 3);
	seed(entries + 2, 1);
	seed(entries + 3, 1);
	seed(entries + 4, 2);
	seed(entries + 6, 1);
	fuzz_seed(&counters, sizeof(counters));
	fuzz_seed(&endpoint, sizeof(endpoint));
}
