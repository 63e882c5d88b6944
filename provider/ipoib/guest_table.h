/* SPDX-License-Identifier: MIT */
/*
 * The guests behind a NIC, each known by its MAC, with the addresses that they have and the groups
 * that they listen to. A guest is in the table for as long as it has one of either.
 *
 * MACs cost nothing to make up, so room is shared out among the ports that guests come in by. When
 * there is none left, the share with the most gives up its newest, unless it has only a few.
 */
#ifndef PROVIDER_IPOIB_GUEST_TABLE_H
#define PROVIDER_IPOIB_GUEST_TABLE_H

#include "common/address.h"
#include "provider/base/clock.h"
#include "provider/base/hash.h"

#define GUEST_ADDRESSES_MAX 8192
#define GUEST_GROUPS_MAX 768 /* different ones */
#define GUEST_MEMBERSHIPS_MAX 16384
#define GUEST_SHARE_KEPT 16

enum claim_kind {
	CLAIM_ADDRESS,
	CLAIM_GROUP,
	CLAIM_KINDS,
};

/* How we know that a guest has an address, from the weakest up. A restart hands these over. */
enum claim_evidence {
	EVIDENCE_PACKET, /* which it may only have forwarded */
	EVIDENCE_DHCP,
	EVIDENCE_NEIGHBOUR, /* its own ARP or ND */
};

/* One guest's address, or its membership of one group. */
struct guest_claim {
	struct claim_key {
		struct ibat_ip ip;
		struct ibat_mac mac; /* zero for an address, which has one holder */
	} key;
	enum claim_kind kind;
	struct guest *guest;

	/* These are the table's user's, and start out zeroed. */
	enum claim_evidence evidence;
	msec_t heard_at, probe_at;
	unsigned int unanswered;
	bool announcement_due;

	struct guest_claim *prev, *next;	     /* the guest's, oldest first */
	struct guest_claim *share_prev, *share_next; /* likewise */
	UT_hash_handle hh;
};

struct guest {
	struct ibat_mac mac;
	struct guest_share *share;
	struct guest_claim *claims[CLAIM_KINDS];
	unsigned int counts[CLAIM_KINDS];
	msec_t query_at, queried_until; /* the user's */
	UT_hash_handle hh;
};

/* Zero it, and set the three functions. None of them may change the table. */
struct guest_table {
	/* A port's number; 0 if the MAC has a share to itself, or negative if it may be made up. */
	int (*port_of)(struct guest_table *table, const struct ibat_mac *mac);
	void (*address_removed)(struct guest_table *table, const struct ibat_ip *ip);
	void (*groups_changed)(struct guest_table *table);

	struct guest *guests;
	struct guest_claim *claims[CLAIM_KINDS];
	struct guest_group *groups;
	struct guest_share *shares;
	uint64_t over_limit[CLAIM_KINDS]; /* claims refused, or given up for another's */
};

struct guest *guest_find(const struct guest_table *table, const struct ibat_mac *mac);
struct guest_claim *guest_find_address(const struct guest_table *table, const struct ibat_ip *ip);
struct guest_claim *guest_find_membership(const struct guest_table *table,
					  const struct ibat_mac *mac, const struct ibat_ip *group);

/* Whether ARP or ND for target may be sent from the claim's address. */
static inline bool guest_can_ask_for(const struct guest_claim *claim, const struct ibat_ip *target)
{
	return claim->evidence == EVIDENCE_NEIGHBOUR && !claim->unanswered &&
	       ip_is_v4(&claim->key.ip) == ip_is_v4(target);
}

/* Finds or adds the claim. Another guest's address changes hands. NULL if there is no room. */
struct guest_claim *guest_claim(struct guest_table *table, enum claim_kind kind,
				const struct ibat_mac *mac, const struct ibat_ip *ip);
/* The guest goes with its last claim. */
void guest_release(struct guest_table *table, struct guest_claim *claim);
void guest_table_clear(struct guest_table *table);

/* The groups that any guest listens to, oldest first. Returns how many it has filled in. */
size_t guest_table_groups(const struct guest_table *table, struct ibat_ip *groups, size_t capacity);

#endif
