// SPDX-License-Identifier: MIT
#include "tools/replay/replay.h"

#include <errno.h>
#include <net/ethernet.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/path_record.h"
#include "common/rate_json.h"
#include "provider/base/hash.h"
#include "provider/ipoib/nic.h"
#include "provider/port/drivers.h"
#include "provider/registry/setting_table.h"
#include "provider/wire/classify.h"
#include "provider/wire/sa_mad.h"
#include "tools/replay/idle_link.h"

#define PARTITIONS_MAX PORT_PKEYS_MAX

/* The last unicast LID, which also gives the port a GUID that no real one has. */
#define BYSTANDER_LID 0xbfff

struct observer {
	struct partition partition; /* filled in from the capture, with no membership behind it */
	bool group_recorded;	    /* the SA's record of the broadcast group was captured */
	bool group_overheard;	    /* or at least a broadcast, which shows its SL */
	struct resolver_self self;
	struct link link;
	struct frame_port host;
	struct nic *nic;
	struct resolver *resolver;
	struct observer *next;
};

struct replay {
	const struct runtime *runtime;
	struct settings settings;
	struct port *port;
	struct observer *observers;
	bool keys_seen;
	json_t *sa_paths; /* the latest for each source, destination, partition and service */
};

int replay_open(const struct runtime *runtime, struct replay **opened, struct why *why)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	struct port_identity identity;
	int err;

	if (!replay)
		return fail(why, -ENOMEM, "out of memory");
	replay->runtime = runtime;
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		struct setting_value value = setting_default(setting);

		setting_put(setting, &value, &replay->settings);
	}
	unmanaged_port_find(BYSTANDER_LID, &identity);
	err = unmanaged_port_open(runtime, &identity, &replay->port, why);
	if (err) {
		free(replay);
		return err;
	}
	replay->sa_paths = json_object();
	*opened = replay;
	return 0;
}

void replay_close(struct replay *replay)
{
	struct observer *observer, *next;

	LL_FOREACH_SAFE(replay->observers, observer, next) {
		resolver_destroy(observer->resolver);
		if (observer->nic)
			nic_close(observer->nic);
		free(observer);
	}
	port_destroy(replay->port);
	json_decref(replay->sa_paths);
	free(replay);
}

static int start_observer(struct replay *replay, struct observer *observer, struct why *why)
{
	const struct ibat_gid *gid = &port_attr(replay->port)->gid;
	struct resolver_config resolving = {
		.runtime = replay->runtime,
		.settings = &replay->settings,
		.partition = &observer->partition,
	};
	struct nic_config config = {
		.runtime = replay->runtime,
		.settings = &replay->settings,
		.partition = &observer->partition,
		.link = &observer->link,
		.host = &observer->host,
	};
	int err = nic_open(&config, &observer->nic, why);

	if (err)
		return err;
	resolving.backend = nic_backend(observer->nic);
	if (resolver_create(&resolving, &observer->resolver))
		return fail(why, -ENOMEM, "out of memory");
	nic_set_resolver(observer->nic, observer->resolver);
	observer->self = (struct resolver_self){
		.up = true,
		.mac = resolver_derive_mac(observer->resolver, gid),
		.address = ipoib_address_make(observer->link.qpn, gid),
	};
	resolver_update(observer->resolver, &observer->self, false);
	return nic_up(observer->nic, &observer->self, LINK_MTU_MAX - sizeof(struct ipoib_header),
		      why);
}

static int need_observer(struct replay *replay, uint16_t pkey, struct observer **found,
			 struct why *why)
{
	struct observer *observer;
	unsigned int count = 0;

	pkey |= PKEY_FULL_MEMBER;
	LL_FOREACH(replay->observers, *found) {
		if ((*found)->partition.pkey == pkey)
			return 0;
		count++;
	}
	if (count == PARTITIONS_MAX)
		return fail(why, -E2BIG, "the capture has more than %u partitions", count);
	observer = *found = malloc(sizeof(*observer));
	if (!observer)
		return fail(why, -ENOMEM, "out of memory");
	*observer = (struct observer){
		.partition = { .state = PARTITION_UP,
			       .pkey = pkey,
			       .port = replay->port,
			       .group = { .pkey = htobe16(pkey),
					  .mtu = code_exactly(mtu_code(LINK_MTU_MAX)) } },
		.link = idle_link(),
		.host = idle_host(),
	};
	member_set_mgid(&observer->partition.group, mgid_broadcast(pkey));
	LL_APPEND(replay->observers, observer);
	return start_observer(replay, observer, why);
}

static json_t *number_if(bool known, json_int_t number)
{
	return known ? json_integer(number) : json_null();
}

/* A path from the broadcast group is the same from any port, so its source is left out. */
static json_t *path_json(const struct ibat_path_record *path, bool from_sa, bool sl_known)
{
	uint32_t mbps = rate_mbps(path->rate);

	return json_pack("{ss ss? ss so si si so so so}", "source", from_sa ? "sa" : "broadcast",
			 "sgid", from_sa ? gid_text(&path->sgid).chars : NULL, "dgid",
			 gid_text(&path->dgid).chars, "slid",
			 number_if(from_sa, be16toh(path->slid)), "dlid", be16toh(path->dlid),
			 "pkey", be16toh(path->pkey), "sl", number_if(sl_known, path_sl(path)),
			 "mtu", number_if(mtu_bytes(path->mtu), mtu_bytes(path->mtu)), "rate_gbps",
			 mbps ? rate_json(mbps) : json_null());
}

static void note_path(struct replay *replay, const struct ibat_path_record *path)
{
	char key[4 * sizeof(struct address_text)];

	snprintf(key, sizeof(key), "%s %s %x %s", gid_text(&path->sgid).chars,
		 gid_text(&path->dgid).chars, path->pkey, guid_text(path->service_id).chars);
	json_object_set_new(replay->sa_paths, key, path_json(path, true, true));
}

