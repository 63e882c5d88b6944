// SPDX-License-Identifier: MIT
#include "provider/registry/setting_table.h"

#include <string.h>

#include "common/address.h"
#include "common/path_record.h"
#include "provider/wire/guest_route.h"

#define SEND_DEPTH_STEP 128
#define MAC_LOCALLY_ADMINISTERED 0x02

static bool accept_guid_mask(struct setting_value *value)
{
	return !value->number || __builtin_popcount(value->number) == 6;
}

static bool accept_send_depth(struct setting_value *value)
{
	value->number =
		(value->number + SEND_DEPTH_STEP / 2 - 1) / SEND_DEPTH_STEP * SEND_DEPTH_STEP;
	return true;
}

static bool accept_partition(struct setting_value *value)
{
	return value->number & PKEY_PARTITION;
}

static bool accept_mtu(struct setting_value *value)
{
	return __builtin_popcount(value->number) == 1;
}

static bool accept_rate(struct setting_value *value)
{
	uint32_t mbps = value->number * 1000;

	return rate_mbps(rate_code(mbps)) == mbps;
}

/* The kernel's dev_valid_name(), less the % that it would replace with a number. */
static bool accept_interface(struct setting_value *value)
{
	for (const char *at = value->text; *at; at++)
		if (*at <= ' ' || *at > '~' || strchr("/:%", *at))
			return false;
	return strcmp(value->text, ".") != 0 && strcmp(value->text, "..") != 0;
}

static bool accept_address(struct setting_value *value)
{
	return !mac_is_multicast(&value->mac) && (value->mac.raw[0] & MAC_LOCALLY_ADMINISTERED);
}

static bool accept_guest_routes(struct setting_value *value)
{
	struct guest_routes routes;

	return !guest_routes_parse(value->text, &routes);
}

static const struct setting_rule guid_mask_rule = { accept_guid_mask,
						    "0, or up to 0xfc with exactly six bits set" };
static const struct setting_rule send_depth_rule = { accept_send_depth, "128 to 1024" };
static const struct setting_rule partition_rule = {
	accept_partition, "0x0001 to 0xffff in hexadecimal, but not 0x8000"
};
static const struct setting_rule mtu_rule = { accept_mtu, "256, 512, 1024, 2048 or 4096" };
static const struct setting_rule rate_rule = {
	accept_rate, "an InfiniBand rate from 5 to 1200, such as 10, 40, 56, 100 or 200"
};
static const struct setting_rule interface_rule = {
	accept_interface, "up to 15 ASCII characters, with no space, /, : or %"
};
static const struct setting_rule address_rule = {
	accept_address, "a unicast, locally administered MAC address such as 020000000001"
};
static const struct setting_rule guest_routes_rule = {
	accept_guest_routes, "up to 32 routes such as 10.1.0.0/16 via 192.0.2.50, between commas"
};

static const char *const path_sources[] = { "Broadcast", "SA", "Auto" };
static const char *const links[] = { "kernel", "verbs", "soft" };
static const char *const client_ids[] = { "Windows", "Guid", "Host" };

#define FIELD(member) \
	.offset = offsetof(struct settings, member), .size = sizeof(((struct settings *)0)->member)
#define NO_FIELD .size = 0

#define ANY UINT32_MAX
#define UNSET SETTING_UNSET
#define LIVE SETTING_LIVE
#define OPTIONAL SETTING_OPTIONAL
#define COMMON SETTING_COMMON_NAME
#define OWN_LINK SETTING_NOT_KERNEL

