/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BW_OPTIONS_H
#define TOOLS_BW_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define PACKET_SIZE_MIN 64
#define PACKET_SIZE_MAX 4092
#define SETTINGS_MAX 64

struct options {
	bool latency, bare, no_lso, verify, json, listen, use_sa;
	uint32_t size; /* of an IP packet; 0 to let the link and the test decide */
	uint32_t seconds;
	const char *device; /* NULL for the soft link */
	const char *fabric; /* of the soft link; NULL for one of our own */
	uint32_t port, gid_index;
	const char *server;
	const char *tcp_port;
	const char *settings[SETTINGS_MAX];
	uint32_t setting_count;
	const char *checksum; /* not an option: the method, for the report */
};

/* Exits if they are wrong. */
struct options parse_options(int argc, char **argv);

#endif
