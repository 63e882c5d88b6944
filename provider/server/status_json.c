// SPDX-License-Identifier: MIT
/* What ibatctl shows: arrays of flat JSON objects, without the fields that do not apply. */
#include <errno.h>
#include <event2/buffer.h>
#include <jansson.h>
#include <net/if_arp.h>

#include "common/path_record.h"
#include "common/rate_json.h"
#include "provider/adapter/adapter_set.h"
#include "provider/base/hash.h"
#include "provider/base/limits.h"
#include "provider/host/interfaces.h"
#include "provider/ipoib/guest_state.h"
#include "provider/registry/review.h"
#include "provider/server/gauges.h"
#include "provider/server/operations.h"
#include "provider/server/status_names.h"

/* Rows are written out one by one: a tree for a whole subnet would take a hundred megabytes. */
struct report {
	struct adapter_set *set;
	const struct server *server;
	const struct acm_server *acm;
	struct evbuffer *text;
	bool has_rows, failed;

	/* The subject of the rows being made. */
	struct adapter *adapter;
	struct port *port;
};

struct counter_row {
	struct counter_sink sink;
	json_t *counters, *help;
};

static int append_text(const char *text, size_t length, void *buffer)
{
	return evbuffer_add(buffer, text, length);
}

static void add_row(struct report *report, json_t *row)
{
	if (!row || (report->has_rows && append_text(",", 1, report->text)) ||
	    json_dump_callback(row, append_text, report->text, JSON_COMPACT))
		report->failed = true;
	report->has_rows = true;
	json_decref(row);
}

static json_t *address_list(struct adapter *adapter)
{
	size_t count;
	struct ibat_address *addresses = adapter_addresses(adapter, &count);
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_sprintf("%s/%u", ip_text(&addresses[i].ip).chars,
							 addresses[i].prefix_length));
	free(addresses);
	return list;
}

static json_t *running_fields(struct adapter *adapter)
{
	const struct port_attr *port = port_attr(adapter->port);
	struct ibat_adapter info;
	uint16_t pkey;

	adapter_describe(adapter, &info);
	pkey = be16toh(info.pkey);
	return json_pack("{so si ss ss ss si si ss si ss sI so si so}", "device",
			 name_text(info.device), "port", info.port_number, "link_layer",
			 info.flags & IBAT_ADAPTER_ROCE ? "roce" : "infiniband", "port_guid",
			 guid_text(info.port_guid).chars, "gid", gid_text(&info.gid).chars, "lid",
			 info.lid, "qpn", (int)info.qpn, "mac", mac_text(&info.mac).chars, "pkey",
			 pkey, "membership", pkey & PKEY_FULL_MEMBER ? "full" : "limited", "mtu",
			 (json_int_t)info.mtu, "rate_gbps", rate_json(port->rate_mbps), "port_mtu",
			 (int)port->mtu, "addresses", address_list(adapter));
}

static json_t *group_fields(const struct umad_sa_mcmember_record *group)
{
	return json_pack("{si so si}", "group_mtu", (int)mtu_bytes(group->mtu), "group_rate_gbps",
			 rate_json(rate_mbps(group->rate)), "group_sl", member_sl(group));
}

static const char *fault_name(int start_error)
{
	switch (start_error) {
	case -ENODEV:
		return "no-device";
	case -EACCES:
	case -EPERM:
		return "no-permission";
	default:
		return "cannot-start";
	}
}

