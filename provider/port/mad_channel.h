/* SPDX-License-Identifier: MIT */
/* A port's umad descriptor, and the thread that waits on it because ibsim's cannot be polled. */
#ifndef PROVIDER_PORT_MAD_CHANNEL_H
#define PROVIDER_PORT_MAD_CHANNEL_H

#include "provider/port/port.h"

struct mad_channel;
struct umad_smp;

/* Called on the control thread with each reply, of any class. A table comes whole. */
typedef void mad_receiver(void *context, const void *mad, size_t length);

int mad_channel_open(const struct runtime *runtime, const struct port_identity *identity,
		     bool with_smps, mad_receiver *receive, void *context,
		     struct mad_channel **channel, struct why *why);
void mad_channel_close(struct mad_channel *channel);

int mad_channel_send_sa(struct mad_channel *channel, const struct port_attr *attr,
			const struct umad_sa_packet *mad, msec_t timeout);
int mad_channel_send_smp(struct mad_channel *channel, const struct umad_smp *smp, msec_t timeout);

#endif
