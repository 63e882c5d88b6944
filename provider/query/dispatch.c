// SPDX-License-Identifier: MIT
#include "provider/query/dispatch.h"

#include <errno.h>
#include <stdio.h>

#include "common/cause.h"
#include "provider/query/choose.h"
#include "provider/resolve/path_cache.h"
#include "provider/resolve/solicit.h"

#define SL_MAX 15
#define QOS_CLASS_MAX 0xfff
/* Ends a lookup without a deadline whose own route never stops changing. */
#define CHOICES_MAX 8

#define FLAGS_KNOWN                                                                \
	(IBAT_QUERY_ADDRESS_ONLY | IBAT_QUERY_NO_WAIT | IBAT_QUERY_FROM_SA |       \
	 IBAT_QUERY_FROM_BROADCAST | IBAT_QUERY_FRESH | IBAT_QUERY_ADAPTER |       \
	 IBAT_QUERY_SERVICE_ID | IBAT_QUERY_QOS_CLASS | IBAT_QUERY_TRAFFIC_CLASS | \
	 IBAT_QUERY_SERVICE_LEVEL | IBAT_QUERY_GID_INDEX | IBAT_QUERY_FABRIC_SL |  \
	 IBAT_QUERY_KNOWN_ONLY | IBAT_QUERY_CONFIRM)

int dispatch_check_options(const struct ibat_query *query, struct why *why)
{
	uint32_t flags = query->flags;

	if (query->by > IBAT_BY_GID || flags & ~(uint32_t)FLAGS_KNOWN)
		return fail(why, -EOPNOTSUPP,
			    "the query is of a kind, or has flags, that provider "
			    "version " IBAT_VERSION " does not know");
	if (flags & IBAT_QUERY_FROM_SA && flags & IBAT_QUERY_FROM_BROADCAST)
		return fail(why, -EINVAL, "a path comes from the SA or from the group, not both");
	if (flags & IBAT_QUERY_CONFIRM && flags & (IBAT_QUERY_NO_WAIT | IBAT_QUERY_KNOWN_ONLY))
		return fail(why, -EINVAL, "a query that confirms its peer has to wait for it");
	if (flags & IBAT_QUERY_SERVICE_LEVEL && query->service_level > SL_MAX)
		return fail(why, -EINVAL, "a service level is 0 to %u", SL_MAX);
	if (flags & IBAT_QUERY_QOS_CLASS && query->qos_class > QOS_CLASS_MAX)
		return fail(why, -EINVAL, "a QoS class is 0 to %u", QOS_CLASS_MAX);
	return 0;
}

int dispatch_check_query(const struct ibat_query *query, struct why *why)
{
	int err = dispatch_check_options(query, why);

	if (err)
		return err;
	if (query->by == IBAT_BY_GID && gid_is_zero(&query->gid))
		return fail(why, -EINVAL, "the query has no destination GID");
	if (query->by != IBAT_BY_IP)
		return 0;
	if (ip_is_unspecified(&query->destination))
		return fail(why, -EINVAL, "the query has no destination address");
	if (!ip_is_unspecified(&query->source) &&
	    ip_is_v4(&query->source) != ip_is_v4(&query->destination))
		return fail(why, -EINVAL, "source and destination are of different IP families");
	return 0;
}

static struct address_text destination_text(const struct ibat_query *query)
{
	if (query->by == IBAT_BY_MAC)
		return mac_text(&query->mac);
	return query->by == IBAT_BY_GID ? gid_text(&query->gid) : ip_text(&query->destination);
}

static bool is_for_group(const struct ibat_query *query)
{
	if (query->by == IBAT_BY_MAC)
		return mac_is_multicast(&query->mac);
	return query->by == IBAT_BY_GID ? gid_is_multicast(&query->gid)
					: ip_is_multicast(&query->destination);
}

