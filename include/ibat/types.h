/* SPDX-License-Identifier: MIT */
/*
 * The values that the native API passes. Every structure has one layout on all ABIs and grows only
 * at its end. Fields named reserved must be zero.
 */
#ifndef IBAT_TYPES_H
#define IBAT_TYPES_H

#include <stdint.h>

#if defined(_WIN32)
#define IBAT_API
#else
#define IBAT_API __attribute__((visibility("default")))
#endif

/* Network byte order. */
typedef uint16_t ibat_be16;
typedef uint32_t ibat_be32;
typedef uint64_t ibat_be64;

#define IBAT_DEVICE_NAME_SIZE 64
#define IBAT_INTERFACE_NAME_SIZE 16

struct ibat_mac {
	uint8_t raw[6];
};

struct ibat_gid {
	uint8_t raw[16];
};

/* An IPv6 address, or an IPv4 one as ::ffff:a.b.c.d. All zero means "none". */
struct ibat_ip {
	uint8_t raw[16];
};

/* An SA PathRecord as on the wire: the same bytes as ibv_path_record and ib_path_rec_t. */
struct ibat_path_record {
	ibat_be64 service_id;
	struct ibat_gid dgid;
	struct ibat_gid sgid;
	ibat_be16 dlid;
	ibat_be16 slid;
	ibat_be32 flow_hop; /* raw 1, reserved 3, flow label 20, hop limit 8 */
	uint8_t traffic_class;
	uint8_t reversible_paths; /* reversible 1, number of paths 7 */
	ibat_be16 pkey;
	ibat_be16 qos_sl; /* QoS class 12, SL 4 */
	uint8_t mtu;	  /* this and the next two: selector 2, code 6 */
	uint8_t rate;
	uint8_t packet_life;
	uint8_t preference;
	uint8_t reserved[6];
};

/* Why a request failed. The values never change; each has an errno and a sentence. */
enum ibat_cause {
	IBAT_OK = 0,
	IBAT_CAUSE_NO_PROVIDER = 1,
	IBAT_CAUSE_INVALID = 2,
	IBAT_CAUSE_UNSUPPORTED = 3,
	IBAT_CAUSE_DENIED = 4,
	IBAT_CAUSE_LIMIT = 5,
	IBAT_CAUSE_NOT_FOUND = 6,
	IBAT_CAUSE_SYSTEM = 7,
	IBAT_CAUSE_UNKNOWN_PORT = 8,
	IBAT_CAUSE_NOT_LOCAL = 9,
	IBAT_CAUSE_OFF_LINK = 10,
	IBAT_CAUSE_LINK_DOWN = 11,
	IBAT_CAUSE_UNKNOWN_PEER = 12,
	IBAT_CAUSE_NO_NEIGHBOUR = 13,
	IBAT_CAUSE_PENDING = 14,
	IBAT_CAUSE_DEADLINE = 15,
	IBAT_CAUSE_SA_SILENT = 16,
	IBAT_CAUSE_SA_REFUSED = 17,
	IBAT_CAUSE_NO_SA = 18,
	IBAT_CAUSE_NO_GID = 19,
	IBAT_CAUSE_CANCELLED = 20,
};

/* Which field of a query names the destination. */
enum ibat_query_by {
	IBAT_BY_IP = 0,
	IBAT_BY_MAC = 1, /* the zero MAC is the adapter itself */
	IBAT_BY_GID = 2,
};

