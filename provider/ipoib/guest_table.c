// SPDX-License-Identifier: MIT
#include "provider/ipoib/guest_table.h"

#include <stdlib.h>

struct guest_share {
	struct share_key {
		int port;
		uint8_t mac[8]; /* if port is 0; this long so that there is no padding */
	} key;
	unsigned int guests;
	struct guest_claim *claims[CLAIM_KINDS];
	unsigned int counts[CLAIM_KINDS];
	UT_hash_handle hh;
};

struct guest_group {
	struct ibat_ip ip;
	unsigned int members;
	UT_hash_handle hh;
};

/* NOLINTBEGIN(clang-analyzer-*): it cannot follow uthash's and utlist's links */

struct guest *guest_find(const struct guest_table *table, const struct ibat_mac *mac)
{
	struct guest *guest;

	HASH_FIND(hh, table->guests, mac, sizeof(*mac), guest);
	return guest;
}

static struct claim_key key_of(enum claim_kind kind, const struct ibat_mac *mac,
			       const struct ibat_ip *ip)
{
	struct claim_key key = { .ip = *ip };

	if (kind == CLAIM_GROUP)
		key.mac = *mac;
	return key;
}

static struct guest_claim *find_claim(const struct guest_table *table, enum claim_kind kind,
				      const struct ibat_mac *mac, const struct ibat_ip *ip)
{
	struct claim_key key = key_of(kind, mac, ip);
	struct guest_claim *claim;

	HASH_FIND(hh, table->claims[kind], &key, sizeof(key), claim);
	return claim;
}

struct guest_claim *guest_find_address(const struct guest_table *table, const struct ibat_ip *ip)
{
	return find_claim(table, CLAIM_ADDRESS, NULL, ip);
}

struct guest_claim *guest_find_membership(const struct guest_table *table,
					  const struct ibat_mac *mac, const struct ibat_ip *group)
{
	return find_claim(table, CLAIM_GROUP, mac, group);
}

static struct guest_group *find_group(const struct guest_table *table, const struct ibat_ip *ip)
{
	struct guest_group *group;

	HASH_FIND(hh, table->groups, ip, sizeof(*ip), group);
	return group;
}

static bool enter_group(struct guest_table *table, const struct ibat_ip *ip)
{
	struct guest_group *group = find_group(table, ip);

	if (!group) {
		group = calloc(1, sizeof(*group));
		if (!group)
			return false;
		group->ip = *ip;
		HASH_ADD(hh, table->groups, ip, sizeof(*ip), group);
		if (!HASH_ADDED(group->hh)) {
			free(group);
			return false;
		}
		table->groups_changed(table);
	}
	group->members++;
	return true;
}

static void leave_group(struct guest_table *table, const struct ibat_ip *ip)
{
	struct guest_group *group = find_group(table, ip);

	if (--group->members)
		return;
	HASH_DEL(table->groups, group);
	free(group);
	table->groups_changed(table);
}

static struct guest_share *enter_share(struct guest_table *table, const struct ibat_mac *mac)
{
	struct share_key key = { .port = table->port_of(table, mac) };
	struct guest_share *share;

	if (!key.port)
		memcpy(key.mac, mac, sizeof(*mac));
	HASH_FIND(hh, table->shares, &key, sizeof(key), share);
	if (!share) {
		share = calloc(1, sizeof(*share));
		if (!share)
			return NULL;
		share->key = key;
		HASH_ADD(hh, table->shares, key, sizeof(key), share);
		if (!HASH_ADDED(share->hh)) {
			free(share);
			return NULL;
		}
	}
	share->guests++;
	return share;
}

static void free_guest(struct guest_table *table, struct guest *guest)
{
	if (guest->share && !--guest->share->guests) {
		HASH_DEL(table->shares, guest->share);
		free(guest->share);
	}
	free(guest);
}

static struct guest *need_guest(struct guest_table *table, const struct ibat_mac *mac)
{
	struct guest *guest = guest_find(table, mac);

	if (guest)
		return guest;
	guest = calloc(1, sizeof(*guest));
	if (!guest)
		return NULL;
	guest->mac = *mac;
	guest->share = enter_share(table, mac);
	if (guest->share)
		HASH_ADD(hh, table->guests, mac, sizeof(*mac), guest);
	if (!HASH_ADDED(guest->hh)) {
		free_guest(table, guest);
		return NULL;
	}
	/* There are groups that every guest listens to without saying so. */
	if (HASH_COUNT(table->guests) == 1)
		table->groups_changed(table);
	return guest;
}

static void drop_if_idle(struct guest_table *table, struct guest *guest)
{
	if (guest->counts[CLAIM_ADDRESS] || guest->counts[CLAIM_GROUP])
		return;
	HASH_DEL(table->guests, guest);
	free_guest(table, guest);
	if (!table->guests)
		table->groups_changed(table);
}

