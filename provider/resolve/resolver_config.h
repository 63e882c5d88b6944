/* SPDX-License-Identifier: MIT */
/* What an adapter tells its resolver. */
#ifndef PROVIDER_RESOLVE_RESOLVER_CONFIG_H
#define PROVIDER_RESOLVE_RESOLVER_CONFIG_H

#include "provider/answers/answer_writer.h"
#include "provider/port/partition.h"
#include "provider/resolve/peer.h"

#define LID_UNICAST_MAX 0xbfff

/* The adapter's own end of every path. */
struct resolver_self {
	bool up;
	struct ibat_mac mac;
	struct ipoib_address address;
	uint16_t gid_index;
	/* RoCE: what the GID implies. path_flags has IBAT_PATH_TAGGED and IBAT_PATH_ROCE_V2. */
	uint16_t vlan;
	uint32_t path_flags;
};

struct resolver_config {
	const struct runtime *runtime;
	const struct settings *settings;   /* read at each use */
	const struct partition *partition; /* likewise */
	struct neighbour_backend *backend;
	struct answer_writer *answers;
	/* The backend may learn a peer without its LID; then one SA query supplies that. */
	bool lid_from_sa;

	/* Optional: whether another adapter of the port has this MAC, as its own or a peer's. */
	bool (*mac_taken)(void *context, const struct ibat_mac *mac);
	void *context;
};

static inline const struct port_attr *resolver_port(const struct resolver_config *config)
{
	return port_attr(config->partition->port);
}

static inline bool resolver_on_roce(const struct resolver_config *config)
{
	return port_identity(config->partition->port)->roce;
}

static inline bool has_our_prefix(const struct resolver_self *self, const struct ibat_gid *gid)
{
	return !memcmp(gid, &self->address.gid, sizeof(ibat_be64));
}

/* With an LMC a port has a range of LIDs. A subnet gives all its hosts the same. */
static inline bool lids_of_one_port(const struct resolver_config *config, uint16_t a, uint16_t b)
{
	return !((a ^ b) >> resolver_port(config)->lmc);
}

#endif
