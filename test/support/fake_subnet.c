// SPDX-License-Identifier: MIT
#include "test/support/fake_subnet.h"

#include <infiniband/umad_sa_mcm.h>
#include <stdlib.h>
#include <utlist.h>

#include "common/path_record.h"
#include "provider/resolve/resolver_handover.h"
#include "test/support/unit.h"

#define PATH_WITH_SERVICE_ID 3
#define QPN_FIRST 0x400
#define LOOKUP_LONGEST 120000

/* An SA's reply, or with host set an ARP reply, on its way to us. */
struct fake_delivery {
	struct timer timer;
	struct fake_subnet *subnet;
	struct umad_sa_packet mad;
	size_t length;
	unsigned int host;
	struct fake_delivery *prev, *next;
};

static bool chance(struct fake_subnet *subnet, unsigned int percent)
{
	return unit_random(&subnet->time.seed) % 100 < percent;
}

struct ibat_mac fake_subnet_hear(struct fake_subnet *subnet, unsigned int host)
{
	const struct fake_host *sender = &subnet->hosts[host];
	struct peer_origin origin = { .lid = subnet->lids_unheard ? 0 : sender->lid };
	struct peer peer = { 0 };

	resolver_learn(subnet->resolver, &sender->ip, &sender->address, origin, &peer);
	return peer.mac;
}

static void deliver(struct timer *timer)
{
	struct fake_delivery *delivery = container_of(timer, struct fake_delivery, timer);
	struct fake_subnet *subnet = delivery->subnet;

	DL_DELETE(subnet->deliveries, delivery);
	if (delivery->host)
		fake_subnet_hear(subnet, delivery->host);
	else
		port_receive_mad(subnet->port, &delivery->mad, delivery->length);
	free(delivery);
}

static struct fake_delivery *post(struct fake_subnet *subnet, msec_t delay)
{
	/* Not malloc() or calloc(), which a test may make fail for the provider. */
	struct fake_delivery *delivery = reallocarray(NULL, 1, sizeof(*delivery));

	REQUIRE(delivery);
	*delivery = (struct fake_delivery){ .timer.fire = deliver, .subnet = subnet };
	DL_APPEND(subnet->deliveries, delivery);
	timer_arm(&subnet->time.clock, &delivery->timer, delay);
	return delivery;
}

static struct fake_host *host_with_gid(struct fake_subnet *subnet, const struct ibat_gid *gid)
{
	for (size_t i = 1; i < FAKE_HOSTS; i++)
		if (gid_equal(&subnet->hosts[i].address.gid, gid))
			return &subnet->hosts[i];
	return NULL;
}

static unsigned int answer_path(struct fake_subnet *subnet, uint64_t components,
				struct ibat_path_record *path)
{
	const struct fake_host *host = host_with_gid(subnet, &path->dgid);

	if (!host || host->dead)
		return UMAD_SA_STATUS_NO_RECORDS;
	path->slid = htobe16(subnet->attr.lid);
	path->dlid = htobe16(host == &subnet->hosts[1] ? subnet->attr.lid : host->lid);
	path->mtu = code_exactly(mtu_code(4096));
	path->rate = code_exactly(rate_code(100000));
	path_set_sl(path, components & PATH_WITH_SERVICE_ID ? FAKE_SERVICE_SL : FAKE_PATH_SL);
	return 0;
}

static struct fake_group *find_group(struct fake_subnet *subnet, const struct ibat_gid *mgid)
{
	for (size_t i = 0; i < FAKE_GROUPS; i++)
		if (gid_equal(member_mgid(&subnet->groups[i].record), mgid))
			return &subnet->groups[i];
	return NULL;
}

static unsigned int answer_join(struct fake_subnet *subnet, uint64_t components,
				struct umad_sa_mcmember_record *member)
{
	struct fake_group *group = find_group(subnet, member_mgid(member));
	uint8_t state = member->scope_state & 0xf;

	if (subnet->sa_lacks_send_only_full && state & UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER)
		return UMAD_SA_STATUS_REQ_INVALID;
	if (!group) {
		subnet->joins_of_absent_groups++;
		if (!(state & (UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER |
			       UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER)) ||
		    subnet->sa_forbids_creation)
			return UMAD_SA_STATUS_REQ_INVALID;
		if (!(components & UMAD_SA_MCM_COMP_MASK_QKEY))
			return UMAD_SA_STATUS_INSUF_COMPS;
		group = find_group(subnet, &(struct ibat_gid){ { 0 } });
		REQUIRE(group);
		group->record = *member;
		group->record.mlid = htobe16((uint16_t)(0xc000 + (group - subnet->groups)));
	}
	if (mtu_bytes(group->record.mtu) > subnet->attr.mtu ||
	    rate_mbps(group->record.rate) > subnet->attr.rate_mbps)
		return UMAD_SA_STATUS_REQ_INVALID;
	group->join_state |= state;
	*member = group->record;
	member->scope_state = group->join_state;
	return 0;
}

