// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/explain.h"

#include <stdio.h>

#include "common/address.h"
#include "ibat/format/path.h"
#include "ibat/ibatctl/trace.h"

#define GROUP "the broadcast group"
#define SA "the SA"

/* Where a field comes from, for each enum ibat_path_source, unless something overrides it. */
static const struct origin {
	const char *key;
	const char *by_source[3];
	uint32_t overridden, query_flag;
	const char *setting, *option;
} origins[] = {
	{ .key = "sgid",
	  .by_source = { "the local port", "the local port", "the entry of the GID table" } },
	{ .key = "dgid",
	  .by_source = { "the peer's link address", "the peer's link address",
			 "the peer's address" } },
	{ .key = "slid", .by_source = { "the local port", SA, "RoCE has no LIDs" } },
	{ .key = "dlid", .by_source = { "the peer's packets", SA, "RoCE has no LIDs" } },
	{ .key = "pkey",
	  .by_source = { "the port's P_Key table", "the port's P_Key table", "RoCE's default" } },
	{ .key = "sl",
	  .by_source = { GROUP, "the SA's QoS policy and routing",
			 "the traffic class, as in rdma_cm" },
	  IBAT_PATH_SERVICE_LEVEL_SET,
	  IBAT_QUERY_SERVICE_LEVEL,
	  "the ServiceLevel setting",
	  "--sl" },
	{ .key = "traffic_class",
	  .by_source = { GROUP, SA, "the port's default" },
	  IBAT_PATH_TRAFFIC_CLASS_SET,
	  IBAT_QUERY_TRAFFIC_CLASS,
	  "the TrafficClass setting",
	  "--traffic-class" },
	{ .key = "mtu", .by_source = { GROUP, SA, "the interface's MTU" } },
	{ .key = "rate_gbps", .by_source = { GROUP, SA, "the local port" } },
	{ .key = "gid_index",
	  .by_source = { "the interface's GID", "the interface's GID",
			 "the source address and its interface" },
	  IBAT_PATH_GID_INDEX_SET,
	  IBAT_QUERY_GID_INDEX,
	  "the GidIndex setting",
	  "--gid-index" },
	{ .key = "vlan", .by_source = { [IBAT_SOURCE_ROCE] = "the interface of the GID" } },
	{ .key = "pcp", .by_source = { [IBAT_SOURCE_ROCE] = "the low three bits of the SL" } },
	{ .key = "dscp",
	  .by_source = { [IBAT_SOURCE_ROCE] = "the high six bits of the traffic class" } },
};

struct explanation {
	const struct ibat_query *query;
	json_t *ports;
	const json_t *port; /* the row of the adapter that answered */
	struct ibat_path path;
	json_t *steps;
	json_t *cached; /* the age in seconds of each part that came from a cache */
	uint64_t began_ms;
};

static bool is_kernel(const struct explanation *explanation)
{
	return !strcmp(text_of(explanation->port, "link"), "kernel");
}

static const char *special_origin(const struct explanation *explanation, const char *key)
{
	const struct ibat_path *path = &explanation->path;
	bool roce = path->source == IBAT_SOURCE_ROCE;

	if (!strcmp(key, "dgid") && explanation->query->by == IBAT_BY_GID)
		return "the query";
	if (!strcmp(key, "dlid") && path->source == IBAT_SOURCE_BROADCAST) {
		if (gid_is_multicast(&path->record.dgid))
			return "the group's MLID";
		if (path->flags & IBAT_PATH_LOOPBACK)
			return "the local port";
		if (is_kernel(explanation))
			return "the peer's packets, or failing that the SA";
	}
	if (roce && !is_kernel(explanation)) {
		if (!strcmp(key, "mtu"))
			return "GroupMtu, or else the port";
		if (!strcmp(key, "rate_gbps"))
			return "GroupRate";
		if (!strcmp(key, "sl") || !strcmp(key, "traffic_class") ||
		    !strcmp(key, "gid_index"))
			return "the default";
	}
	return NULL;
}

static json_t *origins_json(const struct explanation *explanation)
{
	const struct ibat_path *path = &explanation->path;
	json_t *object = json_object();

	for (const struct origin *origin = origins; origin < origins + ARRAY_SIZE(origins);
	     origin++) {
		const char *text = special_origin(explanation, origin->key);

		if (path->flags & origin->overridden)
			text = explanation->query->flags & origin->query_flag ? origin->option
									      : origin->setting;
		else if (!text && path->source < ARRAY_SIZE(origin->by_source))
			text = origin->by_source[path->source];
		if (text)
			json_object_set_new(object, origin->key, json_string(text));
	}
	return object;
}

#define add_step(explanation, ...) \
	json_array_append_new((explanation)->steps, json_sprintf(__VA_ARGS__))

static void extend_step(struct explanation *explanation, json_t *sentence)
{
	size_t last = json_array_size(explanation->steps) - 1;

	json_array_set_new(explanation->steps, last,
			   json_sprintf("%s; %s",
					json_string_value(json_array_get(explanation->steps, last)),
					json_string_value(sentence)));
	json_decref(sentence);
}

/* Says in the last step when the event took place. */
static void add_age(struct explanation *explanation, const char *key, const char *event,
		    uint64_t age_ms)
{
	double seconds = (double)age_ms / 1000;

	if (trace_was_cached(age_ms, explanation->began_ms)) {
		extend_step(explanation, json_sprintf("cached, %s %.1f s ago", event, seconds));
		json_object_set_new(explanation->cached, key, json_real(seconds));
	} else if (age_ms != AGE_UNKNOWN) {
		extend_step(explanation, json_sprintf("%s just now", event));
	}
}

