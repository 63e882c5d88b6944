// SPDX-License-Identifier: MIT
#include "provider/resolve/lookup_steps.h"

#include <errno.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/resolve/path_builder.h"
#include "provider/resolve/peer_learn.h"

/* PathCacheTimeout=0 makes every lookup ask, but not every packet or watch. */
#define DATAPATH_MIN_AGE 2000
/* Under Auto nobody waits for the SA, so nothing else would space out the queries that fail. */
#define FAILURE_HOLD_OFF 5000
/* Whoever chose Broadcast wanted to spare the SA. */
#define BULK_FAILURE_HOLD_OFF 60000
/* A peer may have given up some of its addresses, or restart while the lookup waits for the SA. */
#define SOLICITATIONS_PER_LOOKUP 3
#define ADDRESSES_PER_PASS 16

/* One pass over a lookup. A step returns 0 with the answer made, an error, or one of these. */
enum {
	WAITS_FOR_SA = 1,
	WAITS_FOR_NEIGHBOUR
};

struct pass {
	struct resolver *resolver;
	struct lookup *lookup;
	const struct cached_path *fetched;
	msec_t max_age;
	struct peer peer;
	/* NULL for ourselves, a group, or a GID that we have not heard. */
	struct peer_interface *interface;
	const struct umad_sa_mcmember_record *group; /* if the destination is one */
	struct ibat_ip to_solicit;		     /* with WAITS_FOR_NEIGHBOUR */
	/* These are asked for too, but not waited for. */
	struct ibat_ip to_verify[ADDRESSES_PER_PASS];
	size_t to_verify_count;
};

void lookup_finish(struct resolver *resolver, struct lookup *lookup, int err)
{
	resolver->counters.lookups_failed += err && !lookup->for_datapath;
	lookup->done(lookup, err);
}

static void rests_on(struct pass *pass, struct stamp stamp)
{
	pass->lookup->valid_until = MIN(pass->lookup->valid_until, stamp.at + pass->max_age);
}

/* What a lookup has waited for serves it, however short PathCacheTimeout is. */
static bool heard_lately(const struct pass *pass, struct stamp heard)
{
	const struct lookup *lookup = pass->lookup;

	return stamp_fresh(&pass->resolver->time, heard, pass->max_age) ||
	       (lookup->neighbour_confirmed && heard.epoch == pass->resolver->time.epoch &&
		heard.at >= lookup->started_at);
}

static int confirm(struct pass *pass, const struct ibat_ip *ip)
{
	if (pass->lookup->solicitations >= SOLICITATIONS_PER_LOOKUP)
		return -EHOSTDOWN;
	if (pass->lookup->query.flags & (IBAT_QUERY_NO_WAIT | IBAT_QUERY_KNOWN_ONLY) &&
	    solicitation_under_way(&pass->resolver->solicitations, ip))
		return -EINPROGRESS;
	if (pass->lookup->query.flags & IBAT_QUERY_KNOWN_ONLY)
		return -ENXIO;
	pass->to_solicit = *ip;
	return WAITS_FOR_NEIGHBOUR;
}

static int aim_at_self(struct pass *pass)
{
	const struct resolver *resolver = pass->resolver;

	pass->peer = (struct peer){ .mac = resolver->self.mac,
				    .lid = resolver_port(&resolver->config)->lid,
				    .address = resolver->self.address };
	return 0;
}

static int aim_at_interface(struct pass *pass, struct peer_interface *interface)
{
	if (!interface)
		return -ENXIO;
	if (!pass->lookup->for_datapath)
		interface->used_at = resolver_now(pass->resolver);
	pass->interface = interface;
	pass->peer = peer_describe(interface);
	pass->to_verify_count = peer_unconfirmed_addresses(&pass->resolver->peers, interface->peer,
							   pass->to_verify, ADDRESSES_PER_PASS);
	return 0;
}

/* mgid, if the query has one, tells apart the groups that share a MAC. */
static int aim_at_group(struct pass *pass, struct ibat_mac mac, const struct ibat_gid *mgid)
{
	const struct partition *partition = pass->resolver->config.partition;
	const struct umad_sa_mcmember_record *group =
		groups_find_mac(port_groups(partition->port), partition->pkey, &mac, mgid);

	if (!group)
		return -ENXIO;
	pass->group = group;
	pass->peer =
		(struct peer){ .mac = mac,
			       .lid = be16toh(group->mlid),
			       .address = ipoib_address_make(QPN_MULTICAST, member_mgid(group)) };
	pass->lookup->valid_until = 0; /* nothing invalidates an answer when a group is left */
	return 0;
}

