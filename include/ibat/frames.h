/* SPDX-License-Identifier: MIT */
/*
 * An IPoIB adapter whose host is this program: it sends and receives Ethernet frames, as a kernel
 * does through a TAP. See ibat_frames_open(3) and ibat_frames_send(3).
 */
#ifndef IBAT_FRAMES_H
#define IBAT_FRAMES_H

#include <stddef.h>
#include <sys/uio.h>

#include <ibat/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For one thread at a time, and not across fork(). */
struct ibat_frames;

/* The longest frame: an Ethernet header, an IPv6 header and 65,535 bytes. */
#define IBAT_FRAME_MAX 65589
#define IBAT_FRAMES_ADDRESSES_MAX 4096

enum ibat_offload_flags {
	/* The checksum field holds only the pseudo-header's sum. On receipt, the data is good. */
	IBAT_OFFLOAD_NEEDS_CSUM = 1 << 0
};

enum ibat_gso_type {
	IBAT_GSO_NONE = 0,
	IBAT_GSO_TCPV4 = 1,
	IBAT_GSO_TCPV6 = 4,
	IBAT_GSO_ECN = 0x80 /* beside either */
};

/* A struct virtio_net_hdr, little-endian as in virtio 1.0. Offsets count from the frame's start. */
struct ibat_offload {
	uint8_t flags;	  /* enum ibat_offload_flags */
	uint8_t gso_type; /* enum ibat_gso_type */
	uint16_t hdr_len;
	uint16_t gso_size;
	uint16_t csum_start;
	uint16_t csum_offset;
};

/* An Ethernet frame, without its FCS. This structure never grows. */
struct ibat_frame {
	const struct iovec *parts;
	uint16_t part_count;
	struct ibat_offload offload;
	uint32_t length; /* of all the parts; ignored in a frame to send */
};

enum ibat_frames_flags {
	/* With Link=verbs, use no SA: there is then no multicast on InfiniBand, and so no ARP. */
	IBAT_FRAMES_NO_SA = 1 << 0
};

struct ibat_frames_options {
	size_t size;		     /* sizeof this structure */
	const char *const *settings; /* "NAME=VALUE" as in ibat.reg(5), up to a NULL */
	/* Gets each message, a failure's cause too, with its syslog(3) level, in any thread. */
	void (*log)(void *context, int level, const char *message);
	void *context;
	unsigned int flags; /* enum ibat_frames_flags */
};

/* Where a queue pair is on the fabric. */
struct ibat_frames_peer {
	struct ibat_gid gid;
	uint32_t qpn;
	uint16_t lid; /* 0 on RoCE */
	uint16_t reserved;
};

struct ibat_frames_status {
	uint32_t flags; /* enum ibat_adapter_flags */
	uint32_t mtu;	/* of IP packets; this and the next two hold while the adapter is up */
	struct ibat_frames_peer self;
	struct ibat_mac mac;
	uint16_t reserved;
	char checksum[16]; /* how we compute checksums, such as "avx2" */
	char reason[256];  /* why the adapter is down */
};

/* One of the program's own addresses, or a multicast group that it listens to. */
struct ibat_frames_address {
	struct ibat_ip ip;
	uint32_t prefix_length; /* at most 32 for IPv4 */
};

/* Those that return int fail with a negative errno. */

/* The adapter comes up later, as its status will show. */
IBAT_API int ibat_frames_open(const struct ibat_frames_options *options,
			      struct ibat_frames **frames);
IBAT_API void ibat_frames_close(struct ibat_frames *frames);

/* size: of the structure. */
IBAT_API void ibat_frames_get_status(struct ibat_frames *frames, struct ibat_frames_status *status,
				     size_t size);

/* These three fail with -EBUSY while the program holds received frames. */

/* Replaces all the addresses and groups, and announces the addresses. */
IBAT_API int ibat_frames_set_addresses(struct ibat_frames *frames,
				       const struct ibat_frames_address *addresses, size_t count);
/* Gives the MAC for a peer that was found without ARP or neighbour discovery. */
IBAT_API int ibat_frames_add_peer(struct ibat_frames *frames, const struct ibat_frames_peer *peer,
				  struct ibat_mac *mac);
/* Calls visit for each counter, on another thread, before it returns. */
IBAT_API int ibat_frames_counters(struct ibat_frames *frames,
				  void (*visit)(void *context, const char *name, uint64_t value),
				  void *context);

/* None of the following waits. */

/* Returns how many frames were taken. Their memory is the program's again at once. */
IBAT_API int ibat_frames_send(struct ibat_frames *frames, const struct ibat_frame *batch,
			      unsigned int count);

/*
 * Returns how many frames are in *batch. They lie in the link's buffers, and the program holds them
 * until it next receives, releases or arms. Call it after each wake-up, even if you only send.
 */
IBAT_API unsigned int ibat_frames_receive(struct ibat_frames *frames,
					  const struct ibat_frame **batch);
IBAT_API void ibat_frames_release(struct ibat_frames *frames);

/* Call this last before sleeping until the descriptor is readable. 0: there is work; do not. */
IBAT_API int ibat_frames_arm(struct ibat_frames *frames);
IBAT_API int ibat_frames_fd(const struct ibat_frames *frames);

/* Puts a frame in one piece. Returns its length, which may be more than size. */
IBAT_API size_t ibat_frame_copy(const struct ibat_frame *frame, void *buffer, size_t size);

#ifdef __cplusplus
}
#endif

#endif
