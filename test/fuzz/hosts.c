// SPDX-License-Identifier: MIT
/* A host file. No name is looked up. */
#include <stdlib.h>
#include <string.h>

#include "ibat/ibatctl/host_file.h"
#include "ibat/ibatctl/hostlist.h"
#include "test/fuzz/support/fuzz.h"

#define LIMIT 500

static void parse(const uint8_t *data, size_t size, uint32_t by)
{
	struct host_set set = { .model.by = by, .suffix = "-ib", .limit = LIMIT };
	char *text = strndup((const char *)data, size);
	size_t line = 1;

	INSIST(text);
	INSIST(!host_file_parse(&set, "fuzz", text) || set.count == LIMIT);
	INSIST(set.count <= LIMIT);
	for (size_t i = 0; i < set.count; i++) {
		const struct host *host = &set.hosts[i];

		INSIST(host->origin.line >= line);
		INSIST(*host->text && strlen(host->text) <= HOSTLIST_NAME_MAX + strlen(set.suffix));
		INSIST(!host->is_name || !host->text[strspn(host->text, HOST_NAME_CHARACTERS)]);
		line = host->origin.line;
	}
	host_set_free(&set);
	free(text);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	parse(data, size, IBAT_BY_IP);
	parse(data, size, IBAT_BY_GID);
}

void fuzz_start(void)
{
	static const char *const seeds[] = {
		"rack[1-2]node[08-11,20].example,login 192.0.2.[1-3]\n",
		"\xef\xbb\xbf# a job\r\nme@node1 slots=4\r\nnode2:4\rnode3;2\n",
		"node4*2 slots = 2\nnode5,6,7\n",
		"127.0.0.1 localhost\nff02::1 ip6-allnodes\n192.0.2.2 node2 node2-ib\n",
		"node2 fe80::2:0:0:21\nfe80::2%1\nn[0-999999999999999999][0-99]\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}