static int aim_by_ip(struct pass *pass)
{
	const struct ibat_ip *ip = &pass->lookup->query.destination;
	struct peer_address *address;

	if (ip_is_multicast(ip)) {
		struct ibat_gid mgid =
			mgid_for_ip(member_mgid(&pass->resolver->config.partition->group), ip);

		return aim_at_group(pass, mac_for_mgid(&mgid), &mgid);
	}
	if (pass->lookup->kind == DESTINATION_SELF)
		return aim_at_self(pass);
	if (pass->lookup->kind == DESTINATION_BROADCAST)
		return aim_at_group(pass, MAC_BROADCAST, NULL);
	if (pass->lookup->kind == DESTINATION_BEHIND_GATEWAY)
		return -ENETUNREACH;

	address = peer_by_ip(&pass->resolver->peers, ip);
	if (!address || !heard_lately(pass, address->heard) || !peer_address_confirmed(address) ||
	    (pass->lookup->query.flags & IBAT_QUERY_CONFIRM && !pass->lookup->neighbour_confirmed))
		return confirm(pass, ip);
	pass->lookup->learned_at.address = address->heard.at;
	address->used_at_s = (uint32_t)(resolver_now(pass->resolver) / MSEC_PER_SEC);
	rests_on(pass, address->heard);
	return aim_at_interface(pass, address->interface);
}

static int aim_by_mac(struct pass *pass)
{
	const struct ibat_mac *mac = &pass->lookup->query.mac;

	if (mac_is_zero(mac) || mac_equal(mac, &pass->resolver->self.mac))
		return aim_at_self(pass);
	if (mac_is_multicast(mac))
		return aim_at_group(pass, *mac, NULL);
	return aim_at_interface(pass, peer_by_mac(&pass->resolver->peers, mac));
}

static int aim_by_gid(struct pass *pass)
{
	const struct ibat_gid *gid = &pass->lookup->query.gid;
	const struct peer_entry *peer = peer_by_gid(&pass->resolver->peers, gid);

	if (gid_equal(gid, &pass->resolver->self.address.gid))
		return aim_at_self(pass);
	if (gid_is_multicast(gid))
		return aim_at_group(pass, mac_for_mgid(gid), gid);
	if (peer)
		return aim_at_interface(pass, peer_main_interface(peer));
	pass->peer.address.gid = *gid;
	return 0;
}

static struct path_spec wanted_spec(const struct pass *pass)
{
	struct path_spec spec = path_spec_for(&pass->resolver->paths, &pass->peer.address.gid,
					      &pass->lookup->query);

	spec.dlid = pass->lookup->dlid;
	return spec;
}

/* Whether, since the SA gave this path, the peer has been found elsewhere, or another there. */
static bool overtaken(const struct pass *pass, const struct cached_path *path)
{
	const struct peer_entry *peer = pass->interface ? pass->interface->peer : NULL;

	if (!peer || !peer->latest_lid)
		return false;
	return peer->displaced || !lids_of_one_port(&pass->resolver->config,
						    be16toh(path->record.dlid), peer->latest_lid);
}

/* The SA's path if there is one fit for use, or the outcome that this lookup waited for. */
static const struct cached_path *usable_sa_path(struct pass *pass)
{
	struct path_spec spec = wanted_spec(pass);
	const struct cached_path *path = path_cache_find(&pass->resolver->paths, &spec);

	if (!path)
		return NULL;
	if (path != pass->fetched) {
		if (path->err || pass->lookup->query.flags & IBAT_QUERY_FRESH ||
		    !stamp_fresh(&pass->resolver->time, path->answered, pass->max_age) ||
		    overtaken(pass, path))
			return NULL;
		pass->resolver->counters.path_cache_hits++;
	}
	rests_on(pass, path->answered);
	return path;
}

static int await_sa(struct pass *pass)
{
	struct path_spec spec = wanted_spec(pass);
	int err = path_cache_fetch(&pass->resolver->paths, &spec, pass->lookup->user, pass->lookup);

	pass->resolver->counters.path_cache_misses++;
	pass->lookup->waited_for_sa = true;
	return err ? err : WAITS_FOR_SA;
}

/* The SA knows no QPNs. Only the peer can say that it has a new one, but it is not waited for. */
static void watch_qpn(struct pass *pass)
{
	const struct peer_address *latest = pass->interface ? pass->interface->addresses : NULL;

	if (!latest || pass->lookup->query.by == IBAT_BY_IP)
		return;
	if (stamp_fresh(&pass->resolver->time, latest->heard, pass->max_age)) {
		rests_on(pass, latest->heard);
	} else if (!pass->to_verify_count &&
		   !stamp_fresh(&pass->resolver->time, latest->heard, DATAPATH_MIN_AGE)) {
		pass->to_verify[pass->to_verify_count++] = latest->ip;
	}
}

