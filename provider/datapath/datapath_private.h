/* SPDX-License-Identifier: MIT */
/* What the datapath's two directions and its thread share. */
#ifndef PROVIDER_DATAPATH_DATAPATH_PRIVATE_H
#define PROVIDER_DATAPATH_DATAPATH_PRIVATE_H

#include <pthread.h>
#include <stdalign.h>
#include <time.h>

#include "provider/datapath/busy_poll.h"
#include "provider/datapath/coalesce.h"
#include "provider/datapath/forwarding.h"
#include "provider/datapath/segment.h"
#include "provider/datapath/upcall.h"

#define RECEIVE_TURN_DATAGRAMS 128

#define DATAPATH_COUNTERS(X)                                                                  \
	X(tx_frames, "frames taken from the host")                                            \
	X(tx_large_frames, "frames that we cut into segments")                                \
	X(tx_direct_frames, "always 0; kept for programs that read it")                       \
	X(tx_datagrams, "datagrams sent")                                                     \
	X(tx_bytes, "bytes sent, IPoIB headers included")                                     \
	X(tx_foreign_source, "frames dropped for another source MAC while Guests is 0")       \
	X(tx_guest_not_ip, "guests' frames dropped for being neither ARP nor well-formed IP") \
	X(tx_vlan_tagged, "frames dropped for an 802.1Q tag: use a partition instead")        \
	X(tx_too_long, "frames dropped for exceeding the MTU")                                \
	X(tx_malformed, "frames dropped for having no ethertype or a wrong offload request")  \
	X(tx_undeliverable, "datagrams dropped because the link could not take them")         \
	X(tx_control_overflow, "ARP, ND, DHCP and membership frames dropped at a full queue") \
	X(tx_unrouted_overflow, "packets with no route yet, dropped at a full queue")         \
	X(tx_read_errors, "failures to read a frame from the host")                           \
	X(rx_datagrams, "datagrams received")                                                 \
	X(rx_bytes, "bytes received, IPoIB headers included")                                 \
	X(rx_malformed, "datagrams dropped for having no ethertype or no packet")             \
	X(rx_unknown_sender, "packets delivered from a queue pair that has no MAC yet")       \
	X(rx_arp_overflow, "ARP datagrams dropped at a full queue")                           \
	X(rx_nd_overflow, "neighbour discovery datagrams dropped at a full queue")            \
	X(rx_dhcp_overflow, "DHCP datagrams dropped at a full queue")                         \
	X(datapath_sleeps, "times the datapath's thread ran out of work")

struct datapath_counters {
	DATAPATH_COUNTERS(ATOMIC_COUNTER_FIELD)
};

#define CONTROL_COUNTERS(X)                                                               \
	X(tx_queue_overflow, "translated or held datagrams dropped at a full send queue") \
	X(tx_stopped, "translated or held datagrams dropped because the link went down")

struct control_counters {
	CONTROL_COUNTERS(COUNTER_FIELD)
};

/* Locally administered: "IBAT" between 02 and 00. */
#define MAC_UNKNOWN_SENDER ((struct ibat_mac){ { 0x02, 0x49, 0x42, 0x41, 0x54, 0x00 } })

/* The frame from the host that is being sent. It stays here while the link has no room. */
struct outgoing_frame {
	struct tx_key key;
	enum packet_class class;
	bool from_guest;
	struct segmenter segmenter;
	const uint8_t *packet; /* in buffer, or lent by the host */
	alignas(64) struct frame_header header;
	uint8_t buffer[IP_MAXPACKET + sizeof(struct ip6_hdr)];
};

#define REPORTED_ADDRESS_BITS 12

/* The addresses that the control thread has been told of in one second, as a bit for each hash. */
struct reported_addresses {
	uint32_t second;
	uint64_t bits[(1 << REPORTED_ADDRESS_BITS) / 64];
};

struct datapath {
	struct link *link;
	struct frame_port *host;
	struct datapath_identity identity;
	bool send_checksums;
	struct upcalls upcalls;
	struct control_counters control_counters;

	pthread_t thread;
	bool running;
	_Atomic bool stopping;
	_Atomic bool seeking_guests;
	int wake_fd; /* from the control thread */
	struct busy_poll busy_poll;
	uint64_t sent_before, received_before; /* datagrams, when it was last consulted */

	struct datapath_counters counters;
	struct reported_addresses seen, wanted;
	struct outgoing_frame outgoing;
	msec_t next_drop_report[DROP_REASONS];
	struct coalescer coalescer;
	struct forwarding forwarding;
};

/* Why a direction stopped for now. */
enum progress {
	PROGRESS_DRAINED,
	PROGRESS_MORE, /* it has had its turn */
	PROGRESS_LINK_FULL,
	PROGRESS_HOST_FAILED,
};

/* Each takes one bounded turn, on the datapath's thread, with the reader in. */
enum progress datapath_transmit(struct datapath *datapath);
/* The caller releases the link's buffers. */
enum progress datapath_receive(struct datapath *datapath);

/* After a turn in each direction. True: sleep on the link's fd and wake_fd, and then disarm. */
bool datapath_arm(struct datapath *datapath, enum progress receive, enum progress transmit);
/* Whether that sleep must end after a delay, even if nothing wakes it. */
bool datapath_retry_delay(const struct datapath *datapath, enum progress transmit,
			  struct timespec *delay);
void datapath_disarm(struct datapath *datapath, bool link_readable, bool woken);

#endif
