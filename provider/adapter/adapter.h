/* SPDX-License-Identifier: MIT */
/* What the set needs of an adapter, whatever its Link. */
#ifndef PROVIDER_ADAPTER_ADAPTER_H
#define PROVIDER_ADAPTER_ADAPTER_H

#include "provider/base/handover.h"
#include "provider/host/netns.h"
#include "provider/rdma/gid_cache.h"
#include "provider/registry/config.h"
#include "provider/resolve/resolver.h"

#define ADAPTER_RETRY_FIRST 250

struct adapter;
struct adapter_set;
struct program_host;
struct guest_state;

/* An adapter in a partition has the partition's state, unless something else is amiss. */
enum adapter_state {
	ADAPTER_UP = PARTITION_UP,
	ADAPTER_PORT_DOWN = PARTITION_PORT_DOWN,
	ADAPTER_NO_SM = PARTITION_NO_SM,
	ADAPTER_NO_PKEY = PARTITION_NO_PKEY,
	ADAPTER_JOINING = PARTITION_JOINING,
	ADAPTER_SA_SILENT = PARTITION_SA_SILENT,
	ADAPTER_NO_GROUP = PARTITION_NO_GROUP,
	ADAPTER_MTU_MISMATCH = PARTITION_MTU_MISMATCH,
	ADAPTER_RATE_MISMATCH = PARTITION_RATE_MISMATCH,
	ADAPTER_REFUSED = PARTITION_REFUSED,
	ADAPTER_STARTING,
	ADAPTER_FAILED,
	ADAPTER_NO_GID,
	ADAPTER_INTERFACE_DOWN,
	ADAPTER_NO_CARRIER,
};

/* What can be amiss while an adapter works. */
enum adapter_warning {
	WARNING_PAYLOAD_MTU,
	WARNING_GID_INDEX,
	WARNING_SERVICE_LEVEL,
	WARNING_TRAFFIC_CLASS,
	WARNING_PATH_SOURCE,
	WARNING_PARTITION_KEY,
	WARNING_NO_PROBE,
	WARNING_WINOFED_PEER,
	WARNING_IPV6_OFF,
	WARNING_NAME,
	WARNING_BOND_MODE,
	WARNING_DROPS_MALFORMED,
	WARNING_DROPS_TOO_LONG,
	WARNING_DROPS_VLAN_TAGGED,
	WARNING_DROPS_FOREIGN_SOURCE,
	WARNING_DROPS_GUEST_NOT_IP,
	WARNING_KINDS,
};

/* RFC 8200, section 5. */
#define IPV6_LINK_MTU_MIN 1280U
#define IPV6_OFF_FORMAT "IPv6 is off on this interface, because its MTU is %u and IPv6 needs %u"

struct adapter_ops {
	/* Fills in what info lacks: the set knows number, link, interface and the port. */
	void (*describe)(struct adapter *adapter, struct ibat_adapter *info);
	/* The lookup may be done before this returns. */
	void (*lookup)(struct adapter *adapter, struct lookup *lookup);
	/* Optional: takes in the packets that have arrived, in case a peer has moved. */
	void (*catch_up)(struct adapter *adapter);
	/* Live settings may have changed in adapter->settings. */
	void (*reconfigure)(struct adapter *adapter);
	void (*counters)(struct adapter *adapter, struct counter_sink *sink);
	/* Optional: lists the neighbours of an adapter that has no resolver. */
	void (*visit_neighbours)(struct adapter *adapter,
				 void (*visit)(void *context,
					       const struct neighbour_view *neighbour),
				 void *context);
	/* Optional: how many next hops such an adapter has in its table. */
	size_t (*next_hops)(struct adapter *adapter);
	/* Optional: puts what the next provider finds in adapter->inherited. */
	void (*save)(struct adapter *adapter, struct handover_writer *writer);
	/* Optional: for an adapter that can have guests. */
	const struct guest_state *(*guests)(struct adapter *adapter);
	/* Ends waiting lookups with -ECANCELED. for_good: it is not just restarting. */
	void (*stop)(struct adapter *adapter, bool for_good);
};