static void attach(struct guest_claim *claim, struct guest *guest)
{
	claim->guest = guest;
	DL_APPEND(guest->claims[claim->kind], claim);
	DL_APPEND2(guest->share->claims[claim->kind], claim, share_prev, share_next);
	guest->counts[claim->kind]++;
	guest->share->counts[claim->kind]++;
}

static void detach(struct guest_table *table, struct guest_claim *claim)
{
	struct guest *guest = claim->guest;

	DL_DELETE(guest->claims[claim->kind], claim);
	DL_DELETE2(guest->share->claims[claim->kind], claim, share_prev, share_next);
	guest->counts[claim->kind]--;
	guest->share->counts[claim->kind]--;
	drop_if_idle(table, guest);
}

void guest_release(struct guest_table *table, struct guest_claim *claim)
{
	HASH_DEL(table->claims[claim->kind], claim);
	detach(table, claim);
	if (claim->kind == CLAIM_GROUP)
		leave_group(table, &claim->key.ip);
	else
		table->address_removed(table, &claim->key.ip);
	free(claim);
}

void guest_table_clear(struct guest_table *table)
{
	for (size_t kind = 0; kind < CLAIM_KINDS; kind++)
		while (table->claims[kind])
			guest_release(table, table->claims[kind]);
}

static bool has_room(const struct guest_table *table, enum claim_kind kind,
		     const struct ibat_ip *ip)
{
	if (kind == CLAIM_ADDRESS)
		return HASH_COUNT(table->claims[kind]) < GUEST_ADDRESSES_MAX;
	return HASH_COUNT(table->claims[kind]) < GUEST_MEMBERSHIPS_MAX &&
	       (HASH_COUNT(table->groups) < GUEST_GROUPS_MAX || find_group(table, ip));
}

/* The newest claim of the largest share that would still be as large as this one, or NULL. */
static struct guest_claim *find_victim(const struct guest_table *table, enum claim_kind kind,
				       const struct guest_share *needy)
{
	const struct guest_share *largest = needy;

	for (const struct guest_share *share = table->shares; share; share = share->hh.next)
		if (share->counts[kind] > largest->counts[kind])
			largest = share;
	if (largest->counts[kind] <= GUEST_SHARE_KEPT ||
	    largest->counts[kind] <= needy->counts[kind] + 1)
		return NULL;
	return largest->claims[kind]->share_prev;
}

static bool make_room(struct guest_table *table, enum claim_kind kind, const struct guest *guest,
		      const struct ibat_ip *ip)
{
	while (!has_room(table, kind, ip)) {
		struct guest_claim *victim = find_victim(table, kind, guest->share);

		table->over_limit[kind]++;
		if (!victim)
			return false;
		guest_release(table, victim);
	}
	return true;
}

static struct guest_claim *add_claim(struct guest_table *table, enum claim_kind kind,
				     struct guest *guest, const struct ibat_ip *ip)
{
	struct guest_claim *claim = calloc(1, sizeof(*claim));

	if (!claim || (kind == CLAIM_GROUP && !enter_group(table, ip))) {
		free(claim);
		return NULL;
	}
	claim->key = key_of(kind, &guest->mac, ip);
	claim->kind = kind;
	HASH_ADD(hh, table->claims[kind], key, sizeof(claim->key), claim);
	if (HASH_ADDED(claim->hh)) {
		attach(claim, guest);
		return claim;
	}
	if (kind == CLAIM_GROUP)
		leave_group(table, ip);
	free(claim);
	return NULL;
}

struct guest_claim *guest_claim(struct guest_table *table, enum claim_kind kind,
				const struct ibat_mac *mac, const struct ibat_ip *ip)
{
	struct guest_claim *claim = find_claim(table, kind, mac, ip);
	struct guest *guest = need_guest(table, mac);

	if (!guest)
		return NULL;
	if (claim && claim->guest != guest) {
		detach(table, claim);
		*claim = (struct guest_claim){ .key = claim->key, .kind = kind, .hh = claim->hh };
		attach(claim, guest);
	}
	if (!claim && make_room(table, kind, guest, ip))
		claim = add_claim(table, kind, guest, ip);
	drop_if_idle(table, guest);
	return claim;
}

/* NOLINTEND(clang-analyzer-*) */

size_t guest_table_groups(const struct guest_table *table, struct ibat_ip *groups, size_t capacity)
{
	size_t count = 0;

	for (const struct guest_group *group = table->groups; group && count < capacity;
	     group = group->hh.next)
		groups[count++] = group->ip;
	return count;
}