static unsigned int answer_member(struct fake_subnet *subnet, const struct umad_sa_packet *mad,
				  struct umad_sa_mcmember_record *member)
{
	struct fake_group *group = find_group(subnet, member_mgid(member));
	uint64_t components = be64toh(mad->comp_mask);
	uint8_t state = member->scope_state & 0xf;

	if (mad->mad_hdr.method == UMAD_METHOD_SET)
		return answer_join(subnet, components, member);
	if (mad->mad_hdr.method == UMAD_SA_METHOD_DELETE) {
		if (!group || state & ~group->join_state)
			return UMAD_SA_STATUS_REQ_INVALID;
		group->join_state &= (uint8_t)~state;
		return 0;
	}
	if (!group || (components & UMAD_SA_MCM_COMP_MASK_PORT_GID && !group->join_state))
		return UMAD_SA_STATUS_NO_RECORDS;
	*member = group->record;
	return 0;
}

/* OpenSM gives a port without the SA's key one record for a group, however many members it has. */
static size_t make_table(struct umad_sa_packet *reply, unsigned int *status)
{
	size_t length = offsetof(struct umad_sa_packet, data);

	reply->rmpp_hdr = (struct umad_rmpp_hdr){ .rmpp_version = UMAD_RMPP_VERSION,
						  .rmpp_type = 1,
						  .rmpp_rtime_flags = 7, /* active, first, last */
						  .seg_num = htobe32(1) };
	if (*status == UMAD_SA_STATUS_NO_RECORDS) {
		*status = 0;
		return length;
	}
	reply->attr_offset = htobe16(7);
	return length + 56;
}

/* The kernel drops a reply whose request has timed out. */
static void post_reply(struct fake_subnet *subnet, const struct umad_sa_packet *reply,
		       size_t length, msec_t timeout)
{
	msec_t delay =
		subnet->sa_latency + 1 + unit_random(&subnet->time.seed) % subnet->latest_reply;
	struct fake_delivery *delivery;

	if (delay > timeout)
		return;
	delivery = post(subnet, delay);
	delivery->mad = *reply;
	delivery->length = length;
}

/* It also refuses a request whose TID is outstanding. */
static bool is_outstanding(const struct fake_subnet *subnet, const struct umad_sa_packet *mad)
{
	const struct fake_delivery *delivery;

	DL_FOREACH(subnet->deliveries, delivery)
		if (delivery->length &&
		    (uint32_t)be64toh(delivery->mad.mad_hdr.tid) == be64toh(mad->mad_hdr.tid))
			return true;
	return false;
}

static int send_mad(struct port_driver *driver, const struct port_attr *attr,
		    const struct umad_sa_packet *mad, msec_t timeout)
{
	struct fake_subnet *subnet = container_of(driver, struct fake_subnet, driver);
	bool is_path = be16toh(mad->mad_hdr.attr_id) == UMAD_SA_ATTR_PATH_REC;
	struct umad_sa_packet reply = *mad;
	unsigned int status = UMAD_SA_STATUS_NO_RESOURCES;
	size_t length = sizeof(reply);
	union sa_record record;

	REQUIRE(!is_outstanding(subnet, mad));
	subnet->last_mad = *mad;
	subnet->mads++;
	subnet->path_queries += is_path;
	subnet->joins += mad->mad_hdr.method == UMAD_METHOD_SET;
	if (subnet->sa_dead || chance(subnet, subnet->loss_percent / 2))
		return 0;
	if (!is_path && mad->mad_hdr.method == UMAD_METHOD_GET) /* as mlx4 does with SR-IOV */
		return 0;

	memcpy(&record, mad->data, sizeof(record));
	if (!subnet->sa_busy)
		status = is_path ? answer_path(subnet, be64toh(mad->comp_mask), &record.path)
				 : answer_member(subnet, mad, &record.member);
	memcpy(reply.data, &record, sizeof(record));
	if (mad->mad_hdr.method == UMAD_SA_METHOD_GET_TABLE)
		length = make_table(&reply, &status);
	reply.mad_hdr.method |= UMAD_METHOD_RESP_MASK;
	reply.mad_hdr.status = htobe16((uint16_t)(status << 8));
	reply.mad_hdr.tid |= htobe64(7ULL << 32); /* the kernel's half */
	if (subnet->replies_lost || chance(subnet, subnet->loss_percent / 2))
		return 0;
	do
		post_reply(subnet, &reply, length, timeout);
	while (chance(subnet, subnet->repeat_percent));
	return 0;
}