struct adapter {
	/* The set's. */
	const struct runtime *runtime;
	struct adapter_set *set;
	struct answer_writer *answers;
	uint32_t number;
	struct settings settings; /* link and interface are always filled in */
	/* Its name in the order of the numbers, if it has no Interface setting. */
	char name_by_order[IBAT_INTERFACE_NAME_SIZE];
	struct netns *netns;
	enum adapter_state state;
	struct why why; /* unless up */
	char *warnings[WARNING_KINDS];
	int start_error;
	bool restart_wanted;
	struct handover_section
		inherited; /* only while it starts, after a restart of the provider */
	struct adapter *prev, *next;

	/* Set by a start function that succeeds. Until then ops is NULL, and the set retries.
	 */
	const struct adapter_ops *ops;
	void *private;
	uint32_t ifindex; /* 0 while its TAP is in another namespace */
	uint32_t *uppers; /* the bond, bridge and macvlans whose frames it carries now */
	size_t upper_count;
	bool standby; /* in a bond whose frames go through another member */
	struct port *port;
	struct resolver *resolver;	   /* NULL if it has none */
	const struct partition *partition; /* likewise */
};

struct shared_port {
	struct port *port;
	struct adapter_set *set;
	struct port_listener listener;
	char device[IBAT_DEVICE_NAME_SIZE]; /* as in the published answers */
	struct shared_port *next;
};

/* What all adapters share. Embedded by the provider, which fills in the first part. */
struct adapter_set {
	const struct runtime *runtime;
	const struct config *config;
	const char *runtime_dir;
	bool passive;
	bool without_sa;	      /* for Link=verbs */
	struct program_host *program; /* in place of config: the host of the only adapter */
	struct capture *capture;
	struct answer_writer *answers;
	/* While it is set, the adapters' warnings also go to whoever changed the settings. */
	struct logger *reply_log;
	struct handover_section inherited; /* during the first adapter_set_apply(), if at all */

	struct adapter *adapters; /* by number */
	struct shared_port *ports;
	struct shared_netns *namespaces;
	struct gid_cache gid_cache;
	uint64_t generation; /* counts the changes that may send a query to another adapter */
	struct timer review; /* runs adapter_set_apply() */
	msec_t retry_delay;
	size_t left_out; /* adapters past the limit */
};

/* What the set offers the kinds. */

/* Sets adapter->port to the shared port, opening it if it is the first user. The set lets go.
 */
int adapter_use_port(struct adapter *adapter, const struct port_identity *identity,
		     int (*open)(const struct runtime *runtime,
				 const struct port_identity *identity, struct port **port,
				 struct why *why),
		     struct why *why);

/* Sets adapter->resolver, from adapter->partition, which must be set. The kind destroys it. */
int adapter_create_resolver(struct adapter *adapter, struct neighbour_backend *backend,
			    bool lid_from_sa);

/* The lookup operation of a kind that has a resolver. */
void adapter_ask_resolver(struct adapter *adapter, struct lookup *lookup);

/* Records the state, and logs it if it has changed. why is NULL for ADAPTER_UP. */
void adapter_set_state(struct adapter *adapter, enum adapter_state state, const struct why *why);

void adapter_take_partition_state(struct adapter *adapter);
/* The state of an adapter whose interface is administratively down. */
void adapter_set_interface_down(struct adapter *adapter);

/* Raises the warning, and logs it if it has changed; or clears it, if it does not apply. */
void adapter_warn(struct adapter *adapter, enum adapter_warning kind, bool applies,
		  const char *format, ...) PRINTF_LIKE(4, 5);

/* Has the set stop and start it, once control is back in the loop. */
void adapter_request_restart(struct adapter *adapter);

const char *adapter_runtime_dir(const struct adapter *adapter);

/* Logs a warning, and tells reply_log if there is one. */
__attribute__((format(printf, 2, 3))) void adapter_set_warn(struct adapter_set *set,
							    const char *format, ...);

void adapter_describe(struct adapter *adapter, struct ibat_adapter *info);

/* Adapters, their addresses and the routes decide where a query goes. */
void adapter_set_invalidate_choices(struct adapter_set *set);

/* The interfaces whose addresses it answers for: its own, its uppers, and then 0. */
uint32_t adapter_interface(const struct adapter *adapter, size_t position);
bool adapter_serves(const struct adapter *adapter, uint32_t ifindex);
bool adapter_has_address(const struct adapter *adapter, const struct ibat_ip *ip);
size_t adapter_count_addresses(const struct adapter *adapter);
/* The caller frees the array. It is NULL, and count 0, if there is no memory. */
struct ibat_address *adapter_addresses(const struct adapter *adapter, size_t *count);

#endif