static void explain_adapter(struct explanation *explanation)
{
	const struct ibat_path *path = &explanation->path;
	const json_t *port;
	size_t i;

	json_array_foreach(explanation->ports, i, port)
		if (number_of(port, "adapter") == path->adapter)
			explanation->port = port;
	add_step(explanation, "Adapter: %s (Link=%s) on %s port %u%s%s",
		 text_of(explanation->port, "interface"), text_of(explanation->port, "link"),
		 text_of(explanation->port, "device"), path->port_number,
		 ip_is_unspecified(&path->local) ? "" : ", from the address ",
		 ip_is_unspecified(&path->local) ? "" : ip_text(&path->local).chars);
}

static void explain_addresses(struct explanation *explanation, const struct trace_reply *trace)
{
	const struct ibat_ip *ip = &explanation->query->destination;
	const struct ibat_path *path = &explanation->path;
	const char *how = ip_is_v4(ip) ? "by ARP" : "by neighbour discovery";

	if (gid_is_multicast(&path->record.dgid))
		how = "a group";
	else if (!strcmp(mac_text(&path->mac).chars, text_of(explanation->port, "mac")))
		how = "the adapter itself";
	add_step(explanation, "IP to MAC: %s is at %s (%s)", ip_text(ip).chars,
		 mac_text(&path->mac).chars, how);
	add_age(explanation, "address", "heard", trace->address_age_ms);
	if (trace->flags & TRACE_STATIC_ENTRY)
		extend_step(explanation,
			    json_string("the entry is permanent, so nobody was asked"));
	if (path->source == IBAT_SOURCE_ROCE && is_kernel(explanation))
		add_step(explanation,
			 "IP to GID: on RoCE the address is the GID, %s; the MAC is the next hop's",
			 gid_text(&path->record.dgid).chars);
	else
		add_step(explanation, "MAC to GID: that MAC stands for GID %s, QPN 0x%x",
			 gid_text(&path->record.dgid).chars, path->qpn);
}

static void explain_source(struct explanation *explanation)
{
	static const char *const how[] = {
		[IBAT_SOURCE_BROADCAST] = "built from the group's record",
		[IBAT_SOURCE_SA] = "the SA's answer to a PathRecord query",
	};
	const struct ibat_query *query = explanation->query;
	uint32_t source = explanation->path.source;

	if (source >= ARRAY_SIZE(how))
		add_step(explanation, "GID to path: built locally, because RoCE has no SA");
	else if (gid_is_multicast(&explanation->path.record.dgid))
		add_step(explanation, "GID to path: built from that group's own record");
	else if (query->flags & (IBAT_QUERY_FROM_SA | IBAT_QUERY_FROM_BROADCAST))
		add_step(explanation, "GID to path: %s (--from)", how[source]);
	else
		add_step(explanation, "GID to path: %s (PathRecordSource=%s)", how[source],
			 text_of(explanation->port, "path_source"));
}

static int take_steps(struct channel *channel, struct explanation *explanation)
{
	struct ibat_query first = *explanation->query, second = first;
	struct trace_reply trace;
	int err;

	first.flags |= IBAT_QUERY_ADDRESS_ONLY;
	err = trace_lookup(channel, &first, &trace);
	if (err)
		return err;
	explanation->path = trace.path;
	explain_adapter(explanation);
	if (first.by == IBAT_BY_IP)
		explain_addresses(explanation, &trace);

	second.flags &= ~(uint32_t)IBAT_QUERY_CONFIRM;
	err = trace_lookup(channel, &second, &trace);
	if (err)
		return err;
	explanation->path = trace.path;
	explain_source(explanation);
	add_age(explanation, "lid", "the LID was learned", trace.lid_age_ms);
	add_age(explanation, "path", "the SA answered", trace.path_age_ms);
	return 0;
}

static void print_origins(const json_t *answer)
{
	static const struct field columns[] = {
		{ .key = "field", .label = "FIELD" },
		{ .key = "value", .label = "VALUE" },
		{ .key = "origin", .label = "COMES FROM" },
		{ 0 },
	};
	const json_t *known = json_object_get(answer, "origins");
	json_t *rows = json_array();

	for (const struct field *field = path_fields; field->key; field++)
		if (json_object_get(known, field->key))
			json_array_append_new(rows,
					      json_pack("{ss so ss}", "field", field->label,
							"value", field_text(answer, field),
							"origin", text_of(known, field->key)));
	putchar('\n');
	print_table(rows, columns);
	json_decref(rows);
}

int explain_lookup(const struct invocation *invocation, const struct ibat_query *query)
{
	struct explanation explanation = { .query = query, .began_ms = trace_now_ms() };
	int err = fetch_report(invocation->channel, "ports", &explanation.ports);
	json_t *answer, *step;
	size_t i;

	if (err)
		return err;
	explanation.steps = json_array();
	explanation.cached = json_object();
	err = take_steps(invocation->channel, &explanation);
	answer = err ? json_pack("{so}", "error", failure_json()) : path_json(&explanation.path);
	if (!err)
		json_object_set_new(answer, "origins", origins_json(&explanation));
	json_object_set_new(answer, "steps", explanation.steps);
	json_object_set_new(answer, "cached_s", explanation.cached);
	json_decref(explanation.ports);

	if (invocation->json) {
		print_json(answer);
		return err;
	}
	json_array_foreach(json_object_get(answer, "steps"), i, step)
		printf("%zu. %s\n", i + 1, json_string_value(step));
	if (!err)
		print_origins(answer);
	json_decref(answer);
	return err;
}
