/* SPDX-License-Identifier: MIT */
/*
 * A host that is the program itself. Its thread takes the datapath's turns, so a frame goes between
 * its memory and the link's with no queue and no wake-up. It outlives the datapaths that it serves.
 */
#ifndef PROVIDER_DATAPATH_PROGRAM_PORT_H
#define PROVIDER_DATAPATH_PROGRAM_PORT_H

#include <ibat/frames.h>

#include "provider/host/frames.h"

struct program_port;

int program_port_open(struct program_port **opened);
void program_port_close(struct program_port *port);
struct frame_port *program_port_frames(struct program_port *port);

/* For any thread: has the program go round its loop once more. */
void program_port_notify(struct program_port *port);

/* The program's thread. <ibat/frames.h> describes their namesakes. */
int program_port_send(struct program_port *port, const struct ibat_frame *batch,
		      unsigned int count);
unsigned int program_port_receive(struct program_port *port, const struct ibat_frame **batch);
void program_port_release(struct program_port *port);
bool program_port_arm(struct program_port *port);
int program_port_fd(const struct program_port *port);

/* If so the control thread may be waiting for the program, which must not wait for it in turn. */
bool program_port_holds_frames(const struct program_port *port);

#endif
