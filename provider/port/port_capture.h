/* SPDX-License-Identifier: MIT */
/* Gives a port's SA requests and replies their InfiniBand headers, for a capture. */
#ifndef PROVIDER_PORT_PORT_CAPTURE_H
#define PROVIDER_PORT_PORT_CAPTURE_H

#include "provider/port/port_attr.h"

struct capture;
struct umad_sa_packet;

/* capture may be NULL. A table is recorded as its segments, without the kernel's ACKs. */
void port_capture_mad(struct capture *capture, const struct port_identity *identity,
		      const struct port_attr *attr, const struct umad_sa_packet *mad,
		      size_t length);

#endif
