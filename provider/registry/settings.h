/* SPDX-License-Identifier: MIT */
/* The values in effect for one adapter, or for the service. setting_table.c describes each.
 */
#ifndef PROVIDER_REGISTRY_SETTINGS_H
#define PROVIDER_REGISTRY_SETTINGS_H

#include <ibat/types.h>

/* In a number marked "optional": the provider chooses. */
#define SETTING_UNSET UINT32_MAX

#define SETTING_PATH_SIZE 1024

/* The original's TRACE_LEVEL_INFORMATION. */
#define DEBUG_LEVEL_VERBOSE 4

enum path_source_setting {
	PATHS_FROM_BROADCAST = 0,
	PATHS_FROM_SA = 1,
	PATHS_AUTO = 2,
};

/* Settings whose default means less than the same value does when somebody has given it. */
enum given_settings {
	GIVEN_RECEIVE_BUFFERS = 1 << 0, /* RqDepth or RecvRatio */
	GIVEN_GROUP_RATE = 1 << 1,
};

/* Text is "" when unset. */
struct settings {
	/* Live: a running adapter takes these as they change. */
	uint32_t path_source;	     /* PathRecordSource */
	uint32_t bulk_path_query;    /* BulkPathQuery */
	uint32_t path_cache_timeout; /* PathCacheTimeout, seconds */
	uint32_t sa_timeout;	     /* SaTimeout, milliseconds */
	uint32_t sa_retries;	     /* SaRetries */
	uint32_t join_retries;	     /* BCJoinRetry */
	uint32_t leave_rescan;	     /* MCLeaveRescan, seconds */
	uint32_t payload_mtu;	     /* PayloadMtu, optional */
	uint32_t gid_index;	     /* GidIndex, optional */
	uint32_t service_level;	     /* ServiceLevel, optional */
	uint32_t traffic_class;	     /* TrafficClass, optional */
	uint32_t arp_probes;	     /* ArpProbes */
	uint32_t bypass_rate_check;  /* bypass_check_bcast_rate */
	uint32_t dhcp_client_id;     /* DhcpClientId: 0 Windows, 1 Guid, 2 Host */
	uint32_t auto_up;	     /* AutoUp */
	uint32_t guests;	     /* Guests */

	char guest_routes[SETTING_PATH_SIZE]; /* GuestRoutes */

	/* A change to any of these restarts the adapter. */
	uint32_t enabled;			  /* Enabled */
	uint32_t link;				  /* Link, optional: enum ibat_link */
	char device[IBAT_DEVICE_NAME_SIZE];	  /* Device */
	uint32_t port;				  /* Port, optional */
	uint32_t partition_key;			  /* PartitionKey, optional */
	char interface[IBAT_INTERFACE_NAME_SIZE]; /* Interface */
	char net_namespace[SETTING_PATH_SIZE];	  /* NetNamespace: a name of ip-netns, or a path */
	uint32_t guid_mask;			  /* GUIDMask */
	struct ibat_mac network_address;	  /* NetworkAddress; zero when unset */
	uint32_t receive_depth;			  /* RqDepth */
	uint32_t send_depth;			  /* SqDepth, rounded */
	uint32_t receive_low_watermark;		  /* RqLowWatermark */
	uint32_t receive_ratio;			  /* RecvRatio */
	uint32_t send_checksum;			  /* SendChksum */
	uint32_t receive_checksum;		  /* RecvChksum */
	uint32_t interrupt_moderation;		  /* *InterruptModeration */
	uint32_t big_tcp;			  /* BigTcp */
	uint32_t lso;				  /* lso */
	uint32_t lso_v1_ipv4;			  /* *LsoV1IPv4 */
	uint32_t lso_v2_ipv4;			  /* *LsoV2IPv4 */
	uint32_t lso_v2_ipv6;			  /* *LsoV2IPv6 */

	/* Also restarting: the soft link, and the group of a link that has no subnet manager. */
	char soft_fabric[SETTING_PATH_SIZE]; /* SoftFabric: the directory where its ports meet */
	uint32_t soft_lid;		     /* SoftLid, optional: this LID, and no SM */
	uint32_t soft_lossless;		     /* SoftLossless */
	uint32_t group_mtu;		     /* GroupMtu, bytes, optional */
	uint32_t group_rate;		     /* GroupRate, Gb/s; 10 */
	uint32_t group_qkey;		     /* GroupQKey; 0x0b1b */
	uint32_t given;			     /* enum given_settings */

	/* Service-wide only, and live. */
	uint32_t discover;	    /* Discover: serve kernel interfaces that no key names; 1 */
	uint32_t debug_level;	    /* DebugLevel */
	uint32_t serve_ibacm;	    /* ServeIbacm */
	uint32_t ibacm_path_source; /* IbacmPathSource: PATHS_FROM_BROADCAST or PATHS_FROM_SA */
	uint32_t serve_kernel;	    /* ServeKernel */
	uint32_t ignore_service_id; /* IgnoreServiceId */
	char ibacm_directory[SETTING_PATH_SIZE]; /* IbacmDirectory */
};

#endif