static void report_ports(struct report *report)
{
	static const char *const links[] = { "kernel", "verbs", "soft" };
	static const char *const sources[] = { "Broadcast", "SA", "Auto" };
	struct adapter *adapter;

	DL_FOREACH(report->set->adapters, adapter) {
		const struct settings *settings = &adapter->settings;
		json_t *row = json_pack(
			"{sI so ss ss so* ss}", "adapter", (json_int_t)adapter->number, "interface",
			name_text(settings->interface), "link", links[settings->link], "state",
			adapter_state_name(adapter->state), "reason",
			*adapter->why.text ? name_text(adapter->why.text) : NULL, "path_source",
			sources[settings->path_source]);

		if (adapter->ops)
			report->failed |= json_object_update_new(row, running_fields(adapter)) != 0;
		if (adapter->ops)
			json_object_set_new(row, "has_sa", json_boolean(port_sa(adapter->port)));
		if (adapter->standby)
			json_object_set_new(row, "standby", json_true());
		if (adapter->ops && !adapter->ifindex)
			json_object_set_new(row, "moved", json_true());
		if (adapter->partition && adapter->partition->group.mtu)
			json_object_update_new(row, group_fields(&adapter->partition->group));
		if (settings->service_level != SETTING_UNSET)
			json_object_set_new(row, "service_level",
					    json_integer(settings->service_level));
		if (adapter->start_error)
			json_object_set_new(row, "fault",
					    json_string(fault_name(adapter->start_error)));
		add_row(report, row);
	}
}

static void add_file_warning(void *context, int level, const char *message)
{
	add_row(context, json_pack("{ss so}", "check", "setting", "cause", name_text(message)));
}

static void add_file_advice(void *context, int level, const char *message)
{
	add_row(context, json_pack("{ss ss so}", "check", "setting", "severity", "advice", "cause",
				   name_text(message)));
}

static void add_warning(struct report *report, const struct adapter *adapter, const char *check,
			const char *cause)
{
	/* An adapter warns only of a valid setting that does not apply to it. */
	const char *severity = strcmp(check, "setting") != 0 ? NULL : "advice";

	add_row(report,
		json_pack("{ss ss* so so}", "check", check, "severity", severity, "interface",
			  name_text(adapter->settings.interface), "cause", name_text(cause)));
}

/* Linux lets anyone with the privilege change a TAP, without asking its owner. */
static void warn_of_outside_changes(struct report *report, struct adapter *adapter)
{
	const struct interface *tap;
	struct ibat_adapter info;
	struct why why;

	adapter_describe(adapter, &info);
	if (!adapter->ops || info.link == IBAT_LINK_KERNEL || !(info.flags & IBAT_ADAPTER_UP))
		return;
	tap = netns_interface(adapter->netns, adapter->ifindex);
	if (tap && tap->mtu > info.mtu) {
		why_set(&why, "the interface's MTU is %u, but packets over %u are dropped",
			tap->mtu, info.mtu);
		add_warning(report, adapter, "mtu-raised", why.text);
	}
}

/* The adapter warns of an MTU that it chose. This is for one that Linux or an administrator did. */
static void warn_of_small_mtu(struct report *report, struct adapter *adapter)
{
	const struct interface *interface;
	struct why why;

	if (adapter->state != ADAPTER_UP || !adapter->netns || adapter->warnings[WARNING_IPV6_OFF])
		return;
	interface = netns_interface(adapter->netns, adapter->ifindex);
	if (interface && interface->mtu < IPV6_LINK_MTU_MIN) {
		why_set(&why, IPV6_OFF_FORMAT, interface->mtu, IPV6_LINK_MTU_MIN);
		add_warning(report, adapter, "ipv6-off", why.text);
	}
}

static const struct guest_state *guests_of(struct adapter *adapter)
{
	return adapter->ops && adapter->ops->guests ? adapter->ops->guests(adapter) : NULL;
}

static void warn_of_guests(struct report *report, struct adapter *adapter)
{
	const struct guest_state *guests = guests_of(adapter);

	if (guests && clock_now(adapter->runtime->clock) < guests->conflict.until)
		add_warning(report, adapter, "guest-conflict", guests->conflict.why.text);
}

/* Linux may use any of the host's addresses in the ARP that it sends from any of its ports. */
static bool is_local_port(const struct adapter *adapter, const struct ibat_gid *gid)
{
	const struct interface *interface = NULL;
	struct ibat_adapter info;
	struct adapter *other;

	while ((interface = netns_next_interface(adapter->netns, interface)))
		if (interface->type == ARPHRD_INFINIBAND &&
		    gid_equal(&interface->address.ipoib.gid, gid))
			return true;
	DL_FOREACH(adapter->set->adapters, other) {
		adapter_describe(other, &info);
		if (other->netns == adapter->netns && gid_equal(&info.gid, gid))
			return true;
	}
	return false;
}

