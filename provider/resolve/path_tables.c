// SPDX-License-Identifier: MIT
#include "provider/resolve/path_tables.h"

#include <errno.h>
#include <sys/param.h>

#include "common/util.h"
#include "provider/base/fair_share.h"
#include "provider/base/limits.h"

/* Another try makes the SA compute the whole table again, so SaTimeout's default is too short. */
#define TABLE_TIMEOUT_MIN 5000
#define TABLE_RETRIES 5
#define MINUTE ((msec_t)60 * MSEC_PER_SEC)

/*
 * A single query is two packets, and a port in a table a third of one. But the SA computes every
 * path of a table, so it has to save clearly more than it costs.
 */
#define PORTS_PER_PEER_MAX 4
/* Below this there is little to save, and too few LIDs have been seen to judge the subnet by. */
#define PEERS_MIN 16

static msec_t max_age(const struct path_tables *tables)
{
	return (msec_t)tables->cache->config->settings->path_cache_timeout * MSEC_PER_SEC;
}

static void finish(struct lookup *lookup, const struct path_table *table, int err)
{
	if (!err) {
		container_of(lookup, struct prefetch, lookup)->paths = table->paths;
		lookup->valid_until = table->answered.at + max_age(table->tables);
	}
	lookup->done(lookup, err);
}

static int check_records(const struct sa_records *records)
{
	if (records->count > RESOLVER_PATHS_MAX)
		return -EOVERFLOW;
	for (size_t i = 0; i < records->count; i++) {
		struct ibat_path_record record = sa_record_at(records, i).path;

		if (!path_leads_to_a_port(&record) || gid_is_zero(&record.dgid))
			return -EBADMSG;
	}
	return 0;
}

static bool is_since(const struct path_table *table, struct stamp stamp)
{
	return stamp.epoch == table->tables->cache->time->epoch && stamp.at > table->asked_at;
}

/* A long table is a while on its way, and must not undo what has been learned meanwhile. */
static bool is_overtaken(const struct path_table *table, const struct path_spec *spec, uint16_t lid)
{
	struct path_cache *cache = table->tables->cache;
	const struct cached_path *path = path_cache_find(cache, spec);
	const struct peer_entry *peer = peer_by_gid(table->tables->peers, &spec->dgid);

	return (path && !path->err && is_since(table, path->answered)) ||
	       (peer && is_since(table, peer->lid_heard) &&
		!lids_of_one_port(cache->config, lid, peer->lid));
}

static void store(struct path_table *table, const struct sa_records *records)
{
	struct path_tables *tables = table->tables;
	struct path_spec spec = table->spec;

	for (size_t i = 0; i < records->count; i++) {
		struct ibat_path_record record = sa_record_at(records, i).path;

		spec.dgid = record.dgid;
		if (!is_overtaken(table, &spec, be16toh(record.dlid)))
			path_cache_store(tables->cache, &spec, &record);
	}
	table->answered = stamp_now(tables->cache->time);
	tables->partition_size = table->paths = (uint32_t)records->count;
	tables->counters.path_tables++;
	tables->counters.paths_prefetched += records->count;
}

static void on_table(struct sa_request *request, int err, const union sa_record *first)
{
	struct path_table *table = container_of(request, struct path_table, request);
	const struct resolver_config *config = table->tables->cache->config;
	struct lookup *lookup;

	if (!err)
		err = check_records(&request->records);
	if (err == -EOVERFLOW)
		limit_reached(
			config->runtime, LIMIT_TABLE_SIZE, config->settings->interface,
			"the SA's table of paths was not used: it was cut short, or is over the "
			"limit of %u paths",
			RESOLVER_PATHS_MAX);
	if (!err)
		store(table, &request->records);
	while ((lookup = waiters_take(&table->waiters)))
		finish(lookup, table, err);
}

/* A subnet manager hands LIDs out from the bottom, so the highest one says how many there are. */
static uint32_t ports_expected(const struct path_tables *tables)
{
	const struct port_attr *port = resolver_port(tables->cache->config);
	uint16_t highest = MAX(port->lid, port->sm_lid);
	const struct peer_entry *peer;

	if (tables->partition_size)
		return tables->partition_size;
	DL_FOREACH(tables->peers->peers, peer)
		highest = MAX(highest, peer->latest_lid);
	return (uint32_t)highest >> port->lmc;
}

static bool is_worth_a_table(const struct path_tables *tables, uint32_t peers)
{
	return !peers ||
	       (peers >= PEERS_MIN && peers >= ports_expected(tables) / PORTS_PER_PEER_MAX);
}

static struct path_table *find(struct path_tables *tables, const struct path_spec *spec)
{
	for (size_t i = 0; i < PATH_TABLES_MAX; i++)
		if (tables->slots[i].tables && !memcmp(&tables->slots[i].spec, spec, sizeof(*spec)))
			return &tables->slots[i];
	return NULL;
}

/* The one that was asked for longest ago; NULL if the user may ask for no more. */
static struct path_table *idle_slot(struct path_tables *tables, uid_t user)
{
	struct path_table *oldest = NULL;
	unsigned int own = 0;

