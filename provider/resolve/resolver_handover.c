// SPDX-License-Identifier: MIT
#include "provider/resolve/resolver_handover.h"

#include "provider/resolve/peer_path.h"

struct saved_resolver {
	struct umad_sa_mcmember_record group;
	struct ibat_gid gid;
	uint16_t pkey;
	uint8_t up;
	uint8_t reserved[5];
};

/* CLOCK_MONOTONIC goes on across exec. */
struct saved_stamp {
	uint64_t at;
	uint32_t standing; /* enum standing */
	uint32_t reserved;
};

enum standing {
	MARKED_STALE,
	BEFORE_AN_EVENT,
	CURRENT,
};

struct saved_path {
	struct saved_stamp answered;
	struct ibat_path_record record;
	struct ibat_gid dgid;
	uint64_t service_id;
	uint16_t given, dlid;
	uint16_t qos_class, traffic_class;
};

struct saved_peer {
	struct saved_stamp lid_heard;
	struct ibat_gid gid;
	uint16_t lid, latest_lid;
	uint8_t displaced, shares_lid, heard_by_unicast, unicast_had_grh;
};

struct saved_interface {
	uint64_t used_at;
	uint32_t qpn, heard_at_s;
	struct ibat_mac mac, alias; /* the alias is zero if there is none */
	uint8_t superseded;
	uint8_t reserved[3];
};

struct saved_address {
	struct saved_stamp heard;
	struct ibat_ip ip;
	uint32_t used_at_s, qpn;
	uint8_t unanswered;
	uint8_t reserved[7];
};

static_assert(sizeof(struct path_spec) == 32, "a new field must be handed over too");
static_assert(sizeof(struct saved_resolver) == 80, "fixed layout");
static_assert(sizeof(struct saved_path) == 112, "fixed layout");
static_assert(sizeof(struct saved_peer) == 40, "fixed layout");
static_assert(sizeof(struct saved_interface) == 32, "fixed layout");
static_assert(sizeof(struct saved_address) == 48, "fixed layout");

/* While the partition is rejoining, the event that will make everything stale is still to come. */
static struct saved_stamp save_stamp(const struct resolver *resolver, struct stamp stamp)
{
	struct saved_stamp saved = { .at = stamp.at, .standing = MARKED_STALE };

	if (stamp.epoch == resolver->time.epoch && !resolver->config.partition->rejoining)
		saved.standing = CURRENT;
	else if (stamp.epoch)
		saved.standing = BEFORE_AN_EVENT;
	return saved;
}

static struct stamp restore_stamp(const struct resolver *resolver, struct saved_stamp saved)
{
	struct stamp stamp = { .at = saved.at };

	if (saved.standing == CURRENT)
		stamp.epoch = resolver->time.epoch;
	else if (saved.standing == BEFORE_AN_EVENT)
		stamp.epoch = resolver->time.epoch - 1;
	return stamp;
}

static void save_path(const struct resolver *resolver, const struct cached_path *path,
		      struct handover_writer *writer)
{
	struct saved_path saved = {
		.answered = save_stamp(resolver, path->answered),
		.record = path->record,
		.dgid = path->spec.dgid,
		.service_id = path->spec.service_id,
		.given = path->spec.given,
		.dlid = path->spec.dlid,
		.qos_class = path->spec.qos_class,
		.traffic_class = path->spec.traffic_class,
	};

	if (!path->err && saved.answered.standing == CURRENT)
		handover_put(writer, HANDOVER_PATH, &saved, sizeof(saved));
}

static void restore_path(struct resolver *resolver, struct handover_section section)
{
	struct saved_path saved;

	handover_read(section, &saved, sizeof(saved));
	path_cache_restore(&resolver->paths,
			   &(struct path_spec){ .dgid = saved.dgid,
						.service_id = saved.service_id,
						.given = saved.given,
						.dlid = saved.dlid,
						.qos_class = saved.qos_class,
						.traffic_class = saved.traffic_class },
			   &saved.record, restore_stamp(resolver, saved.answered));
}

static void save_address(const struct resolver *resolver, const struct peer_address *address,
			 struct handover_writer *writer)
{
	struct saved_address saved = {
		.heard = save_stamp(resolver, address->heard),
		.ip = address->ip,
		.used_at_s = address->used_at_s,
		.qpn = address->qpn,
		.unanswered = address->unanswered,
	};

	handover_put(writer, HANDOVER_PEER_ADDRESS, &saved, sizeof(saved));
}

static void restore_address(struct resolver *resolver, struct peer_interface *interface,
			    struct handover_section section)
{
	struct peer_address *address = NULL;
	struct saved_address saved;

	handover_read(section, &saved, sizeof(saved));
	if (!peer_by_ip(&resolver->peers, &saved.ip))
		address = peer_address_bind(&resolver->peers, &saved.ip, interface);
	if (!address)
		return;
	address->heard = restore_stamp(resolver, saved.heard);
	address->used_at_s = saved.used_at_s;
	address->qpn = saved.qpn & QPN_MULTICAST;
	address->unanswered = saved.unanswered;
}