static void warn_of_duplicate(struct report *report, const struct adapter *adapter,
			      const struct duplicate *duplicate)
{
	msec_t now = clock_now(adapter->runtime->clock);
	struct address_text ip = ip_text(&duplicate->ip);
	struct why why;

	if (now >= duplicate->until ||
	    (duplicate->ours &&
	     (!netns_has_address(adapter->netns, adapter->ifindex, &duplicate->ip) ||
	      is_local_port(adapter, &duplicate->rival))))
		return;
	if (duplicate->ours)
		why_set(&why, "the port %s used this interface's address %s",
			gid_text(&duplicate->rival).chars, ip.chars);
	else
		why_set(&why, "the ports %s and %s both answered for %s",
			gid_text(&duplicate->holder).chars, gid_text(&duplicate->rival).chars,
			ip.chars);
	add_row(report, json_pack("{ss ss so ss so}", "check", "duplicate-address", "severity",
				  duplicate->ours ? "error" : "advice", "interface",
				  name_text(adapter->settings.interface), "ip", ip.chars, "cause",
				  json_sprintf("%s, %u s ago", why.text,
					       (unsigned int)((now - duplicate->heard_at) /
							      MSEC_PER_SEC))));
}

static void warn_of_duplicates(struct report *report, const struct adapter *adapter)
{
	for (size_t i = 0; adapter->resolver && adapter->netns && i < DUPLICATES_MAX; i++)
		warn_of_duplicate(report, adapter,
				  &resolver_duplicates(adapter->resolver)->records[i]);
}

static void warn_of_limit(void *context, const struct limit_view *limit)
{
	const struct limit_record *record = limit->record;

	add_row(context,
		json_pack("{ss ss ss so* so ss sI sI}", "check", "limit", "severity",
			  limit->harmless ? "advice" : "error", "limit", limit->name, "interface",
			  *record->interface ? name_text(record->interface) : NULL, "cause",
			  name_text(record->cause), "remedy", limit->remedy, "times",
			  (json_int_t)record->times, "age_s",
			  (json_int_t)(limit->age / MSEC_PER_SEC)));
}

static void warn_of_drift(struct report *report)
{
	struct why why;
	enum config_drift drift = config_compare_with_disk(report->set->config, &why);

	if (drift != DRIFT_NONE)
		add_row(report, json_pack("{ss so}", "check",
					  drift == DRIFT_DIFFERENT ? "settings-differ"
								   : "settings-unloadable",
					  "cause", name_text(why.text)));
}

static void report_warnings(struct report *report)
{
	static const char *const checks[WARNING_KINDS] = {
		[WARNING_GID_INDEX] = "setting",
		[WARNING_PAYLOAD_MTU] = "setting",
		[WARNING_PATH_SOURCE] = "setting",
		[WARNING_PARTITION_KEY] = "setting",
		[WARNING_SERVICE_LEVEL] = "roce-priority",
		[WARNING_TRAFFIC_CLASS] = "roce-dscp",
		[WARNING_NO_PROBE] = "no-probe",
		[WARNING_WINOFED_PEER] = "winofed-peer",
		[WARNING_NAME] = "name-not-set",
		[WARNING_BOND_MODE] = "bond-mode",
		[WARNING_DROPS_MALFORMED] = "frames-dropped",
		[WARNING_DROPS_TOO_LONG] = "frames-dropped",
		[WARNING_DROPS_VLAN_TAGGED] = "frames-dropped",
		[WARNING_DROPS_FOREIGN_SOURCE] = "frames-dropped",
		[WARNING_DROPS_GUEST_NOT_IP] = "frames-dropped",
		[WARNING_IPV6_OFF] = "ipv6-off",
	};
	struct adapter *adapter;

	review_store_sorted(config_store(report->set->config),
			    &(struct logger){ add_file_warning, report },
			    &(struct logger){ add_file_advice, report });
	warn_of_drift(report);
	if (*acm_server_refusal(report->acm))
		add_row(report, json_pack("{ss so}", "check", "not-ibacm", "cause",
					  name_text(acm_server_refusal(report->acm))));
	if (*acm_server_kernel_refusal(report->acm))
		add_row(report, json_pack("{ss so}", "check", "kernel-not-served", "cause",
					  name_text(acm_server_kernel_refusal(report->acm))));
	adapter_set_report_limit(report->set);
	limits_visit(report->set->runtime, warn_of_limit, report);
	DL_FOREACH(report->set->adapters, adapter) {
		for (size_t i = 0; i < WARNING_KINDS; i++)
			if (adapter->warnings[i])
				add_warning(report, adapter, checks[i], adapter->warnings[i]);
		warn_of_outside_changes(report, adapter);
		warn_of_small_mtu(report, adapter);
		warn_of_guests(report, adapter);
		warn_of_duplicates(report, adapter);
	}
}