/* Name, type, default, least, most, flags; meaning; the rest. */
/* clang-format off */
const struct setting setting_table[] = {
	{ "PathRecordSource", SETTING_CHOICE, PATHS_FROM_BROADCAST, 0, 2, LIVE,
	  "where paths come from: the broadcast group, the SA, or the first and then the second",
	  FIELD(path_source), .choices = path_sources },
	{ "BulkPathQuery", SETTING_NUMBER, 1, 0, 1, LIVE | OWN_LINK,
	  "under Broadcast, bulk traffic takes the SA's path if the group is slower than the port",
	  FIELD(bulk_path_query) },
	{ "PathCacheTimeout", SETTING_NUMBER, 300, 0, 2592000, LIVE,
	  "seconds a path is trusted; with 0 every lookup asks", FIELD(path_cache_timeout) },
	{ "SaTimeout", SETTING_NUMBER, 1000, 250, ANY, LIVE,
	  "least milliseconds between the tries of an SA request", FIELD(sa_timeout) },
	{ "SaRetries", SETTING_NUMBER, 10, 1, ANY, LIVE,
	  "most retries of an SA request, which fails after this many SaTimeouts and one more", FIELD(sa_retries) },
	{ "GidIndex", SETTING_NUMBER, UNSET, 0, 255, LIVE | OPTIONAL,
	  "the source GID's index, in place of the one rdma_cm would choose", FIELD(gid_index) },
	{ "ServiceLevel", SETTING_NUMBER, UNSET, 0, 15, LIVE | OPTIONAL,
	  "replaces the path's SL", FIELD(service_level) },
	{ "TrafficClass", SETTING_NUMBER, UNSET, 0, 255, LIVE | OPTIONAL | COMMON,
	  "replaces the path's traffic class", FIELD(traffic_class) },
	{ "ArpProbes", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_KERNEL_ONLY,
	  "with 1, Link=kernel learns LIDs by ARP probes, not from the SA; unsafe among Windows peers",
	  FIELD(arp_probes) },

	{ "Enabled", SETTING_NUMBER, 1, 0, 1, COMMON,
	  "0 stops the adapter, or leaves a kernel interface unserved", FIELD(enabled) },
	{ "Link", SETTING_CHOICE, UNSET, 0, 2, OPTIONAL,
	  "how the adapter reaches the fabric; auto is kernel if Interface is one of Linux's "
	  "IPoIB or RoCE interfaces, else verbs", FIELD(link), .choices = links },
	{ "Interface", SETTING_TEXT, 0, 0, 0, OPTIONAL | SETTING_ADAPTER_ONLY,
	  "the TAP to create (by default ibe0, ibe1, ...), or the kernel interface to serve",
	  FIELD(interface), .rule = &interface_rule },
	{ "NetNamespace", SETTING_TEXT, 0, 0, 0, OPTIONAL,
	  "where the interface lives: a name known to ip-netns, or a path", FIELD(net_namespace) },
	{ "Device", SETTING_TEXT, 0, 0, 0, OPTIONAL,
	  "the RDMA device, such as mlx5_0; needed if several fit", FIELD(device) },
	{ "Port", SETTING_NUMBER, UNSET, 1, 254, OPTIONAL | COMMON,
	  "the device's port; needed if several fit", FIELD(port) },
	{ "PartitionKey", SETTING_PKEY, UNSET, 1, 0xffff, OPTIONAL,
	  "the partition; auto is the port's default", FIELD(partition_key),
	  .rule = &partition_rule },
	{ "GUIDMask", SETTING_BITS, 0, 0, 252, 0,
	  "the bytes of a GUID that make its MAC when no vendor rule fits; 0 means 0xe7",
	  FIELD(guid_mask), .rule = &guid_mask_rule },
	{ "NetworkAddress", SETTING_MAC, 0, 0, 0, OPTIONAL | COMMON,
	  "the adapter's MAC, in place of the one made from its GUID", FIELD(network_address),
	  .rule = &address_rule },

	{ "PayloadMtu", SETTING_NUMBER, UNSET, 512, 4092, LIVE | OPTIONAL | OWN_LINK,
	  "the IP MTU; auto follows the broadcast group", FIELD(payload_mtu) },
	{ "BCJoinRetry", SETTING_NUMBER, 50, 0, 1000, LIVE | OWN_LINK,
	  "attempts to join the broadcast group; 0 acts as 1", FIELD(join_retries) },
	{ "MCLeaveRescan", SETTING_NUMBER, 260, 1, 3600, LIVE | OWN_LINK,
	  "seconds between scans for idle multicast groups", FIELD(leave_rescan) },
	{ "bypass_check_bcast_rate", SETTING_NUMBER, 0, 0, ANY, LIVE | OWN_LINK,
	  "nonzero skips the check that the port is as fast as the broadcast group",
	  FIELD(bypass_rate_check) },
	{ "DhcpClientId", SETTING_CHOICE, 0, 0, 2, LIVE | OWN_LINK,
	  "the client identifier in DHCP requests: the Windows driver's, one made from the GUID, "
	  "or the host's own", FIELD(dhcp_client_id), .choices = client_ids },
	{ "Guests", SETTING_NUMBER, 1, 0, 1, LIVE | OWN_LINK,
	  "0 drops frames from any MAC but the adapter's own", FIELD(guests) },
	{ "GuestRoutes", SETTING_TEXT, 0, 0, 0, LIVE | OPTIONAL | OWN_LINK,
	  "the networks that lie behind guests that route", FIELD(guest_routes),
	  .rule = &guest_routes_rule },
	{ "RqDepth", SETTING_NUMBER, 512, 128, 1024, OWN_LINK,
	  "depth of the receive queue; if neither this nor RecvRatio is set, it grows with the port's rate",
	  FIELD(receive_depth), .given = GIVEN_RECEIVE_BUFFERS },
	{ "SqDepth", SETTING_NUMBER, 512, 128, 1024, OWN_LINK,
	  "depth of the send queue, rounded to a multiple of 128", FIELD(send_depth),
	  .rule = &send_depth_rule },
	{ "RqLowWatermark", SETTING_NUMBER, 4, 2, 8, SETTING_SOFT_ONLY,
	  "with SoftLossless, a waiting sender goes on when RqDepth divided by this many buffers are free",
	  FIELD(receive_low_watermark) },
	{ "RecvRatio", SETTING_NUMBER, 1, 1, 10, OWN_LINK,
	  "receive buffers, as a multiple of RqDepth", FIELD(receive_ratio),
	  .given = GIVEN_RECEIVE_BUFFERS },
	{ "SendChksum", SETTING_NUMBER, 1, 0, 2, OWN_LINK,
	  "checksums on sending: 0 by the host, 1 offloaded, 2 bypassed", FIELD(send_checksum) },
	{ "RecvChksum", SETTING_NUMBER, 1, 0, 2, OWN_LINK,
	  "checksums on receipt: 0 by the host, 1 offloaded, 2 bypassed", FIELD(receive_checksum) },
	{ "*InterruptModeration", SETTING_NUMBER, 1, 0, 1, COMMON | OWN_LINK,
	  "with Link=verbs, the adapter gathers datagrams for up to 8 microseconds before it wakes us",
	  FIELD(interrupt_moderation) },
	{ "BigTcp", SETTING_NUMBER, 1, 0, 1, OWN_LINK,
	  "joins received TCP segments beyond 64 KiB, where the kernel allows", FIELD(big_tcp) },
	{ "lso", SETTING_NUMBER, 1, 0, 1, COMMON | OWN_LINK,
	  "large send offload", FIELD(lso) },
	{ "*LsoV1IPv4", SETTING_NUMBER, 1, 0, 1, COMMON | OWN_LINK,
	  "under lso: version 1 for IPv4", FIELD(lso_v1_ipv4) },
	{ "*LsoV2IPv4", SETTING_NUMBER, 1, 0, 1, COMMON | OWN_LINK,
	  "under lso: version 2 for IPv4", FIELD(lso_v2_ipv4) },
	{ "*LsoV2IPv6", SETTING_NUMBER, 1, 0, 1, COMMON | OWN_LINK,
	  "under lso: version 2 for IPv6", FIELD(lso_v2_ipv6) },

	{ "SoftFabric", SETTING_TEXT, 0, 0, 0, OPTIONAL | SETTING_SOFT_ONLY,
	  "the directory where the soft link's ports meet", FIELD(soft_fabric) },
	{ "SoftLid", SETTING_NUMBER, UNSET, 1, 0xbfff, OPTIONAL | SETTING_SOFT_ONLY,
	  "take this LID, and use no subnet manager", FIELD(soft_lid) },
	{ "SoftLossless", SETTING_NUMBER, 0, 0, 1, SETTING_SOFT_ONLY,
	  "with 1, the soft link's sender waits for a receiver where an adapter would drop",
	  FIELD(soft_lossless) },
	{ "GroupMtu", SETTING_NUMBER, UNSET, 256, 4096, OPTIONAL | OWN_LINK,
	  "with no subnet manager, the broadcast group's MTU; auto is the port's",
	  FIELD(group_mtu), .rule = &mtu_rule },
	{ "GroupRate", SETTING_NUMBER, 10, 5, 1200, OWN_LINK,
	  "with no subnet manager, the broadcast group's rate in Gb/s; if set, the soft link keeps to it",
	  FIELD(group_rate), .rule = &rate_rule, .given = GIVEN_GROUP_RATE },
	{ "GroupQKey", SETTING_BITS, 0x0b1b, 0, ANY, OWN_LINK,
	  "with no subnet manager, the broadcast group's Q_Key", FIELD(group_qkey) },

	{ "Discover", SETTING_NUMBER, 1, 0, 1, LIVE | SETTING_SERVICE_ONLY | COMMON,
	  "serve the kernel's IPoIB and RoCE interfaces that no key names", FIELD(discover) },
	{ "DebugLevel", SETTING_NUMBER, 2, 0, ANY, LIVE | SETTING_SERVICE_ONLY | COMMON,
	  "4 or more adds debugging messages to the log", FIELD(debug_level) },
	{ "ServeIbacm", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "stand in for ibacm, so that librdmacm gets our paths", FIELD(serve_ibacm) },
	{ "ServeKernel", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "answer the path queries of rdma_cm, ib_ipoib and SRP", FIELD(serve_kernel) },
	{ "IgnoreServiceId", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "the kernel and ibacm's clients get one path for all services",
	  FIELD(ignore_service_id) },
	{ "IbacmPathSource", SETTING_CHOICE, PATHS_FROM_SA, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "where the paths for the kernel and ibacm's clients come from, whatever PathRecordSource is",
	  FIELD(ibacm_path_source), .choices = path_sources },
	{ "IbacmDirectory", SETTING_TEXT, 0, 0, 0, OPTIONAL | LIVE | SETTING_SERVICE_ONLY,
	  "where librdmacm looks for ibacm's sockets, if not in /run", FIELD(ibacm_directory) },

	{ "CmEnabled", SETTING_NUMBER, 0, 0, 1, SETTING_INERT,
	  "connected mode is not offered", NO_FIELD },
	{ "CmPayloadMtu", SETTING_NUMBER, 65520, 512, 65520, SETTING_INERT,
	  "connected mode is not offered", NO_FIELD },
	{ "DebugFlags", SETTING_BITS, 0xfff, 0, ANY, SETTING_INERT | COMMON,
	  "DebugLevel alone decides what is logged", NO_FIELD },
	{ "MediumType802_3", SETTING_NUMBER, UNSET, 0, ANY, SETTING_INERT | OPTIONAL,
	  "the TAP is always an Ethernet interface", NO_FIELD },
	{ "LocalEndpointMaxAge", SETTING_NUMBER, UNSET, 0, ANY, SETTING_INERT | OPTIONAL,
	  "a guest is kept for as long as it answers", NO_FIELD },
	{ "LocalEndpointMonitorInterval", SETTING_NUMBER, UNSET, 0, ANY, SETTING_INERT | OPTIONAL,
	  "a quiet guest is asked for every two minutes", NO_FIELD },
	{ "McastIgmpMldGeneralQueryInterval", SETTING_NUMBER, UNSET, 0, ANY,
	  SETTING_INERT | OPTIONAL, "guests are asked for their groups once a minute", NO_FIELD },
	{ 0 }
};
/* clang-format on */