/* The SA knows no GID by a subnet's former prefix, and only the peer can give its new one. */
static bool prefix_may_be_stale(const struct pass *pass)
{
	const struct peer_address *latest = pass->interface ? pass->interface->addresses : NULL;

	return latest && !pass->lookup->solicitations && !heard_lately(pass, latest->heard) &&
	       !has_our_prefix(&pass->resolver->self, &pass->peer.address.gid);
}

static int take_sa_path(struct pass *pass, const struct cached_path *path)
{
	if (path->err == -EHOSTUNREACH && pass->lookup->query.by == IBAT_BY_MAC &&
	    prefix_may_be_stale(pass))
		return confirm(pass, &pass->interface->addresses->ip);
	if (path->err)
		return path->err;
	if (pass->lookup->dlid)
		pass->peer.address.gid = path->record.dgid;
	answer_from_sa(pass->resolver, pass->lookup, &pass->peer, &path->record);
	pass->lookup->learned_at.path = path->answered.at;
	watch_qpn(pass);
	return 0;
}

static int path_from_sa(struct pass *pass)
{
	const struct cached_path *path = usable_sa_path(pass);

	return path ? take_sa_path(pass, path) : await_sa(pass);
}

/* The kernel's interfaces can probe only IPv4 addresses for a LID. */
static const struct ibat_ip *ipv4_if_any(const struct peer_address *first)
{
	const struct peer_address *address = first;

	for (int i = 0; address && i < ADDRESSES_PER_PASS; i++, address = address->next)
		if (ip_is_v4(&address->ip) && !address->unanswered)
			return &address->ip;
	return &first->ip;
}

/* The address to ask for, so that a packet shows the peer's LID; or NULL if that has been tried. */
static const struct ibat_ip *address_for_lid(const struct pass *pass)
{
	const struct lookup *lookup = pass->lookup;
	const struct peer_address *first = pass->interface ? pass->interface->addresses : NULL;
	bool by_ip = lookup->query.by == IBAT_BY_IP;

	if (!first || lookup->never_solicits ||
	    (lookup->neighbour_confirmed && (by_ip || pass->resolver->config.lid_from_sa)))
		return NULL;
	if (by_ip)
		return &lookup->query.destination;
	if (lookup->solicitations &&
	    (first->unanswered || lookup->solicitations >= SOLICITATIONS_PER_LOOKUP))
		return NULL;
	return pass->resolver->config.lid_from_sa ? ipv4_if_any(first) : &first->ip;
}

static int find_lid(struct pass *pass)
{
	const struct peer_entry *peer = pass->interface ? pass->interface->peer : NULL;
	const struct ibat_ip *ip = address_for_lid(pass);
	bool may_ask_sa = pass->resolver->config.lid_from_sa;
	const struct cached_path *path;

	if (!peer && pass->peer.lid)
		return 0;
	if (peer && heard_lately(pass, peer->lid_heard)) {
		rests_on(pass, peer->lid_heard);
		pass->lookup->learned_at.lid = peer->lid_heard.at;
		return 0;
	}
	path = may_ask_sa ? usable_sa_path(pass) : NULL;
	if (path) {
		pass->peer.lid = be16toh(path->record.dlid);
		pass->lookup->learned_at.lid = path->answered.at;
		pass->peer.needs_grh |= path_hop_limit(&path->record) > 0;
		return path->err;
	}
	if (ip)
		return confirm(pass, ip);
	if (may_ask_sa)
		return await_sa(pass);
	return peer ? -EHOSTDOWN : -ENXIO;
}

static int path_from_group(struct pass *pass)
{
	const struct umad_sa_mcmember_record *broadcast = &pass->resolver->config.partition->group;
	int outcome = pass->group || resolver_on_roce(&pass->resolver->config) ? 0 : find_lid(pass);

	if (!outcome)
		answer_from_group(pass->resolver, pass->lookup, &pass->peer,
				  pass->group ? pass->group : broadcast);
	return outcome;
}