static void save_interface(const struct resolver *resolver, const struct peer_interface *interface,
			   struct handover_writer *writer)
{
	const struct peer_address *address = interface->addresses;
	struct saved_interface saved = {
		.used_at = interface->used_at,
		.qpn = interface->qpn,
		.heard_at_s = interface->heard_at_s,
		.mac = interface->mac,
		.superseded = interface->superseded,
	};
	size_t section;

	if (interface->alias)
		saved.alias = interface->alias->mac;
	section = handover_begin(writer, HANDOVER_PEER_INTERFACE, &saved, sizeof(saved));
	/* The last first, since each that is restored goes to the front. */
	while (address) {
		address = address->prev;
		save_address(resolver, address, writer);
		if (address == interface->addresses)
			break;
	}
	peer_path_save(interface, writer);
	handover_end(writer, section);
}

static void restore_interface(struct resolver *resolver, const struct peer_entry *peer,
			      struct handover_section section)
{
	struct peer_interface *interface;
	struct saved_interface saved;

	handover_read(section, &saved, sizeof(saved));
	interface = peer_interface_restore(&resolver->peers, peer, saved.qpn & QPN_MULTICAST,
					   &saved.mac, &saved.alias);
	if (!interface)
		return;
	interface->used_at = saved.used_at;
	interface->heard_at_s = saved.heard_at_s;
	interface->superseded = saved.superseded;
	HANDOVER_FOREACH(address, section, HANDOVER_PEER_ADDRESS)
		restore_address(resolver, interface, address);
	peer_path_restore(resolver, interface, section);
}

static void save_peer(const struct resolver *resolver, const struct peer_entry *peer,
		      struct handover_writer *writer)
{
	struct saved_peer saved = {
		.lid_heard = save_stamp(resolver, peer->lid_heard),
		.gid = peer->gid,
		.lid = peer->lid,
		.latest_lid = peer->latest_lid,
		.displaced = peer->displaced,
		.shares_lid = peer->shares_lid,
		.heard_by_unicast = peer->heard_by_unicast,
		.unicast_had_grh = peer->unicast_had_grh,
	};
	size_t section = handover_begin(writer, HANDOVER_PEER, &saved, sizeof(saved));
	const struct peer_interface *interface;

	LL_FOREACH(peer->interfaces, interface)
		save_interface(resolver, interface, writer);
	handover_end(writer, section);
}

static void restore_peer(struct resolver *resolver, struct handover_section section)
{
	struct saved_peer saved;
	struct peer_entry peer;

	handover_read(section, &saved, sizeof(saved));
	if (saved.lid > LID_UNICAST_MAX || saved.latest_lid > LID_UNICAST_MAX)
		return;
	peer = (struct peer_entry){
		.gid = saved.gid,
		.lid_heard = restore_stamp(resolver, saved.lid_heard),
		.lid = saved.lid,
		.latest_lid = saved.latest_lid,
		.displaced = saved.displaced,
		.shares_lid = saved.shares_lid,
		.heard_by_unicast = saved.heard_by_unicast,
		.unicast_had_grh = saved.unicast_had_grh,
	};
	HANDOVER_FOREACH(interface, section, HANDOVER_PEER_INTERFACE)
		restore_interface(resolver, &peer, interface);
}

void resolver_save(const struct resolver *resolver, struct handover_writer *writer)
{
	struct saved_resolver saved = {
		.group = resolver->inputs.group,
		.gid = resolver->self.address.gid,
		.pkey = resolver->inputs.pkey,
		.up = resolver->self.up,
	};
	size_t section = handover_begin(writer, HANDOVER_RESOLVER, &saved, sizeof(saved));
	const struct peer_entry *peer;

	for (const struct cached_path *path = resolver->paths.by_spec; path; path = path->hh.next)
		save_path(resolver, path, writer);
	DL_FOREACH(resolver->peers.peers, peer)
		save_peer(resolver, peer, writer);
	handover_end(writer, section);
}

void resolver_restore(struct resolver *resolver, struct handover_section adapter)
{
	struct handover_section section = handover_find(adapter, HANDOVER_RESOLVER);
	struct saved_resolver saved;

	if (!handover_read(section, &saved, sizeof(saved)))
		return;
	resolver->inputs.group = saved.group;
	resolver->inputs.pkey = saved.pkey;
	resolver->self.address.gid = saved.gid;
	resolver->self.up = saved.up;
	resolver->time.epoch++; /* so that there is an earlier one */
	HANDOVER_FOREACH(path, section, HANDOVER_PATH)
		restore_path(resolver, path);
	HANDOVER_FOREACH(peer, section, HANDOVER_PEER)
		restore_peer(resolver, peer);
}