static void add_neighbour(void *context, const struct neighbour_view *neighbour)
{
	struct report *report = context;
	const struct peer *peer = neighbour->peer;

	add_row(report,
		json_pack("{sI so ss? ss ss si si sI ss}", "adapter",
			  (json_int_t)report->adapter->number, "interface",
			  name_text(report->adapter->settings.interface), "ip",
			  neighbour->ip ? ip_text(neighbour->ip).chars : NULL, "mac",
			  mac_text(&peer->mac).chars, "gid", gid_text(&peer->address.gid).chars,
			  "qpn", (int)ipoib_address_qpn(&peer->address), "lid", peer->lid, "age_s",
			  (json_int_t)(neighbour->age / MSEC_PER_SEC), "state",
			  neighbour->fresh ? "fresh" : "stale"));
}

static void report_neighbours(struct report *report)
{
	struct adapter *adapter;

	DL_FOREACH(report->set->adapters, adapter) {
		report->adapter = adapter;
		if (adapter->resolver)
			resolver_visit(adapter->resolver, add_neighbour, report);
		else if (adapter->ops && adapter->ops->visit_neighbours)
			adapter->ops->visit_neighbours(adapter, add_neighbour, report);
	}
}

static const char *evidence_name(const struct guest_claim *claim)
{
	if (claim->evidence == EVIDENCE_NEIGHBOUR)
		return ip_is_v4(&claim->key.ip) ? "arp" : "nd";
	return claim->evidence == EVIDENCE_DHCP ? "dhcp" : "packet";
}

/* address is NULL for a guest that has none. */
static void add_guest(struct report *report, const struct guest *guest,
		      const struct guest_claim *address)
{
	const struct adapter *adapter = report->adapter;
	json_t *row = json_pack("{sI so ss ss? si}", "adapter", (json_int_t)adapter->number,
				"interface", name_text(adapter->settings.interface), "mac",
				mac_text(&guest->mac).chars, "ip",
				address ? ip_text(&address->key.ip).chars : NULL, "groups",
				(int)guest->counts[CLAIM_GROUP]);

	if (address) {
		msec_t age = clock_now(adapter->runtime->clock) - address->heard_at;

		json_object_update_new(row,
				       json_pack("{ss sI}", "learned_from", evidence_name(address),
						 "age_s", (json_int_t)(age / MSEC_PER_SEC)));
	}
	add_row(report, row);
}

static void report_guests(struct report *report)
{
	DL_FOREACH(report->set->adapters, report->adapter) {
		const struct guest_state *guests = guests_of(report->adapter);
		const struct guest *guest = guests ? guests->table.guests : NULL;

		for (; guest; guest = guest->hh.next) {
			const struct guest_claim *address = guest->claims[CLAIM_ADDRESS];

			do
				add_guest(report, guest, address);
			while (address && (address = address->next));
		}
	}
}

static const char *group_state(const struct group_view *group)
{
	switch (group->status) {
	case 0:
		return group->join_state ? "joined" : "observed";
	case -EINPROGRESS:
		return "joining";
	case -ENETDOWN:
		return "port-down";
	case -ETIMEDOUT:
		return "sa-silent";
	case -ENOENT:
		return "no-group";
	default:
		return "refused";
	}
}