const struct setting *setting_find(const char *name)
{
	for (const struct setting *setting = setting_table; setting->name; setting++)
		if (!strcasecmp(setting->name, name))
			return setting;
	return NULL;
}

/* Whether so few insertions, omissions, replacements and swaps turn one into the other. */
static bool within_slips(const char *a, const char *b, unsigned int slips)
{
	for (; *a && !strncasecmp(a, b, 1); a++)
		b++;
	if (!*a && !*b)
		return true;
	if (!slips--)
		return false;
	if (!*a || !*b)
		return strlen(a) + strlen(b) <= slips + 1;
	if (!strncasecmp(a, b + 1, 1) && !strncasecmp(a + 1, b, 1) &&
	    within_slips(a + 2, b + 2, slips))
		return true;
	return within_slips(a + 1, b, slips) || within_slips(a, b + 1, slips) ||
	       within_slips(a + 1, b + 1, slips);
}

const struct setting *setting_resembling(const char *name)
{
	/* Two slips turn a short name into too many other words. */
	unsigned int most = strlen(name) < 8 ? 1 : 2;

	for (unsigned int slips = 1; slips <= most; slips++)
		for (const struct setting *setting = setting_table; setting->name; setting++)
			if (within_slips(name, setting->name, slips))
				return setting;
	return NULL;
}

const char *setting_no_effect(const struct setting *setting, const struct setting_value *value,
			      uint32_t link)
{
	/* Off is what we do, so it needs no remark. */
	if (setting->flags & SETTING_INERT)
		return value->number || setting->initial ? setting->meaning : NULL;
	if (setting->flags & SETTING_NOT_KERNEL && link == IBAT_LINK_KERNEL)
		return "with Link=kernel, Linux carries the traffic";
	if (setting->flags & SETTING_SOFT_ONLY && link != IBAT_LINK_SOFT && link != SETTING_UNSET)
		return "it is for Link=soft";
	if (setting->flags & SETTING_KERNEL_ONLY && link != IBAT_LINK_KERNEL &&
	    link != SETTING_UNSET)
		return "it is for Link=kernel";
	return NULL;
}
