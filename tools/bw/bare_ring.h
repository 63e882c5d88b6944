/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BW_BARE_RING_H
#define TOOLS_BW_BARE_RING_H

#include "tools/bw/report.h"

/* The baseline: two spinning threads and a ring, with no headers, checksums or wake-ups. */
struct result measure_bare_ring(const struct options *options);

#endif
