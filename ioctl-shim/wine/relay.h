/* SPDX-License-Identifier: MIT */
/*
 * What the Wine driver and ibat-wine-relay say over loopback TCP: one request and its input, then
 * one reply and its output, per connection. Both ends are on one machine, so in host byte order.
 */
#ifndef IOCTL_SHIM_WINE_RELAY_H
#define IOCTL_SHIM_WINE_RELAY_H

#include <stdint.h>

#define RELAY_PORT_DEFAULT 7079

/* Longer buffers are passed as this long, which changes no request's outcome. */
#define RELAY_INPUT_MAX 4096U
#define RELAY_OUTPUT_MAX (4U << 20)

/* Tells a stray connection at once. */
#define RELAY_MAGIC 0x1ba70001

/*
 * With this one the code is OP_OUR_VALUES, OP_VALUE_SET, OP_VALUE_DELETE or OP_KEY_DELETE, and the
 * input and output are those of common/protocol_registry.h. A change that must be put back gets
 * ERROR_ACCESS_DENIED; after any other error it is to be sent again.
 */
#define RELAY_REGISTRY_MAGIC 0x1ba70002

struct relay_request {
	uint32_t magic;
	uint32_t code;
	uint32_t input_length;
	uint32_t output_length;
};

struct relay_reply {
	uint32_t error; /* Win32 */
	uint32_t returned;
};

#endif
