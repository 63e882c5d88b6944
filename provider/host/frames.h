/* SPDX-License-Identifier: MIT */
/* The host's end of the datapath: Ethernet frames, each behind a little-endian virtio_net_hdr. */
#ifndef PROVIDER_HOST_FRAMES_H
#define PROVIDER_HOST_FRAMES_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Neither call blocks. Each moves one frame, and returns its length or a negative errno. */
struct frame_port {
	ssize_t (*read)(struct frame_port *port, void *buffer, size_t size);
	ssize_t (*write)(struct frame_port *port, const struct iovec *parts, int count);
	int fd; /* readable when read has a frame */
	/* Whether write takes joined TCP segments beyond 64 KiB, with 0 as their IP length. */
	bool big_tcp_ipv4, big_tcp_ipv6;
};

#endif