	for (size_t i = 0; i < PATH_TABLES_MAX; i++) {
		struct path_table *table = &tables->slots[i];

		if (table->request.transaction)
			own += table->user == user;
		else if (!oldest || table->asked_at < oldest->asked_at)
			oldest = table;
	}
	return own < PATH_TABLES_PER_USER_MAX ? oldest : NULL;
}

/* Counts a table against the user for a minute. False if there have been too many. */
static bool charge(struct path_tables *tables, uid_t user)
{
	const struct resolver_config *config = tables->cache->config;
	msec_t now = clock_now(tables->cache->time->clock);
	struct table_charge *expired = NULL;
	unsigned int own = 0;

	for (size_t i = 0; i < PATH_TABLES_A_MINUTE; i++) {
		if (tables->charges[i].until <= now)
			expired = &tables->charges[i];
		else
			own += tables->charges[i].user == user;
	}
	if (expired && own < PATH_TABLES_A_MINUTE_PER_USER) {
		*expired = (struct table_charge){ user, now + MINUTE };
		return true;
	}
	limit_reached(config->runtime, LIMIT_PATH_TABLES, config->settings->interface,
		      "a prefetch of user %u was refused: the limit is %u tables of paths a minute "
		      "for unprivileged users, and %u for one of them",
		      user, PATH_TABLES_A_MINUTE, PATH_TABLES_A_MINUTE_PER_USER);
	return false;
}

static int ask(struct path_table *table, uid_t user)
{
	const struct path_cache *cache = table->tables->cache;
	const struct partition *partition = cache->config->partition;
	struct sa_retry_policy retry = {
		MAX(cache->config->settings->sa_timeout, TABLE_TIMEOUT_MIN), TABLE_RETRIES
	};
	struct sa_query query =
		sa_ask_all_paths(&cache->self->address.gid, partition->pkey, &table->spec);

	table->user = user;
	table->asked_at = clock_now(cache->time->clock);
	table->request.done = on_table;
	return sa_submit_for(port_sa(partition->port), user, &table->request, &query, retry);
}

/* known is the slot that has this spec, if any has. */
static int await_table(struct path_tables *tables, struct path_table *known,
		       const struct path_spec *spec, struct lookup *lookup)
{
	const struct resolver_config *config = tables->cache->config;
	struct path_table *table = known;

	if (!known || !known->request.transaction) {
		struct path_table *idle = idle_slot(tables, lookup->user);
		int err;

		if (!idle) {
			limit_reached(
				config->runtime, LIMIT_PATH_TABLES, config->settings->interface,
				"a prefetch of user %u was refused: the limit is %u tables of "
				"paths at once, and %u for one user",
				lookup->user, PATH_TABLES_MAX, PATH_TABLES_PER_USER_MAX);
			return -ENOBUFS;
		}
		if (!user_is_privileged(lookup->user) && !charge(tables, lookup->user))
			return -EDQUOT;
		if (!known) {
			table = idle;
			*table = (struct path_table){ .spec = *spec, .tables = tables };
		}
		err = ask(table, lookup->user);
		if (err == -ENOMEM)
			out_of_memory(config->runtime, "a prefetch was refused");
		if (err)
			return err;
	}
	waiters_add(&table->waiters, lookup);
	return 0;
}

static int check_adapter(const struct path_tables *tables)
{
	if (!port_sa(tables->cache->config->partition->port))
		return -ENOLINK;
	if (!tables->cache->self->up)
		return -ENETDOWN;
	return max_age(tables) ? 0 : -EINVAL;
}

void path_tables_prefetch(struct path_tables *tables, struct prefetch *prefetch)
{
	struct lookup *lookup = &prefetch->lookup;
	struct path_spec spec =
		path_spec_for(tables->cache, &(struct ibat_gid){ { 0 } }, &lookup->query);
	struct path_table *known = find(tables, &spec);
	int err = check_adapter(tables);

	if (err) {
		lookup->done(lookup, err);
	} else if (known && !(lookup->query.flags & IBAT_QUERY_FRESH) &&
		   stamp_fresh(tables->cache->time, known->answered, max_age(tables) / 2)) {
		prefetch->reused = true;
		finish(lookup, known, 0);
	} else if (!is_worth_a_table(tables, prefetch->peers)) {
		lookup->done(lookup, 0);
	} else {
		err = await_table(tables, known, &spec, lookup);
		if (err)
			lookup->done(lookup, err);
	}
}

void path_tables_take_waiters(struct path_tables *tables, struct lookup **waiters)
{
	for (size_t i = 0; i < PATH_TABLES_MAX; i++) {
		struct path_table *table = &tables->slots[i];

		sa_cancel(&table->request);
		waiters_move(&table->waiters, waiters);
		stamp_mark_stale(&table->answered);
	}
}

void path_tables_counters(const struct path_tables *tables, struct counter_sink *sink)
{
	const struct path_table_counters *counters = &tables->counters;

	PATH_TABLE_COUNTERS(COUNTER_PUT)
}