enum ibat_query_flags {
	/* Stop at the peer's MAC and GID. By MAC this never waits, and works on a link that is
	 * down. */
	IBAT_QUERY_ADDRESS_ONLY = 1 << 0,
	/* Fail with IBAT_CAUSE_PENDING, not wait, if ARP or ND is already under way for the peer.
	 */
	IBAT_QUERY_NO_WAIT = 1 << 1,
	/* Either overrides PathRecordSource. */
	IBAT_QUERY_FROM_SA = 1 << 2,
	IBAT_QUERY_FROM_BROADCAST = 1 << 3,
	/* Take nothing from the cache of SA paths. */
	IBAT_QUERY_FRESH = 1 << 4,
	/* Ignore the ServiceLevel setting. */
	IBAT_QUERY_FABRIC_SL = 1 << 5,
	/* Never wait for ARP or ND: fail with IBAT_CAUSE_UNKNOWN_PEER, or PENDING if under way. */
	IBAT_QUERY_KNOWN_ONLY = 1 << 7,

	/* Which optional fields are set. */
	IBAT_QUERY_ADAPTER = 1 << 8,
	IBAT_QUERY_SERVICE_ID = 1 << 9,
	IBAT_QUERY_QOS_CLASS = 1 << 10,
	IBAT_QUERY_TRAFFIC_CLASS = 1 << 11,
	IBAT_QUERY_SERVICE_LEVEL = 1 << 12,
	IBAT_QUERY_GID_INDEX = 1 << 13,

	/* By IP: ask for the peer by ARP or ND even if it is known, and fail if it is silent. */
	IBAT_QUERY_CONFIRM = 1 << 14,
};

/* Zero it, then fill in what matters. Each of source, port_guid and adapter narrows the choice. */
struct ibat_query {
	uint32_t by;	     /* enum ibat_query_by */
	uint32_t flags;	     /* enum ibat_query_flags */
	uint32_t timeout_ms; /* 0: until the provider's own retries run out */
	uint32_t scope_id;   /* interface index, for a link-local destination */
	struct ibat_ip source;
	struct ibat_ip destination;
	struct ibat_gid gid;
	struct ibat_mac mac;
	uint16_t qos_class;
	ibat_be64 port_guid;
	uint64_t service_id;
	uint32_t adapter;
	uint16_t gid_index;
	uint8_t traffic_class;
	uint8_t service_level;
};

/* The most lookups that one queue holds, from submission until they are collected. */
#define IBAT_QUEUE_MAX 65536U

enum ibat_path_source {
	IBAT_SOURCE_BROADCAST = 0,
	IBAT_SOURCE_SA = 1,
	IBAT_SOURCE_ROCE = 2,
};

enum ibat_path_flags {
	/* To the port itself, which a RoCE adapter may be unable to reach. */
	IBAT_PATH_LOOPBACK = 1 << 0,
	/* RoCE: the GID is on a VLAN, so vlan and pcp apply. */
	IBAT_PATH_TAGGED = 1 << 1,
	/* RoCE v2, so dscp applies. */
	IBAT_PATH_ROCE_V2 = 1 << 2,
	/* GidIndex, ServiceLevel or TrafficClass, or the query, replaced that field. */
	IBAT_PATH_GID_INDEX_SET = 1 << 3,
	IBAT_PATH_SERVICE_LEVEL_SET = 1 << 4,
	IBAT_PATH_TRAFFIC_CLASS_SET = 1 << 5,
};

/* An answer. After IBAT_QUERY_ADDRESS_ONLY the record holds only the two GIDs. */
struct ibat_path {
	struct ibat_path_record record;
	ibat_be64 port_guid; /* local */
	uint32_t adapter;
	uint32_t source;     /* enum ibat_path_source */
	uint32_t flags;	     /* enum ibat_path_flags */
	uint32_t qpn;	     /* of the peer's IPoIB interface; 0 if unknown */
	struct ibat_mac mac; /* the peer's; zero if unknown */
	uint16_t gid_index;
	uint16_t pkey_index;
	uint16_t vlan;
	uint8_t port_number;
	uint8_t pcp;
	uint8_t dscp;
	uint8_t reserved;
	struct ibat_ip local; /* the source address used, for a query by IP */
	char device[IBAT_DEVICE_NAME_SIZE];
};

enum ibat_link {
	IBAT_LINK_KERNEL = 0,
	IBAT_LINK_VERBS = 1,
	IBAT_LINK_SOFT = 2,
};

