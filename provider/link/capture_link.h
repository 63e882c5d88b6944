/* SPDX-License-Identifier: MIT */
/* A link around another, which records what passes. */
#ifndef PROVIDER_LINK_CAPTURE_LINK_H
#define PROVIDER_LINK_CAPTURE_LINK_H

#include "provider/capture/capture.h"
#include "provider/link/link.h"

/* Replaces *link with one that does the same and records it. On failure *link is closed. */
int capture_link(struct capture *capture, uint32_t adapter, struct link **link, struct why *why);

#endif