static void add_group(void *context, const struct group_view *group)
{
	struct report *report = context;
	const struct port_identity *port = port_identity(report->port);
	const struct umad_sa_mcmember_record *record = group->record;
	json_t *row = json_pack("{so si ss si si ss}", "device", name_text(port->device), "port",
				port->number, "mgid", gid_text(member_mgid(record)).chars,
				"join_state", group->join_state, "members", (int)group->members,
				"state", group_state(group));

	if (record->pkey)
		json_object_update_new(
			row,
			json_pack("{si si sI si so si}", "mlid", be16toh(record->mlid), "pkey",
				  be16toh(record->pkey), "qkey", (json_int_t)be32toh(record->qkey),
				  "mtu", (int)mtu_bytes(record->mtu), "rate_gbps",
				  rate_json(rate_mbps(record->rate)), "sl", member_sl(record)));
	add_row(report, row);
}

static void report_groups(struct report *report)
{
	const struct shared_port *shared;

	LL_FOREACH(report->set->ports, shared) {
		report->port = shared->port;
		groups_visit(port_groups(shared->port), add_group, report);
	}
}

static void put_counter(struct counter_sink *sink, const char *name, const char *help,
			uint64_t value)
{
	struct counter_row *row = container_of(sink, struct counter_row, sink);

	json_object_set_new(row->counters, name, json_integer((json_int_t)value));
	json_object_set_new(row->help, name, json_string(help));
}

static struct counter_sink *begin_counters(struct counter_row *row)
{
	*row = (struct counter_row){ { put_counter }, json_object(), json_object() };
	return &row->sink;
}

static void add_counters(struct report *report, const char *scope, json_t *name,
			 const struct counter_row *row)
{
	add_row(report, json_pack("{ss so so so}", "scope", scope, "name", name, "counters",
				  row->counters, "help", row->help));
}

static void report_stats(struct report *report)
{
	const struct shared_port *shared;
	struct counter_row row;
	struct adapter *adapter;

	server_counters(report->server, begin_counters(&row));
	acm_server_counters(report->acm, &row.sink);
	add_counters(report, "service", json_string("ibatd"), &row);
	LL_FOREACH(report->set->ports, shared) {
		port_counters(shared->port, begin_counters(&row));
		add_counters(report, "port", port_name(shared->port), &row);
	}
	DL_FOREACH(report->set->adapters, adapter) {
		if (!adapter->ops)
			continue;
		adapter->ops->counters(adapter, begin_counters(&row));
		if (adapter->resolver)
			resolver_counters(adapter->resolver, &row.sink);
		add_counters(report, "adapter", unique_name(report->set, adapter), &row);
	}
}

static void add_gauge(void *report, json_t *sample)
{
	add_row(report, sample);
}

static void report_gauges(struct report *report)
{
	report_gauges_to(report->set, report->acm, &(struct gauge_sink){ add_gauge, report });
}

static void reply_with_rows(struct report *report, struct request *request,
			    void (*add_rows)(struct report *report))
{
	const uint8_t *body = NULL;

	report->text = evbuffer_new();
	if (report->text && !append_text("[", 1, report->text)) {
		add_rows(report);
		if (!report->failed && !append_text("]", 1, report->text))
			body = evbuffer_pullup(report->text, -1);
	}
	if (body)
		request_reply(request, body, evbuffer_get_length(report->text));
	else
		request_fail(request, -ENOMEM, NULL);
	if (report->text)
		evbuffer_free(report->text);
}

void serve_report(struct adapter_set *set, const struct server *server,
		  const struct acm_server *acm, struct request *request)
{
	static const struct {
		const char *name;
		void (*add_rows)(struct report *report);
	} reports[] = {
		{ "ports", report_ports },	 { "neighbours", report_neighbours },
		{ "groups", report_groups },	 { "stats", report_stats },
		{ "warnings", report_warnings }, { "guests", report_guests },
		{ "gauges", report_gauges },
	};
	struct report report = { .set = set, .server = server, .acm = acm };

	for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
		if (request->length == strlen(reports[i].name) &&
		    !memcmp(request->body, reports[i].name, request->length)) {
			reply_with_rows(&report, request, reports[i].add_rows);
			return;
		}
	}
	request_fail(request, -EOPNOTSUPP, NULL);
}