static int path_from_either(struct pass *pass)
{
	const struct cached_path *path = usable_sa_path(pass);
	msec_t hold_off = pass->lookup->bulk ? BULK_FAILURE_HOLD_OFF : FAILURE_HOLD_OFF;
	struct path_spec spec = wanted_spec(pass);
	int outcome;

	if (path && !path->err)
		return take_sa_path(pass, path);
	outcome = path_from_group(pass);
	if (outcome == -ENXIO)
		return path ? path->err : await_sa(pass);
	if (outcome)
		return outcome;

	path = path_cache_find(&pass->resolver->paths, &spec);
	if (!path || !path->err || !stamp_fresh(&pass->resolver->time, path->answered, hold_off)) {
		pass->resolver->counters.path_cache_misses++;
		path_cache_fetch(&pass->resolver->paths, &spec, pass->lookup->user, NULL);
	}
	pass->lookup->valid_until =
		MIN(pass->lookup->valid_until, resolver_now(pass->resolver) + FAILURE_HOLD_OFF);
	return 0;
}

static enum path_source_setting source_for(const struct pass *pass)
{
	uint32_t flags = pass->lookup->query.flags;

	if (pass->group || resolver_on_roce(&pass->resolver->config) ||
	    flags & IBAT_QUERY_FROM_BROADCAST)
		return PATHS_FROM_BROADCAST;
	if (flags & IBAT_QUERY_FROM_SA)
		return PATHS_FROM_SA;
	if (pass->lookup->bulk &&
	    pass->resolver->config.settings->path_source == PATHS_FROM_BROADCAST)
		return PATHS_AUTO;
	return pass->resolver->config.settings->path_source;
}

static int take_steps(struct pass *pass)
{
	static int (*const aim[])(struct pass *) = {
		[IBAT_BY_IP] = aim_by_ip, [IBAT_BY_MAC] = aim_by_mac, [IBAT_BY_GID] = aim_by_gid
	};
	static int (*const build[])(struct pass *) = { [PATHS_FROM_BROADCAST] = path_from_group,
						       [PATHS_FROM_SA] = path_from_sa,
						       [PATHS_AUTO] = path_from_either };
	const struct ibat_query *query = &pass->lookup->query;
	bool address_only = query->flags & IBAT_QUERY_ADDRESS_ONLY;
	int outcome;

	if (!pass->resolver->self.up && !(address_only && query->by == IBAT_BY_MAC))
		return -ENETDOWN;
	/* Peers know this interface by one GID, and the SA's paths are for that one. */
	if (query->flags & IBAT_QUERY_GID_INDEX &&
	    query->gid_index != pass->resolver->self.gid_index)
		return -ENODATA;
	outcome = aim[query->by](pass);
	if (outcome)
		return outcome;
	if (!address_only)
		return build[source_for(pass)](pass);
	answer_with_address(pass->resolver, pass->lookup, &pass->peer);
	return 0;
}

static void run_pass(struct resolver *resolver, struct lookup *lookup,
		     const struct cached_path *fetched, bool first)
{
	struct pass pass = { .resolver = resolver, .lookup = lookup, .fetched = fetched };
	int outcome;

	pass.max_age = resolver_max_age(resolver);
	if (lookup->for_datapath || lookup->for_watch)
		pass.max_age = MAX(pass.max_age, DATAPATH_MIN_AGE);
	lookup->valid_until = resolver_now(resolver) + pass.max_age;
	lookup->learned_at = (struct lookup_times){ 0 };
	outcome = take_steps(&pass);
	resolver->counters.lookups_cached += first && !outcome && !lookup->for_datapath;
	if (outcome == WAITS_FOR_NEIGHBOUR) {
		bool known = peer_by_ip(&resolver->peers, &pass.to_solicit);
		int err = solicitation_start(&resolver->solicitations, &pass.to_solicit, known,
					     lookup);

		if (err)
			lookup_finish(resolver, lookup, err);
	} else if (outcome != WAITS_FOR_SA) {
		lookup_finish(resolver, lookup, outcome);
	}
	for (size_t i = 0; i < pass.to_verify_count; i++)
		solicitation_start(&resolver->solicitations, &pass.to_verify[i], true, NULL);
}

void lookup_resume(struct resolver *resolver, struct lookup *lookup,
		   const struct cached_path *fetched)
{
	run_pass(resolver, lookup, fetched, false);
}

void lookup_resume_solicited(struct resolver *resolver, struct lookup *lookup, int err)
{
	lookup->solicitations++;
	lookup->neighbour_confirmed = !err;
	/* A peer that is wanted by MAC or GID may have other addresses. */
	if (!err || (err == -EHOSTDOWN && lookup->query.by != IBAT_BY_IP))
		lookup_resume(resolver, lookup, NULL);
	else
		lookup_finish(resolver, lookup, err);
}

void lookup_start(struct resolver *resolver, struct lookup *lookup)
{
	resolver->counters.lookups += !lookup->for_datapath;
	lookup->started_at = resolver_now(resolver);
	lookup->neighbour_confirmed = false;
	lookup->solicitations = 0;
	run_pass(resolver, lookup, NULL, true);
}
