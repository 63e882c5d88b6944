/* SPDX-License-Identifier: MIT */
/* The host's end of the datapath: Ethernet frames, each behind a little-endian virtio_net_hdr. */
#ifndef PROVIDER_HOST_FRAMES_H
#define PROVIDER_HOST_FRAMES_H

#include <sys/types.h>
#include <sys/uio.h>

/* Neither call blocks. Each moves one frame, and returns its length or a negative errno. */
struct frame_port {
	ssize_t (*read)(struct frame_port *port, const struct iovec *parts, int count);
	ssize_t (*write)(struct frame_port *port, const struct iovec *parts, int count);
	int fd; /* readable when read has a frame */
};

#endif
