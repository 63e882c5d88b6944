/* SPDX-License-Identifier: MIT */
/* What the parts of the NIC share. Control thread. */
#ifndef PROVIDER_IPOIB_NIC_PRIVATE_H
#define PROVIDER_IPOIB_NIC_PRIVATE_H

#include <net/ethernet.h>

#include "provider/ipoib/held.h"
#include "provider/ipoib/nic.h"
#include "provider/wire/dhcp.h"

/* The longest packet behind a link header, on either side. */
#define PACKET_MAX (LINK_MTU_MAX - sizeof(struct ipoib_header))

/* clang-format off */
#define NIC_COUNTERS(X) \
	X(arp_sent, "ARP packets translated for the link") \
	X(arp_received, "ARP packets translated for the host") \
	X(nd_sent, "neighbour discovery packets translated for the link") \
	X(nd_received, "neighbour discovery packets translated for the host") \
	X(dhcp_sent, "DHCP packets passed to the link") \
	X(dhcp_received, "DHCP packets passed to the host") \
	X(announcements, "gratuitous ARP and unsolicited advertisements for the host's addresses") \
	X(unknown_mac_frames, "frames for a MAC whose peer had to be found again") \
	X(tx_untranslatable, "ARP, ND and DHCP from the host dropped: malformed, too long or in another's name") \
	X(rx_untranslatable, "ARP, ND and DHCP from the link dropped: malformed, or from no possible peer") \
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

/* The latest DHCP requests of one direction, so that replies can be changed back. */
struct dhcp_memory {
	struct dhcp_exchange {
		ibat_be32 xid;
		struct dhcp_client original;
		struct dhcp_client translated;
	} exchanges[128]; /* as many as the datapath can queue */
	size_t next;
};

struct nic {
	struct nic_config config;
	struct clock *clock;
	struct datapath *datapath;
	struct resolver *resolver;
	struct neighbour_backend backend;
	struct netns_listener listener;
	struct nic_counters counters;
	struct held_frames held;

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

	/* nic_announce.c */
	struct timer announce;
	unsigned int announcements_left;

	/* nic_dhcp.c */
	struct dhcp_memory dhcp_from_host;
	struct dhcp_memory dhcp_from_link;
	struct dhcp_id dhcp_id_logged;
};

static inline bool nic_on_roce(const struct nic *nic)
{
	return port_identity(nic->config.partition->port)->roce;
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

/* nic.c */

/* Sends an Ethernet frame as soon as it has a transmit entry. */
void nic_transmit(struct nic *nic, const struct tx_key *key, const uint8_t *frame, size_t length);
/* The transmit entry has been set: sends what waited for it. */
void nic_release(struct nic *nic, const struct tx_key *key);
/* A transmit entry that the datapath has, so that setting it again unchanged costs nothing. */
struct installed_tx_entry {
	bool present;
	struct link_address address;
	msec_t report_at; /* MSEC_NEVER once it has been reported */
};
int nic_install_tx_entry(struct nic *nic, const struct tx_key *key, struct installed_tx_entry *tx,
			 const struct link_address *address, msec_t report_at);
void nic_remove_tx_entry(struct nic *nic, const struct tx_key *key, struct installed_tx_entry *tx);

/* nic_translate.c */

void nic_frame_to_link(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		       size_t length);
void nic_datagram_to_host(struct nic *nic, const struct link_datagram *datagram);

/* nic_dhcp.c: these write the other side's packet and return its length. */

int nic_dhcp_to_link(struct nic *nic, const struct packet *packet, uint8_t copy[PACKET_MAX]);
int nic_dhcp_to_host(struct nic *nic, const struct packet *packet, const struct ibat_mac *sender,
		     uint8_t copy[PACKET_MAX]);

/* nic_unicast.c */

void unicast_init(struct nic *nic);
bool unicast_routed(struct nic *nic, const struct tx_key *key);
/* Holds the frame and looks for its transmit entry. */
void unicast_hold(struct nic *nic, const struct tx_key *key, const uint8_t *frame, size_t length);
void unicast_tx_entry_used(struct nic *nic, const struct tx_key *key);
/* That peer has broadcast a request for one of the host's addresses. */
void unicast_asked_by(struct nic *nic, const struct ibat_ip *ip,
		      const struct ipoib_address *address);
/* resolver_learn(), and then the frames that waited for this peer's MAC get their transmit entry.
 */
int unicast_learn(struct nic *nic, const struct ibat_ip *ip, const struct ipoib_address *address,
		  struct peer_origin origin, struct ibat_mac *mac);

/* nic_multicast.c */

void multicast_init(struct nic *nic);
/* Follows the partition's broadcast group and the settings. */
int multicast_up(struct nic *nic, struct why *why);
void multicast_down(struct nic *nic);
bool multicast_routed(struct nic *nic, const struct tx_key *key);
/* Holds the frame and joins its group. */
void multicast_hold(struct nic *nic, const struct tx_key *key, const uint8_t *frame, size_t length);
void multicast_tx_entry_used(struct nic *nic, const struct tx_key *key);
/* The host's groups may have changed. */
void multicast_follow_host(struct nic *nic);
bool multicast_host_listens(struct nic *nic, const struct ibat_ip *group);

/* nic_announce.c */

void announce_init(struct nic *nic);
void announce_start(struct nic *nic);
void announce_stop(struct nic *nic);
void announce_solicit(struct nic *nic, const struct ibat_ip *target);
/* The interface's best address to ask for target from, or the unspecified one. */
struct ibat_ip announce_source_for(struct nic *nic, const struct ibat_ip *target);
/* Whether the address belongs to another interface of the host, other than the loopback. */
bool announce_forbidden(struct nic *nic, const struct ibat_ip *ip);

#endif
