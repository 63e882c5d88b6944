/* SPDX-License-Identifier: MIT */
/* The two ends of an adapter that only listens to a file: nothing arrives, and nothing leaves. */
#ifndef TOOLS_REPLAY_IDLE_LINK_H
#define TOOLS_REPLAY_IDLE_LINK_H

#include "provider/host/frames.h"
#include "provider/link/link.h"

struct link idle_link(void);
struct frame_port idle_host(void);

#endif
