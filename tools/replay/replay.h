/* SPDX-License-Identifier: MIT */
/* Feeds captured packets to an adapter for each partition, which overhears them as an observer. */
#ifndef TOOLS_REPLAY_REPLAY_H
#define TOOLS_REPLAY_REPLAY_H

#include <jansson.h>

#include "provider/base/runtime.h"
#include "provider/base/why.h"
#include "provider/wire/ud_packet.h"

struct replay;

int replay_open(const struct runtime *runtime, struct replay **opened, struct why *why);
void replay_close(struct replay *replay);

/* A packet with no P_Key, as in link type 242, counts as one of the default partition. */
int replay_packet(struct replay *replay, const struct ud_packet *packet, struct why *why);

/* Arrays of flat objects, in which what the capture does not tell is null. */
json_t *replay_endpoints(struct replay *replay);
json_t *replay_paths(struct replay *replay);

#endif