/* What the cause's own sentence leaves out. */
static void explain(const struct dispatch *dispatch, int err, struct why *why)
{
	const struct adapter *adapter = dispatch->adapter;
	const struct lookup *lookup = &dispatch->lookup;
	bool limited = adapter->partition && !(adapter->partition->pkey & PKEY_FULL_MEMBER);

	why_set(why, "cannot resolve %s on %s: %s", destination_text(&lookup->query).chars,
		adapter->settings.interface, cause_sentence(cause_from_errno(err)));
	if (err == -ENXIO && is_for_group(&lookup->query))
		why_set(why, "cannot resolve %s on %s: that multicast group has not been joined",
			destination_text(&lookup->query).chars, adapter->settings.interface);
	else if (err == -ENETDOWN && *adapter->why.text)
		why_set(why, "%s: %s", why->text, adapter->why.text);
	else if (err == -ENETUNREACH && lookup->kind == DESTINATION_BEHIND_GATEWAY)
		why_set(why, "%s, but behind the gateway %s", why->text,
			ip_text(&lookup->gateway).chars);
	else if ((err == -EHOSTDOWN || err == -EHOSTUNREACH) && limited)
		why_set(why,
			"%s; this port is a limited member of partition 0x%04x, and two limited "
			"members cannot talk",
			why->text, adapter->partition->pkey | PKEY_FULL_MEMBER);
	else if (err == -ENOBUFS)
		why_set(why,
			"%s: an adapter asks for at most %u neighbours and %u paths at once, "
			"and one user for %u neighbours and %u paths",
			why->text, SOLICITATIONS_MAX, RESOLVER_PATHS_MAX,
			SOLICITATIONS_PER_USER_MAX, SA_QUEUED_PER_USER_MAX);
	else if (err == -ENXIO && lookup->query.by == IBAT_BY_GID && adapter->resolver)
		why_set(why,
			"%s; only the SA can give a path to a GID from which no packet has arrived",
			why->text);
}

static void complete_answer(struct dispatch *dispatch)
{
	const struct port_identity *port = port_identity(dispatch->adapter->port);
	struct ibat_path *path = &dispatch->lookup.path;

	path->adapter = dispatch->adapter->number;
	path->port_guid = port->port_guid;
	path->port_number = port->number;
	if (ip_is_unspecified(&path->local))
		path->local = dispatch->lookup.query.source;
	snprintf(path->device, sizeof(path->device), "%s", port->device);
	if (!dispatch->for_watch && !dispatch->dlid)
		answer_writer_put(dispatch->set->answers, &dispatch->asked, path,
				  dispatch->lookup.valid_until,
				  clock_now(dispatch->set->runtime->clock));
}

static void finish(struct dispatch *dispatch, int err, const struct why *why)
{
	timer_cancel(dispatch->set->runtime->clock, &dispatch->deadline);
	dispatch->done(dispatch, err, why);
}

static void conclude(struct dispatch *dispatch, int err)
{
	struct why why;

	if (err)
		explain(dispatch, err, &why);
	else
		complete_answer(dispatch);
	finish(dispatch, err, err ? &why : NULL);
}

static void ask(struct dispatch *dispatch, struct adapter *adapter)
{
	dispatch->adapter = adapter;
	adapter->ops->lookup(adapter, &dispatch->lookup);
}

/* Whether this adapter's failure leaves open that another has the peer. */
static bool is_inconclusive(const struct dispatch *dispatch, int err)
{
	const struct ibat_query *query = &dispatch->lookup.query;
	struct resolver *resolver = dispatch->adapter->resolver;

	if (query->by == IBAT_BY_MAC &&
	    (mac_is_zero(&query->mac) || (resolver && resolver_knows(resolver, &query->mac))))
		return false;
	return err == -ENXIO || err == -ENETDOWN;
}

static void on_lookup(struct lookup *lookup, int err);

static void choose_and_ask(struct dispatch *dispatch, uid_t user);

static void stop_confirming(struct lookup *lookup)
{
	struct dispatch *dispatch = container_of(lookup, struct dispatch, lookup);

	timer_cancel(dispatch->set->runtime->clock, &dispatch->confirmation_timer);
}

static void on_confirmation_due(struct timer *timer)
{
	struct dispatch *dispatch = container_of(timer, struct dispatch, confirmation_timer);

	dispatch->choices--; /* the route has not made it choose again */
	choose_and_ask(dispatch, dispatch->lookup.user);
}

static void confirm_and_ask(struct dispatch *dispatch, struct adapter *adapter)
{
	int pause = confirmation_step(&dispatch->confirmation, adapter, &dispatch->lookup);

	if (pause > 0) {
		dispatch->adapter = NULL;
		dispatch->lookup.cancel = stop_confirming;
		dispatch->confirmation_timer.fire = on_confirmation_due;
		timer_arm(dispatch->set->runtime->clock, &dispatch->confirmation_timer,
			  (msec_t)pause);
	} else if (pause) {
		dispatch->adapter = adapter;
		conclude(dispatch, pause);
	} else {
		ask(dispatch, adapter);
	}
}