static int note_group(struct replay *replay, const struct umad_sa_mcmember_record *group,
		      struct why *why)
{
	struct ibat_gid broadcast = mgid_broadcast(be16toh(group->pkey));
	struct observer *observer;
	int err;

	if (!gid_equal(member_mgid(group), &broadcast))
		return 0;
	err = need_observer(replay, be16toh(group->pkey), &observer, why);
	if (err)
		return err;
	observer->partition.group = *group;
	observer->group_recorded = true;
	return 0;
}

static int replay_mad(struct replay *replay, const struct ud_packet *packet, struct why *why)
{
	struct umad_sa_packet mad;
	union sa_record record;
	bool single;

	if (packet->length < sizeof(mad))
		return 0;
	memcpy(&mad, packet->payload, sizeof(mad));
	memcpy(&record, mad.data, sizeof(record));
	if (mad.mad_hdr.mgmt_class != UMAD_CLASS_SUBN_ADM || mad.mad_hdr.status)
		return 0;
	single = mad.mad_hdr.method == UMAD_METHOD_GET_RESP;
	if (be16toh(mad.mad_hdr.attr_id) == UMAD_SA_ATTR_MCMEMBER_REC &&
	    (single || sa_mad_starts_table(&mad)))
		return note_group(replay, &record.member, why);
	if (be16toh(mad.mad_hdr.attr_id) == UMAD_SA_ATTR_PATH_REC && single)
		note_path(replay, &record.path);
	return 0;
}

/* As in the datapath, which hands on only these. */
static bool names_lladdrs(const struct ud_packet *packet)
{
	struct ipoib_header header;
	enum packet_class class;

	if (packet->length <= sizeof(header) || packet->length > LINK_MTU_MAX)
		return false;
	memcpy(&header, packet->payload, sizeof(header));
	class = wire_classify(be16toh(header.ethertype), packet->payload + sizeof(header),
			      packet->length - sizeof(header));
	return class == PACKET_ARP || class == PACKET_ND || class == PACKET_DHCP;
}

int replay_packet(struct replay *replay, const struct ud_packet *packet, struct why *why)
{
	struct link_datagram datagram = {
		.data = packet->payload,
		.length = (uint32_t)packet->length,
		.origin = { packet->sgid, packet->dgid, packet->source_qpn, packet->slid,
			    packet->sl, packet->global },
	};
	struct observer *observer;
	int err;

	if (packet->pkey && packet->destination_qpn <= QPN_GSI)
		return replay_mad(replay, packet, why);
	if (!names_lladdrs(packet))
		return 0;
	replay->keys_seen |= packet->pkey != 0;
	err = need_observer(replay, packet->pkey ? packet->pkey : PKEY_DEFAULT, &observer, why);
	if (err)
		return err;
	if (!observer->group_recorded && packet->global &&
	    gid_equal(&packet->dgid, member_mgid(&observer->partition.group))) {
		observer->partition.group.sl_flow_hop = htobe32((uint32_t)packet->sl << 28);
		observer->group_overheard = true;
	}
	nic_receive(observer->nic, &datagram);
	return 0;
}

struct listing {
	struct replay *replay;
	struct observer *observer;
	json_t *rows;
	struct ibat_mac last_peer;
};

static void list_endpoint(void *context, const struct neighbour_view *neighbour)
{
	const struct listing *listing = context;
	const struct peer *peer = neighbour->peer;

	json_array_append_new(listing->rows,
			      json_pack("{ss? ss ss si so so}", "ip",
					neighbour->ip ? ip_text(neighbour->ip).chars : NULL, "mac",
					mac_text(&peer->mac).chars, "gid",
					gid_text(&peer->address.gid).chars, "qpn",
					(int)ipoib_address_qpn(&peer->address), "lid",
					number_if(peer->lid, peer->lid), "pkey",
					number_if(listing->replay->keys_seen,
						  listing->observer->partition.pkey)));
}

static void note_outcome(struct lookup *lookup, int err)
{
	lookup->cancel = NULL;
}

static void list_path(void *context, const struct neighbour_view *neighbour)
{
	struct listing *listing = context;
	const struct observer *observer = listing->observer;
	struct lookup lookup = {
		.query = { .by = IBAT_BY_MAC, .mac = neighbour->peer->mac },
		.done = note_outcome,
	};

	if (mac_equal(&neighbour->peer->mac, &listing->last_peer) || !neighbour->peer->lid)
		return;
	listing->last_peer = neighbour->peer->mac;
	resolver_lookup(observer->resolver, &lookup);
	if (lookup.cancel)
		lookup_cancel(&lookup);
	if (!lookup.path.record.dlid)
		return;
	if (!observer->group_recorded)
		lookup.path.record.mtu = 0;
	json_array_append_new(listing->rows,
			      path_json(&lookup.path.record, false,
					observer->group_recorded || observer->group_overheard));
}

static json_t *list(struct replay *replay,
		    void (*visit)(void *context, const struct neighbour_view *neighbour))
{
	struct listing listing = { .replay = replay, .rows = json_array() };

	LL_FOREACH(replay->observers, listing.observer)
		resolver_visit(listing.observer->resolver, visit, &listing);
	return listing.rows;
}

json_t *replay_endpoints(struct replay *replay)
{
	return list(replay, list_endpoint);
}

json_t *replay_paths(struct replay *replay)
{
	json_t *rows = list(replay, list_path), *path;
	const char *key;

	json_object_foreach(replay->sa_paths, key, path)
		json_array_append(rows, path);
	return rows;
}