static bool kernel_uses(struct port_driver *driver, uint16_t pkey)
{
	return container_of(driver, struct fake_subnet, driver)->kernel_present;
}

static void close_driver(struct port_driver *driver)
{
}

static void solicit(struct neighbour_backend *backend, const struct ibat_ip *target)
{
	struct fake_subnet *subnet = container_of(backend, struct fake_subnet, backend);

	subnet->solicitations++;
	for (unsigned int i = 2; i < FAKE_HOSTS; i++)
		if (ip_equal(&subnet->hosts[i].ip, target) && !subnet->hosts[i].dead)
			post(subnet, 1)->host = i;
}

static int set_path(struct neighbour_backend *backend, const struct peer *peer,
		    const struct ibat_path_record *path, msec_t recheck_at)
{
	struct fake_subnet *subnet = container_of(backend, struct fake_subnet, backend);
	struct fake_host *host = host_with_gid(subnet, &peer->address.gid);

	REQUIRE(host);
	host->sent_to = *peer;
	host->path = *path;
	host->recheck_at = recheck_at;
	host->paths_set++;
	return 0;
}

static void remove_path(struct neighbour_backend *backend, const struct ibat_mac *mac)
{
	struct fake_subnet *subnet = container_of(backend, struct fake_subnet, backend);

	for (struct fake_host *host = subnet->hosts; host < subnet->hosts + FAKE_HOSTS; host++) {
		if (mac_equal(&host->sent_to.mac, mac)) {
			host->recheck_at = 0;
			host->paths_removed++;
		}
	}
}

static void peer_changed(struct neighbour_backend *backend, const struct peer *before,
			 const struct peer *after)
{
}

static void on_partition(struct partition *partition, bool stale)
{
	struct fake_subnet *subnet = container_of(partition, struct fake_subnet, partition);
	struct resolver_self self = {
		.up = partition->state == PARTITION_UP,
		.mac = { { 0, 2, 0, 0, 0, 1 } },
		.address = subnet->hosts[1].address,
	};

	resolver_update(subnet->resolver, &self, stale);
}

struct fake_subnet *fake_subnet_create(uint64_t seed)
{
	struct fake_subnet *subnet = calloc(1, sizeof(*subnet));

	REQUIRE(subnet);
	fake_clock_init(&subnet->time, seed);
	subnet->latest_reply = 1;
	subnet->settings = (struct settings){ .path_cache_timeout = 300,
					      .sa_timeout = 1000,
					      .sa_retries = 10,
					      .join_retries = 50,
					      .partition_key = SETTING_UNSET,
					      .service_level = SETTING_UNSET,
					      .traffic_class = SETTING_UNSET };
	for (unsigned int i = 1; i < FAKE_HOSTS; i++) {
		struct ibat_gid gid = test_gid("fe80::2:0:0:0");

		gid.raw[15] = (uint8_t)i;
		subnet->hosts[i].ip = ip_from_v4(htobe32(0xc0000200 + i));
		subnet->hosts[i].address = ipoib_address_make(QPN_FIRST + i, &gid);
		subnet->hosts[i].lid = (uint16_t)i;
	}
	subnet->attr = (struct port_attr){ .state = PORT_ACTIVE,
					   .gid = subnet->hosts[1].address.gid,
					   .mtu = 2048,
					   .rate_mbps = 100000,
					   .lid = 1,
					   .sm_lid = 1000,
					   .pkey_count = 2,
					   .pkeys = { PKEY_DEFAULT } };
	subnet->groups[0].record =
		(struct umad_sa_mcmember_record){ .qkey = htobe32(IPOIB_QKEY_DEFAULT),
						  .mlid = htobe16(0xc000),
						  .pkey = htobe16(PKEY_DEFAULT),
						  .mtu = 0x84,
						  .rate = 0x83,
						  .pkt_life = 0x92 };
	member_set_mgid(&subnet->groups[0].record, mgid_broadcast(PKEY_DEFAULT));
	subnet->driver = (struct port_driver){ .send_mad = send_mad,
					       .kernel_uses = kernel_uses,
					       .close = close_driver };
	subnet->backend = (struct neighbour_backend){ .solicit = solicit,
						      .peer_changed = peer_changed,
						      .set_path = set_path,
						      .remove_path = remove_path };
	return subnet;
}