static void choose_and_ask(struct dispatch *dispatch, uid_t user)
{
	struct adapter *adapter = NULL;
	struct why why;
	int err;

	dispatch->lookup =
		(struct lookup){ .query = dispatch->asked, .user = user, .done = on_lookup };
	dispatch->lookup.for_watch = dispatch->for_watch;
	dispatch->lookup.dlid = dispatch->dlid;
	dispatch->generation = dispatch->set->generation;
	if (dispatch->choices++ < CHOICES_MAX)
		err = choose_adapter(dispatch->set, &dispatch->lookup, &adapter, &why);
	else
		err = fail(&why, -ENETUNREACH, "the route to %s changed %u times during the lookup",
			   destination_text(&dispatch->asked).chars, CHOICES_MAX);
	if (err)
		finish(dispatch, err, &why);
	else
		confirm_and_ask(dispatch, adapter);
}

/* A change that leaves the choice as it was costs the lookup no second wait. */
static bool is_outdated(struct dispatch *dispatch)
{
	return dispatch->generation != dispatch->set->generation &&
	       !choice_holds(dispatch->set, &dispatch->asked, &dispatch->lookup, dispatch->adapter);
}

static void on_lookup(struct lookup *lookup, int err)
{
	struct dispatch *dispatch = container_of(lookup, struct dispatch, lookup);
	struct adapter *next = is_inconclusive(dispatch, err)
				       ? choose_next_adapter(dispatch->adapter, &lookup->query)
				       : NULL;

	if (err != -ECANCELED && is_outdated(dispatch))
		choose_and_ask(dispatch, lookup->user);
	else if (next)
		ask(dispatch, next);
	else
		conclude(dispatch, err);
}

static void on_deadline(struct timer *timer)
{
	struct dispatch *dispatch = container_of(timer, struct dispatch, deadline);
	struct why why;

	lookup_cancel(&dispatch->lookup);
	if (dispatch->adapter) {
		conclude(dispatch, -ETIME);
		return;
	}
	why_set(&why, "cannot resolve %s: the neighbour did not answer before the timeout",
		destination_text(&dispatch->asked).chars);
	finish(dispatch, -ETIME, &why);
}

void dispatch_start(struct dispatch *dispatch, struct adapter_set *set,
		    const struct ibat_query *query, uid_t user,
		    void (*done)(struct dispatch *dispatch, int err, const struct why *why))
{
	struct why why;
	int err = dispatch_check_query(query, &why);

	*dispatch = (struct dispatch){
		.done = done, .asked = *query, .set = set, .deadline.fire = on_deadline
	};
	if (err) {
		done(dispatch, err, &why);
		return;
	}
	if (query->timeout_ms)
		timer_arm(set->runtime->clock, &dispatch->deadline, query->timeout_ms);
	choose_and_ask(dispatch, user);
}

void dispatch_start_for_watch(struct dispatch *dispatch, struct adapter_set *set,
			      const struct ibat_query *query, uid_t user,
			      void (*done)(struct dispatch *dispatch, int err,
					   const struct why *why))
{
	*dispatch =
		(struct dispatch){ .done = done, .asked = *query, .set = set, .for_watch = true };
	dispatch->asked.flags &=
		~(uint32_t)(IBAT_QUERY_FRESH | IBAT_QUERY_CONFIRM | IBAT_QUERY_NO_WAIT);
	choose_and_ask(dispatch, user);
}

void dispatch_start_by_lid(struct dispatch *dispatch, struct adapter_set *set,
			   const struct ibat_query *query, uint16_t dlid, uid_t user,
			   void (*done)(struct dispatch *dispatch, int err, const struct why *why))
{
	*dispatch = (struct dispatch){ .done = done, .asked = *query, .dlid = dlid, .set = set };
	choose_and_ask(dispatch, user);
}

void dispatch_cancel(struct dispatch *dispatch)
{
	timer_cancel(dispatch->set->runtime->clock, &dispatch->deadline);
	lookup_cancel(&dispatch->lookup);
}

int dispatch_forget(struct adapter_set *set, const struct ibat_query *query, struct why *why)
{
	struct lookup lookup = { .query = *query };
	struct adapter *adapter;
	int err;

	lookup.query.by = IBAT_BY_MAC;
	err = choose_adapter(set, &lookup, &adapter, why);
	if (err)
		return err;
	if (!adapter->resolver || resolver_forget(adapter->resolver, &query->mac))
		return fail(why, -ENXIO, "no known peer has the MAC address %s",
			    mac_text(&query->mac).chars);
	return 0;
}
