/* SPDX-License-Identifier: MIT */
/*
 * The NIC and the real resolver, for what a lab cannot be made to do. Linking this replaces the
 * library's datapath, port and host namespace.
 */
#ifndef TEST_DOUBLES_NIC_RIG_H
#define TEST_DOUBLES_NIC_RIG_H

#include "provider/datapath/datapath.h"
#include "provider/ipoib/nic.h"
#include "test/support/fake_clock.h"
#include "test/support/packets.h"

#define OUR_MAC "0202c9000001"
#define OUR_ADDRESS "00000048 fe80000000000000 0002c90300000001"
#define PEER_MAC "0202c9000002"
#define PEER_ADDRESS "00000049 fe80000000000000 0002c90300000002"
#define BROADCAST_MGID "ff12:401b:ffff::ffff:ffff"

struct rig {
	struct fake_clock fake;
	struct settings settings;
	struct port_identity identity;
	struct port_attr attr;
	struct partition partition;
	struct resolver_self self;
	struct link link;
	struct resolver *resolver;
	struct nic *nic;

	struct datapath_events events;
	void *context;
	struct tx_key routed;
	struct link_address route; /* the last that was set */
	struct bytes sent, delivered;
	unsigned int sends, starts, joins, memberships;
	struct membership *membership; /* the last to join */
	int attached_mlids;	       /* their sum */
	int attach_error;
	struct ibat_gid winofed_gid; /* the last sender that was taken for WinOFED */
	unsigned int host_listens;   /* to this many groups */

	struct rig_receiver {
		struct ibat_ip ip;
		struct ibat_mac mac;
	} receivers[16];
	size_t receiver_count;
	bool guests_send; /* from all their addresses, all the time */
};

extern struct rig rig;

/* The link is up, and the first announcements are over. */
void rig_start(void);
/* Tells the NIC and the resolver of a change to rig. */
void rig_update(void);
/* Checks that nothing is left behind. */
void rig_finish(void);

/* Headers are in hexadecimal. Without an mgid the frame is routed by its destination MAC. */
void host_sends(const char *header, struct bytes packet, const char *mgid);
void peer_broadcasts(const char *header, struct bytes packet, const char *sgid);

struct bytes udp_to(const char *destination);

#endif
