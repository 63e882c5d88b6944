/* SPDX-License-Identifier: MIT */
/* A UD queue pair, real or not. The code above it cannot tell which. */
#ifndef PROVIDER_LINK_LINK_H
#define PROVIDER_LINK_LINK_H

#include <stdbool.h>

#include "provider/base/counters.h"
#include "provider/base/why.h"
#include "provider/wire/ipoib.h"

/* How long the receive buffers last at the port's rate, if nobody has chosen their number. */
#define LINK_RECEIVE_USEC 500

/* In the sizes of the queues, 0 counts as 1. */
struct link_config {
	uint32_t send_depth;
	uint32_t receive_depth, receive_ratio; /* their product is the number of receive buffers */
	uint32_t receive_low_watermark;	       /* soft link: a divisor of receive_depth */
	bool receive_by_rate; /* binding adds receive buffers, up to link_buffers_for_rate() */
	bool moderated;	      /* verbs: receive completions are gathered before they wake us */
	bool paced;	      /* soft link: an address's rate is obeyed, as by an adapter */
	bool lossless;	      /* soft link: a sender waits where an adapter would drop */
};

/* What the port and the broadcast group make of the queue pair. */
struct link_binding {
	struct ibat_gid gid;
	uint32_t qkey;
	uint32_t rate_mbps; /* the port's, or 0 if unknown */
	uint16_t lid;
	uint16_t gid_index;
	uint16_t pkey; /* as the port's table holds it */
	uint16_t pkey_index;
	uint16_t mtu; /* of a datagram, the IPoIB header included */
};

static inline uint32_t link_buffers_for_rate(const struct link_binding *binding)
{
	uint32_t bytes = binding->rate_mbps / 8 * LINK_RECEIVE_USEC;

	return binding->mtu ? (bytes + binding->mtu - 1) / binding->mtu : 0;
}

/* Where a datagram goes. */
struct link_address {
	struct ibat_gid gid;
	uint32_t qpn; /* QPN_MULTICAST for a group */
	uint32_t flow_label;
	uint16_t lid; /* 0 on RoCE */
	uint8_t sl;
	uint8_t rate; /* a code, without selector */
	uint8_t traffic_class;
	uint8_t hop_limit;
	bool global; /* with a GRH */
};

/* Where one came from. */
struct link_origin {
	struct ibat_gid sgid; /* this and dgid: only if global */
	struct ibat_gid dgid;
	uint32_t qpn;
	uint16_t lid; /* 0 on RoCE */
	uint8_t sl;
	bool global;
};

/* The link's own memory, holding a datagram from its IPoIB header on. */
struct link_buffer {
	uint8_t *data;
	uint32_t length;
	bool needs_checksum; /* reserve clears it; see offloads_checksums */
};

struct link_datagram {
	const uint8_t *data;
	uint32_t length;
	struct link_origin origin;
	bool checksums_good; /* the adapter has verified IPv4's, and TCP's or UDP's */
};

struct link;

/* An address made ready for sending: an address handle, or a peer's ring. */
struct link_ah;

struct link_ops {
	/* The control thread's half. None of it blocks. */

	/* Only while no thread is in the other half. Handles and attachments outlive both. */
	int (*bind)(struct link *link, const struct link_binding *binding, struct why *why);
	void (*unbind)(struct link *link);
	/* It may be sent on at once. Destroy it when the sending thread can no longer see it. */
	int (*create_ah)(struct link *link, const struct link_address *address,
			 struct link_ah **ah);
	void (*destroy_ah)(struct link *link, struct link_ah *ah);
	int (*attach)(struct link *link, const struct ibat_gid *mgid, uint16_t mlid);
	void (*detach)(struct link *link, const struct ibat_gid *mgid, uint16_t mlid);
	void (*counters)(struct link *link, struct counter_sink *sink);
	void (*close)(struct link *link);

	/* The datapath's half, for one thread at a time. None of it allocates or logs. */

	/*
	 * Offers up to count buffers of the binding's MTU to build datagrams in; the next call
	 * takes back those not sent. Returns how many. -EAGAIN: no room yet, and fd will tell when
	 * there may be. -ENOBUFS: the datagrams cannot be delivered, and are to be dropped.
	 */
	int (*reserve)(struct link *link, struct link_ah *ah, struct link_buffer *buffers,
		       unsigned int count);
	/* Queues the first count of those, their lengths filled in. */
	void (*send)(struct link *link, struct link_ah *ah, const struct link_buffer *buffers,
		     unsigned int count);
	/* Ends a batch: one doorbell or wake-up for all that is queued. */
	void (*flush)(struct link *link);
	/* Up to count datagrams, our own multicast left out. They stay valid until release. */
	unsigned int (*receive)(struct link *link, struct link_datagram *datagrams,
				unsigned int count);
	void (*release)(struct link *link);
	/* Before sleeping on fd. False: there is work already, so do not sleep. */
	bool (*arm)(struct link *link);
	/* After every arm that returned true, with whether fd was found readable. */
	void (*disarm)(struct link *link, bool readable);
};

struct link {
	const struct link_ops *ops;
	uint32_t qpn; /* new each time a link is opened */
	int fd;
	/* It can fill in the TCP or UDP checksum behind an IPv4 header that has no options. */
	bool offloads_checksums;
};

#endif
