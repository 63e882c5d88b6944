/* SPDX-License-Identifier: MIT */
/* What the datapath's interface and its parts both name. */
#ifndef PROVIDER_DATAPATH_TYPES_H
#define PROVIDER_DATAPATH_TYPES_H

#include "provider/link/link.h"

/* The values of SendChksum and RecvChksum. */
enum checksum_mode {
	CHECKSUM_BY_HOST = 0,
	CHECKSUM_OFFLOADED = 1,
	CHECKSUM_BYPASSED = 2,
};

/* What a frame is sent by: an MGID, or a unicast MAC followed by zeros. */
struct tx_key {
	uint8_t raw[16];
};

static inline struct tx_key tx_key_for_mac(const struct ibat_mac *mac)
{
	struct tx_key key = { { 0 } };

	memcpy(key.raw, mac, sizeof(*mac));
	return key;
}

static inline struct tx_key tx_key_for_mgid(const struct ibat_gid *mgid)
{
	struct tx_key key;

	memcpy(key.raw, mgid, sizeof(*mgid));
	return key;
}

#define DATAPATH_BULK_BYTES (16 << 20)

/* Why a frame from the host cannot be carried. */
enum drop_reason {
	DROP_MALFORMED,
	DROP_TOO_LONG,
	DROP_VLAN_TAGGED,
	DROP_FOREIGN_SOURCE,
	DROP_GUEST_NOT_IP,
	DROP_REASONS,
};

/* Run on the control thread. Data is valid during the call, and its checksums are filled in. */
struct datapath_events {
	/*
	 * From the host: an Ethernet frame that wire_classify() does not call plain, or that has no
	 * transmit entry (then a large TCP frame comes as its segments). key is where it was going.
	 */
	void (*frame)(void *context, const struct tx_key *key, const uint8_t *frame, size_t length);
	/* From the link: a datagram that must be translated. */
	void (*datagram)(void *context, const struct link_datagram *datagram);
	/* A transmit entry was used at or after its report_at. Once each time that it is set. */
	void (*tx_entry_used)(void *context, const struct tx_key *key);
	/* Optional. An entry took DATAPATH_BULK_BYTES within a second. At most once a second. */
	void (*tx_entry_bulk)(void *context, const struct tx_key *key);
	/*
	 * These two come at most once a second for an address. A guest has sent from one that is
	 * not known to be its own; a packet has come for one that a guest may have.
	 */
	void (*address_seen)(void *context, const struct ibat_ip *ip, const struct ibat_mac *mac);
	void (*address_wanted)(void *context, const struct ibat_ip *ip);
	/* Optional. Since the last call, ARP, ND or DHCP has found no room in its queue. */
	void (*overflow)(void *context);
	/* Optional. At most once a second for a reason. */
	void (*frames_dropped)(void *context, enum drop_reason reason);
};

struct datapath_config {
	enum checksum_mode send_checksum, receive_checksum;
	uint32_t send_depth; /* of the queue behind datapath_send() */
};

struct datapath_identity {
	struct ibat_mac mac;
	struct ibat_gid broadcast_mgid;
	uint32_t ip_mtu;
	bool guests; /* frames from other MACs are carried */
};

#endif