static void open_port(struct fake_subnet *subnet)
{
	REQUIRE(!port_create(&subnet->time.runtime, &(struct port_identity){ .number = 1 },
			     &subnet->driver, &subnet->port));
}

static void open_adapter(struct fake_subnet *subnet, enum member_role role)
{
	struct resolver_config config = { .runtime = &subnet->time.runtime,
					  .settings = &subnet->settings,
					  .partition = &subnet->partition,
					  .backend = &subnet->backend,
					  .lid_from_sa = role == MEMBER_OBSERVER,
					  .answers = subnet->answers };

	partition_open(&subnet->partition, subnet->port, subnet->settings.partition_key, role,
		       &subnet->settings, on_partition);
	REQUIRE(!resolver_create(&config, &subnet->resolver));
}

static void close_adapter_and_port(struct fake_subnet *subnet)
{
	resolver_destroy(subnet->resolver);
	partition_close(&subnet->partition);
	port_destroy(subnet->port);
}

void fake_subnet_start(struct fake_subnet *subnet, enum member_role role)
{
	open_port(subnet);
	open_adapter(subnet, role);
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 100);
}

void fake_subnet_save(const struct fake_subnet *subnet, struct handover_writer *writer)
{
	port_save(subnet->port, writer);
	resolver_save(subnet->resolver, writer);
}

void fake_subnet_resume(struct fake_subnet *subnet, struct handover_section state)
{
	close_adapter_and_port(subnet);
	open_port(subnet);
	fake_subnet_event(subnet, false);
	port_restore(subnet->port, state);
	open_adapter(subnet, subnet->partition.membership.role);
	resolver_restore(subnet->resolver, state);
	on_partition(&subnet->partition, false);
	port_catch_up(subnet->port);
}

void fake_subnet_destroy(struct fake_subnet *subnet)
{
	struct fake_delivery *delivery, *next;

	close_adapter_and_port(subnet);
	answer_writer_close(subnet->answers);
	DL_FOREACH_SAFE(subnet->deliveries, delivery, next) {
		timer_cancel(&subnet->time.clock, &delivery->timer);
		free(delivery);
	}
	REQUIRE(!subnet->time.armed);
	free(subnet);
}

void fake_subnet_run(struct fake_subnet *subnet, msec_t span)
{
	fake_clock_advance(&subnet->time, span);
}

void fake_subnet_event(struct fake_subnet *subnet, bool reregister)
{
	port_update(subnet->port, &subnet->attr, reregister);
}

void fake_subnet_restart_sm(struct fake_subnet *subnet)
{
	for (size_t i = 0; i < FAKE_GROUPS; i++)
		subnet->groups[i].join_state = 0;
	subnet->sa_dead = false;
}

static void on_done(struct lookup *lookup, int err)
{
	struct fake_lookup *fake = container_of(lookup, struct fake_lookup, lookup);

	REQUIRE(!fake->done);
	fake->done = true;
	fake->err = err;
}

void fake_lookup_start_as(struct fake_subnet *subnet, uid_t user, struct fake_lookup *lookup,
			  struct ibat_query query)
{
	*lookup =
		(struct fake_lookup){ .lookup = { .query = query, .user = user, .done = on_done } };
	resolver_lookup(subnet->resolver, &lookup->lookup);
}

void fake_lookup_start(struct fake_subnet *subnet, struct fake_lookup *lookup,
		       struct ibat_query query)
{
	fake_lookup_start_as(subnet, 0, lookup, query);
}

int fake_resolve(struct fake_subnet *subnet, struct ibat_query query, struct ibat_path *path)
{
	struct fake_lookup lookup;

	fake_lookup_start(subnet, &lookup, query);
	for (msec_t waited = 0; !lookup.done && waited < LOOKUP_LONGEST; waited++)
		fake_subnet_run(subnet, 1);
	REQUIRE(lookup.done);
	*path = lookup.lookup.path;
	if (!lookup.err)
		answer_writer_put(subnet->answers, &query, path, lookup.lookup.valid_until,
				  subnet->time.now);
	return lookup.err;
}

bool fake_is_published(const struct fake_subnet *subnet, struct ibat_query query)
{
	struct ibat_path path;

	return answer_writer_find(subnet->answers, &query, subnet->time.now, &path);
}

struct ibat_query query_for_host(const struct fake_subnet *subnet, unsigned int host)
{
	return (struct ibat_query){ .destination = subnet->hosts[host].ip };
}