enum ibat_adapter_flags {
	IBAT_ADAPTER_UP = 1 << 0,
	IBAT_ADAPTER_ROCE = 1 << 1,
};

/* An adapter with no registry key is numbered this plus its interface index. */
#define IBAT_ADAPTER_DISCOVERED 10000

/* One interface on one port in one partition. */
struct ibat_adapter {
	ibat_be64 ca_guid;
	ibat_be64 port_guid;
	struct ibat_gid gid;
	uint32_t number; /* NNNN of its registry key */
	uint32_t link;	 /* enum ibat_link */
	uint32_t flags;	 /* enum ibat_adapter_flags */
	uint32_t ifindex;
	uint32_t mtu; /* of IP packets */
	uint32_t qpn;
	struct ibat_mac mac;
	ibat_be16 pkey; /* as the port's table holds it */
	uint16_t lid;
	uint8_t port_number;
	uint8_t reserved[5];
	char interface[IBAT_INTERFACE_NAME_SIZE];
	char device[IBAT_DEVICE_NAME_SIZE];
};

/* An address of an adapter. */
struct ibat_address {
	struct ibat_ip ip;
	uint32_t adapter;
	uint32_t ifindex;
	uint8_t prefix_length; /* at most 32 for IPv4 */
	uint8_t reserved[7];
};

/* The most paths that one monitor watches. */
#define IBAT_WATCHES_MAX 65536U

/* Later versions may add types, which a program should ignore. */
enum ibat_event_type {
	/* Events were missed, and are now reported again. Read the adapters and addresses anew. */
	IBAT_EVENT_LOOK_AGAIN = 1,
	/* Nothing can be reported until the next IBAT_EVENT_LOOK_AGAIN. */
	IBAT_EVENT_PROVIDER_LOST = 2,

	IBAT_EVENT_ADAPTER_ADDED = 3,
	IBAT_EVENT_ADAPTER_CHANGED = 4,
	IBAT_EVENT_ADAPTER_REMOVED = 5,

	IBAT_EVENT_ADDRESS_ADDED = 6,
	IBAT_EVENT_ADDRESS_REMOVED = 7,

	IBAT_EVENT_PATH_CHANGED = 8,
	/* A lookup would now fail. The path is still watched. */
	IBAT_EVENT_PATH_LOST = 9,
	/* The provider cannot watch this path. */
	IBAT_EVENT_WATCH_REFUSED = 10,
};

/* How an adapter or a path differs from what it was. A path has a LID and a GID at each end. */
enum ibat_changes {
	/* An adapter has gone up or down, or there is a path where there was none. */
	IBAT_CHANGED_STATE = 1 << 0,
	IBAT_CHANGED_LID = 1 << 1,
	IBAT_CHANGED_GID = 1 << 2,
	IBAT_CHANGED_PKEY = 1 << 3,
	IBAT_CHANGED_QPN = 1 << 4,
	IBAT_CHANGED_MTU = 1 << 5,
	IBAT_CHANGED_SL = 1 << 6,
	IBAT_CHANGED_RATE = 1 << 7,
	IBAT_CHANGED_OTHER = 1 << 8,
};

struct ibat_event {
	uint32_t type;	  /* enum ibat_event_type */
	uint32_t changes; /* enum ibat_changes, with ADAPTER_CHANGED and PATH_CHANGED */
	uint32_t cause;	  /* enum ibat_cause, with PROVIDER_LOST, PATH_LOST and WATCH_REFUSED */
	uint32_t reserved;
	uint64_t time_ms; /* since 1970 */
	uint64_t tag;	  /* of the watch */
	/* The one that the type names: as it is now, or was when it was removed. */
	union {
		struct ibat_path path; /* only with PATH_CHANGED */
		struct ibat_adapter adapter;
		struct ibat_address address;
	} is;
};

#endif
