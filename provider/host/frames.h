/* SPDX-License-Identifier: MIT */
/* The host's end of the datapath: Ethernet frames, each behind a little-endian virtio_net_hdr. */
#ifndef PROVIDER_HOST_FRAMES_H
#define PROVIDER_HOST_FRAMES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

struct datapath;
struct frame_port;

/* A host that takes the datapath's turns on a thread of its own, with frames in its own memory. */
struct frame_driver {
	/* Control thread. Once stop has returned, the host has left the datapath and the link. */
	int (*start)(struct frame_port *port, struct datapath *datapath);
	void (*stop)(struct frame_port *port);
	/*
	 * In place of read. It may copy only up to the ethertype, and point packet at the rest,
	 * which then stays until the turn ends.
	 */
	ssize_t (*lend)(struct frame_port *port, void *buffer, size_t size, const uint8_t **packet);
	/* In place of write, for the control thread. */
	int (*post)(struct frame_port *port, const struct iovec *parts, int count);
};

/* Neither call blocks. Each moves one frame, and returns its length or a negative errno. */
struct frame_port {
	ssize_t (*read)(struct frame_port *port, void *buffer, size_t size);
	/* All the parts but the first lie in the link, and stay until it is released. */
	ssize_t (*write)(struct frame_port *port, const struct iovec *parts, int count);
	int fd; /* readable when read has a frame */
	/* Whether write takes joined TCP segments beyond 64 KiB, with 0 as their IP length. */
	bool big_tcp_ipv4, big_tcp_ipv6;
	const struct frame_driver *driver; /* NULL if the datapath is to run a thread */
};

#endif
