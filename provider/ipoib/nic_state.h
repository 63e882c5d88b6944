/* SPDX-License-Identifier: MIT */
/* What the parts of the NIC share. Control thread. */
#ifndef PROVIDER_IPOIB_NIC_STATE_H
#define PROVIDER_IPOIB_NIC_STATE_H

#include <net/ethernet.h>

#include "provider/ipoib/guest_state.h"
#include "provider/ipoib/held.h"
#include "provider/ipoib/nic_config.h"
#include "provider/wire/dhcp.h"

/* The longest packet behind a link header, on either side. */
#define PACKET_MAX (LINK_MTU_MAX - sizeof(struct ipoib_header))

/* clang-format off */
#define NIC_COUNTERS(X) \
	X(arp_sent, "ARP packets translated for the link") \
	X(arp_received, "ARP packets translated for the host") \
	X(nd_sent, "neighbour discovery packets translated for the link") \
	X(nd_by_broadcast, "neighbour solicitations sent to the broadcast group because their own could not be joined") \
	X(nd_received, "neighbour discovery packets translated for the host") \
	X(dhcp_sent, "DHCP packets passed to the link") \
	X(dhcp_received, "DHCP packets passed to the host") \
	X(announcements, "gratuitous ARP and unsolicited advertisements for the host's and guests' addresses") \
	X(unknown_mac_frames, "frames for a MAC whose peer had to be found again") \
	X(tx_untranslatable, "ARP, ND and DHCP from the host dropped: malformed, too long or in another's name") \
	X(rx_untranslatable, "ARP, ND and DHCP from the link dropped: malformed, or from no possible peer") \
	X(tx_guest_refused, "guests' ARP and ND dropped: for the host's address, from a peer's MAC or past a limit") \
	X(tx_between_guests, "frames dropped because they were for a guest on this side") \
	X(tx_no_path, "frames dropped because no path to the peer was found") \
	X(tx_no_group, "frames dropped because their multicast group could not be joined") \
	X(groups_over_limit, "multicast groups not joined because the adapter had too many")
/* clang-format on */

struct nic_counters {
	NIC_COUNTERS(COUNTER_FIELD)
};

/* A packet behind its link header, which is all that the two sides have in common. */
struct packet {
	uint16_t ethertype;
	const uint8_t *data;
	size_t length;
};

/* As an Ethernet header begins. */
struct frame_ends {
	struct ibat_mac receiver, sender;
};

/* The latest DHCP requests of one direction, so that replies can be changed back. */
struct dhcp_memory {
	struct dhcp_exchange {
		ibat_be32 xid;
		struct dhcp_client original;
		struct dhcp_client translated;
	} exchanges[128]; /* as many as the datapath can queue */
	size_t next;
};

/*
 * The host's latest ARP requests. Linux asks on one interface in the name of another's address, as
 * with a macvlan on ours, so the address in a reply does not show which interface awaits it.
 */
struct arp_memory {
	struct arp_request {
		struct ibat_ip sender_ip, target_ip;
		struct ibat_mac sender;
	} requests[64];
	size_t next;
};

struct nic {
	struct nic_config config;
	struct clock *clock;
	struct datapath *datapath;
	struct resolver *resolver;
	struct neighbour_backend backend;
	struct nic_counters counters;
	/* Apart, so that guests neither push the host's frames out nor hold up its lookups. */
	struct held_frames held, held_for_guests;
	struct guest_state guests;

	/* What the link and the datapath run with, while up. */
	bool up;
	struct resolver_self self;
	struct link_binding binding;
	struct datapath_identity identity;

	/* nic_unicast.c */
	msec_t next_grh_check;

	/* nic_multicast.c */
	struct umad_sa_mcmember_record broadcast;
	struct multicast_group *broadcast_group;
	struct multicast_group *groups;
	struct timer follow_host;
	bool follow_due;
	struct timer rescan;
	uint32_t rescan_seconds;

	/* nic_listeners.c, as of the last reading */
	size_t host_group_count;
	bool host_is_router; /* it listens to all routers */

	/* nic_announce.c */
	struct timer announce;
	unsigned int announcements_left;

	/* Written by nic_to_link.c, and read by nic_to_host.c. */
	struct arp_memory arp_from_host;

	/* nic_dhcp.c */
	struct dhcp_memory dhcp_from_host;
	struct dhcp_memory dhcp_from_guests;
	struct dhcp_memory dhcp_from_link;
	struct dhcp_id dhcp_id_logged;
};

static inline bool nic_on_roce(const struct nic *nic)
{
	return port_identity(nic->config.partition->port)->roce;
}

/* Whether frames from this MAC are the host's own, and not a guest's. */
static inline bool nic_is_host_mac(const struct nic *nic, const struct ibat_mac *mac)
{
	return mac_equal(mac, &nic->self.mac) || ip_host_is_master_mac(nic->config.ip, mac);
}

/* False for a host that is a program, on which nobody can put a bridge or an ipvlan. */
static inline bool nic_may_have_uppers(const struct nic *nic)
{
	return nic->config.ip && nic->config.ip->interfaces;
}

static inline struct ibat_mac frame_sender(const uint8_t *frame)
{
	struct ibat_mac mac;

	memcpy(&mac, frame + ETH_ALEN, sizeof(mac));
	return mac;
}

static inline bool nic_is_guests_frame(const struct nic *nic, const uint8_t *frame)
{
	struct ibat_mac sender = frame_sender(frame);

	return !nic_is_host_mac(nic, &sender);
}

static inline struct held_frames *nic_held_for(struct nic *nic, const uint8_t *frame)
{
	return nic_is_guests_frame(nic, frame) ? &nic->held_for_guests : &nic->held;
}

static inline struct packet packet_of_frame(const uint8_t *frame, size_t length)
{
	return (struct packet){
		.ethertype = (uint16_t)(frame[2 * ETH_ALEN] << 8 | frame[2 * ETH_ALEN + 1]),
		.data = frame + ETH_HLEN,
		.length = length - ETH_HLEN,
	};
}

static inline void frame_write_header(uint8_t *frame, const struct ibat_mac *receiver,
				      const struct ibat_mac *sender, uint16_t ethertype)
{
	struct ether_header header = { .ether_type = htobe16(ethertype) };

	memcpy(header.ether_dhost, receiver, ETH_ALEN);
	memcpy(header.ether_shost, sender, ETH_ALEN);
	memcpy(frame, &header, sizeof(header));
}

#endif
