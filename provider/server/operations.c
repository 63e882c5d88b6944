// SPDX-License-Identifier: MIT
#include "provider/server/operations.h"

#include <errno.h>
#include <event2/buffer.h>

#include "common/protocol.h"
#include "provider/base/hash.h"
#include "provider/query/dispatch.h"

struct resolve_call {
	struct dispatch dispatch;
	struct request *request;
};

/* add appends an adapter's items, and returns false if there is no memory. */
static void reply_list(struct adapter_set *set, struct request *request, uint32_t item_size,
		       bool (*add)(struct evbuffer *items, struct adapter *adapter))
{
	struct list_header header = { .item_size = item_size };
	struct evbuffer *list = evbuffer_new();
	const uint8_t *body = NULL;
	struct adapter *adapter;
	bool whole = list;

	DL_FOREACH(set->adapters, adapter)
		whole = whole && (!adapter->ops || add(list, adapter));
	if (whole) {
		header.count = (uint32_t)(evbuffer_get_length(list) / item_size);
		if (!evbuffer_prepend(list, &header, sizeof(header)))
			body = evbuffer_pullup(list, -1);
	}
	if (body)
		request_reply(request, body, evbuffer_get_length(list));
	else
		request_fail(request, -ENOMEM, NULL);
	if (list)
		evbuffer_free(list);
}

static bool add_adapter(struct evbuffer *items, struct adapter *adapter)
{
	struct ibat_adapter info;

	adapter_describe(adapter, &info);
	return !evbuffer_add(items, &info, sizeof(info));
}

void serve_adapters(struct adapter_set *set, struct request *request)
{
	reply_list(set, request, sizeof(struct ibat_adapter), add_adapter);
}

static bool add_addresses(struct evbuffer *items, struct adapter *adapter)
{
	size_t count;
	struct ibat_address *addresses = adapter_addresses(adapter, &count);
	bool whole = addresses && !evbuffer_add(items, addresses, count * sizeof(*addresses));

	free(addresses);
	return whole;
}

void serve_addresses(struct adapter_set *set, struct request *request)
{
	reply_list(set, request, sizeof(struct ibat_address), add_addresses);
}

static uint64_t age_of(const struct dispatch *dispatch, msec_t at)
{
	return at ? clock_now(dispatch->set->runtime->clock) - at : AGE_UNKNOWN;
}

static void reply_with_trace(struct request *request, const struct dispatch *dispatch)
{
	const struct lookup *lookup = &dispatch->lookup;
	struct trace_reply trace = { .address_age_ms = age_of(dispatch, lookup->learned_at.address),
				     .lid_age_ms = age_of(dispatch, lookup->learned_at.lid),
				     .path_age_ms = age_of(dispatch, lookup->learned_at.path),
				     .path = lookup->path };
	struct neighbour entry;

	/* We may have read the kernel's entry a moment ago, however old it is. */
	if (kernel_next_hop(dispatch->adapter, lookup, &entry) && neighbour_is_usable(&entry)) {
		trace.address_age_ms = entry.state == NEIGHBOUR_STATIC ? AGE_UNKNOWN : entry.age;
		trace.flags = entry.state == NEIGHBOUR_STATIC ? TRACE_STATIC_ENTRY : 0;
	}
	request_reply(request, &trace, sizeof(trace));
}

static void on_resolved(struct dispatch *dispatch, int err, const struct why *why)
{
	struct resolve_call *call = container_of(dispatch, struct resolve_call, dispatch);

	if (err)
		request_fail(call->request, err, why);
	else if (call->request->operation == OP_TRACE)
		reply_with_trace(call->request, dispatch);
	else
		request_reply(call->request, &dispatch->lookup.path, sizeof(dispatch->lookup.path));
	free(call);
}

static void abandon_resolve(struct request *request)
{
	struct resolve_call *call = request->context;

	dispatch_cancel(&call->dispatch);
	free(call);
}

void serve_resolve(struct adapter_set *set, struct request *request)
{
	struct resolve_call *call = malloc(sizeof(*call));
	struct ibat_query query;

	if (!call) {
		request_fail(request, -ENOMEM, NULL);
		return;
	}
	call->request = request;
	request->context = call;
	request->abandon = abandon_resolve;
	request_read(request, &query, sizeof(query));
	dispatch_start(&call->dispatch, set, &query, request->user, on_resolved);
}

void serve_forget(struct adapter_set *set, struct request *request)
{
	struct ibat_query query;
	struct why why;
	int err;

	if (!request->privileged) {
		request_fail(request, -EACCES, NULL);
		return;
	}
	request_read(request, &query, sizeof(query));
	err = dispatch_forget(set, &query, &why);
	if (err)
		request_fail(request, err, &why);
	else
		request_reply(request, NULL, 0);
}
