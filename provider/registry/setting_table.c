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
#define NOT_KERNEL SETTING_NOT_KERNEL

/* Name, type, default, least, most, flags; meaning; the rest. */
/* clang-format off */
const struct setting setting_table[] = {
	{ "PathRecordSource", SETTING_CHOICE, PATHS_FROM_BROADCAST, 0, 2, LIVE,
	  "Broadcast builds each path from the broadcast group, and SA asks the SA for it. Auto "
	  "gives the Broadcast path until the SA's has arrived",
	  FIELD(path_source), .choices = path_sources },
	{ "BulkPathQuery", SETTING_NUMBER, 1, 0, 1, LIVE | NOT_KERNEL,
	  "With 1, heavy IP traffic to a peer uses the SA's path even under Broadcast, if the "
	  "group is slower than the port", FIELD(bulk_path_query) },
	{ "PathCacheTimeout", SETTING_NUMBER, 300, 0, 2592000, LIVE,
	  "ibat uses a cached path for this many seconds before it asks again. With 0, it asks "
	  "at every lookup", FIELD(path_cache_timeout) },
	{ "SaTimeout", SETTING_NUMBER, 1000, 250, ANY, LIVE,
	  "ibat waits at least this many milliseconds before it repeats an SA request",
	  FIELD(sa_timeout) },
	{ "SaRetries", SETTING_NUMBER, 10, 1, ANY, LIVE,
	  "ibat repeats an SA request at most this many times. The request fails after SaTimeout "
	  "times (SaRetries + 1)", FIELD(sa_retries) },
	{ "GidIndex", SETTING_NUMBER, UNSET, 0, 255, LIVE | OPTIONAL,
	  "Paths use the source GID at this index. With auto, they use the GID that rdma_cm "
	  "would choose", FIELD(gid_index) },
	{ "ServiceLevel", SETTING_NUMBER, UNSET, 0, 15, LIVE | OPTIONAL,
	  "If this is set, it replaces the SL in every path", FIELD(service_level) },
	{ "TrafficClass", SETTING_NUMBER, UNSET, 0, 255, LIVE | OPTIONAL | COMMON,
	  "If this is set, it replaces the traffic class in every path", FIELD(traffic_class) },
	{ "ArpProbes", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_KERNEL_ONLY,
	  "With 1, a Link=kernel adapter learns its peers' LIDs by ARP probes instead of SA "
	  "queries. Leave it at 0 if any peer runs Windows", FIELD(arp_probes) },

	{ "Enabled", SETTING_NUMBER, 1, 0, 1, COMMON,
	  "With 0, ibat stops the adapter. One of Linux's own interfaces goes on working, but "
	  "ibat answers no lookups for it", FIELD(enabled) },
	{ "Link", SETTING_CHOICE, UNSET, 0, 2, OPTIONAL,
	  "With kernel, ibat serves one of Linux's IPoIB or RoCE interfaces. With verbs it "
	  "carries IPoIB itself, and with soft it does so over shared memory. The default is "
	  "kernel if Interface names such an interface, and otherwise verbs",
	  FIELD(link), .choices = links },
	{ "Interface", SETTING_TEXT, 0, 0, 0, OPTIONAL | SETTING_ADAPTER_ONLY,
	  "This names the Linux interface to serve, or the Ethernet interface to create. By "
	  "default, ibat creates ibe0, ibe1 and so on", FIELD(interface), .rule = &interface_rule },
	{ "NetNamespace", SETTING_TEXT, 0, 0, 0, OPTIONAL,
	  "The interface is in this network namespace. Give a name that ip-netns knows, or a "
	  "path", FIELD(net_namespace) },
	{ "Device", SETTING_TEXT, 0, 0, 0, OPTIONAL,
	  "The adapter uses this RDMA device, such as mlx5_0. You must set it if more than one "
	  "device could be meant", FIELD(device) },
	{ "Port", SETTING_NUMBER, UNSET, 1, 254, OPTIONAL | COMMON,
	  "The adapter uses this port of the device. You must set it if more than one port could "
	  "be meant", FIELD(port) },
	{ "PartitionKey", SETTING_PKEY, UNSET, 1, 0xffff, OPTIONAL,
	  "The adapter uses the partition with this P_Key. With auto, it uses the port's default "
	  "partition", FIELD(partition_key), .rule = &partition_rule },
	{ "GUIDMask", SETTING_BITS, 0, 0, 252, 0,
	  "The bits select the six bytes of a port GUID that form its MAC address, if ibat has "
	  "no rule for the GUID's vendor. A value of 0 means 0xe7",
	  FIELD(guid_mask), .rule = &guid_mask_rule },
	{ "NetworkAddress", SETTING_MAC, 0, 0, 0, OPTIONAL | COMMON,
	  "The adapter uses this MAC address instead of the one derived from its port GUID",
	  FIELD(network_address), .rule = &address_rule },

	{ "PayloadMtu", SETTING_NUMBER, UNSET, 512, 4092, LIVE | OPTIONAL | NOT_KERNEL,
	  "The interface has this IP MTU. With auto, its MTU follows the broadcast group's",
	  FIELD(payload_mtu) },
	{ "BCJoinRetry", SETTING_NUMBER, 50, 0, 1000, LIVE | NOT_KERNEL,
	  "After the SA has refused this many attempts to join the broadcast group, ibat tries "
	  "only every 5 minutes. A value of 0 acts as 1", FIELD(join_retries) },
	{ "MCLeaveRescan", SETTING_NUMBER, 260, 1, 3600, LIVE | NOT_KERNEL,
	  "ibat looks for idle multicast groups to leave at this interval, in seconds",
	  FIELD(leave_rescan) },
	{ "bypass_check_bcast_rate", SETTING_NUMBER, 0, 0, ANY, LIVE | NOT_KERNEL,
	  "If this is not 0, ibat tries to join the broadcast group even if the port is slower "
	  "than the group", FIELD(bypass_rate_check) },
	{ "DhcpClientId", SETTING_CHOICE, 0, 0, 2, LIVE | NOT_KERNEL,
	  "DHCP requests carry the client identifier that the Windows driver would send "
	  "(Windows), one made from the port GUID (Guid), or the DHCP client's own (Host)",
	  FIELD(dhcp_client_id), .choices = client_ids },
	{ "AutoUp", SETTING_NUMBER, 1, 0, 1, LIVE | NOT_KERNEL,
	  "With 0, ibat leaves a new interface down, for a network manager to bring up",
	  FIELD(auto_up) },
	{ "Guests", SETTING_NUMBER, 1, 0, 1, LIVE | NOT_KERNEL,
	  "With 0, ibat drops frames whose source is not the adapter's own MAC address",
	  FIELD(guests) },
	{ "GuestRoutes", SETTING_TEXT, 0, 0, 0, LIVE | OPTIONAL | NOT_KERNEL,
	  "If a guest acts as a router, list the networks that lie behind it here",
	  FIELD(guest_routes), .rule = &guest_routes_rule },
	{ "RqDepth", SETTING_NUMBER, 512, 128, 1024, NOT_KERNEL,
	  "The receive queue has this many entries. If neither this nor RecvRatio is set, a "
	  "faster port gets more", FIELD(receive_depth), .given = GIVEN_RECEIVE_BUFFERS },
	{ "SqDepth", SETTING_NUMBER, 512, 128, 1024, NOT_KERNEL,
	  "The send queue has this many entries, rounded to a multiple of 128",
	  FIELD(send_depth), .rule = &send_depth_rule },
	{ "RqLowWatermark", SETTING_NUMBER, 4, 2, 8, SETTING_SOFT_ONLY,
	  "Under SoftLossless, a waiting sender resumes when the number of free receive buffers "
	  "reaches RqDepth divided by this value", FIELD(receive_low_watermark) },
	{ "RecvRatio", SETTING_NUMBER, 1, 1, 10, NOT_KERNEL,
	  "The number of receive buffers is RqDepth times this value",
	  FIELD(receive_ratio), .given = GIVEN_RECEIVE_BUFFERS },
	{ "SendChksum", SETTING_NUMBER, 1, 0, 2, NOT_KERNEL,
	  "The checksums of outgoing packets are computed by Linux (0), by ibat (1), or not at "
	  "all (2). With 2, every peer needs RecvChksum=2", FIELD(send_checksum) },
	{ "RecvChksum", SETTING_NUMBER, 1, 0, 2, NOT_KERNEL,
	  "The checksums of incoming packets are verified by Linux (0), by ibat (1), or not at "
	  "all (2)", FIELD(receive_checksum) },
	{ "*InterruptModeration", SETTING_NUMBER, 1, 0, 1, COMMON | NOT_KERNEL,
	  "With 1 and Link=verbs, the HCA collects packets for up to 8 microseconds before it "
	  "wakes ibatd", FIELD(interrupt_moderation) },
	{ "BigTcp", SETTING_NUMBER, 1, 0, 1, NOT_KERNEL,
	  "With 1, ibat may join received TCP segments into frames larger than 64 KiB, if the "
	  "kernel accepts them", FIELD(big_tcp) },
	{ "lso", SETTING_NUMBER, 1, 0, 1, COMMON | NOT_KERNEL,
	  "With 1, Linux hands ibat large TCP sends, and ibat segments them (large send offload)",
	  FIELD(lso) },
	{ "*LsoV1IPv4", SETTING_NUMBER, 1, 0, 1, COMMON | NOT_KERNEL,
	  "Large send offload applies to IPv4 if lso is 1 and either this or *LsoV2IPv4 is 1",
	  FIELD(lso_v1_ipv4) },
	{ "*LsoV2IPv4", SETTING_NUMBER, 1, 0, 1, COMMON | NOT_KERNEL,
	  "Large send offload applies to IPv4 if lso is 1 and either this or *LsoV1IPv4 is 1",
	  FIELD(lso_v2_ipv4) },
	{ "*LsoV2IPv6", SETTING_NUMBER, 1, 0, 1, COMMON | NOT_KERNEL,
	  "Large send offload applies to IPv6 if both lso and this are 1", FIELD(lso_v2_ipv6) },

	{ "SoftFabric", SETTING_TEXT, 0, 0, 0, OPTIONAL | SETTING_SOFT_ONLY,
	  "Adapters with Link=soft can reach each other if they name the same directory here",
	  FIELD(soft_fabric) },
	{ "SoftLid", SETTING_NUMBER, UNSET, 1, 0xbfff, OPTIONAL | SETTING_SOFT_ONLY,
	  "If this is set, an adapter with Link=soft takes this LID and runs without a subnet "
	  "manager", FIELD(soft_lid) },
	{ "SoftLossless", SETTING_NUMBER, 0, 0, 1, SETTING_SOFT_ONLY,
	  "With 1, a sender on the soft link waits for a receiver that has no free buffer, "
	  "instead of dropping the packet", FIELD(soft_lossless) },
	{ "GroupMtu", SETTING_NUMBER, UNSET, 256, 4096, OPTIONAL | NOT_KERNEL,
	  "If there is no subnet manager, the broadcast group has this MTU. With auto, it has "
	  "the port's MTU", FIELD(group_mtu), .rule = &mtu_rule },
	{ "GroupRate", SETTING_NUMBER, 10, 5, 1200, NOT_KERNEL,
	  "If there is no subnet manager, the broadcast group has this rate in Gb/s. If you set "
	  "it, the soft link sends no faster",
	  FIELD(group_rate), .rule = &rate_rule, .given = GIVEN_GROUP_RATE },
	{ "GroupQKey", SETTING_BITS, 0x0b1b, 0, ANY, NOT_KERNEL,
	  "If there is no subnet manager, the broadcast group has this Q_Key", FIELD(group_qkey) },

	{ "Discover", SETTING_NUMBER, 1, 0, 1, LIVE | SETTING_SERVICE_ONLY | COMMON,
	  "With 1, ibat serves all of Linux's IPoIB and RoCE interfaces, including those that "
	  "have no key in the settings file", FIELD(discover) },
	{ "DebugLevel", SETTING_NUMBER, 2, 0, ANY, LIVE | SETTING_SERVICE_ONLY | COMMON,
	  "At 4 or more, the log includes debugging messages", FIELD(debug_level) },
	{ "ServeIbacm", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "With 1, ibatd takes the place of ibacm, so that librdmacm gets its paths from ibat",
	  FIELD(serve_ibacm) },
	{ "ServeKernel", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "With 1, ibatd answers the path queries of the kernel's rdma_cm, ib_ipoib and SRP",
	  FIELD(serve_kernel) },
	{ "IgnoreServiceId", SETTING_NUMBER, 0, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "With 1, the kernel and ibacm's clients get the same path to a peer for every service "
	  "ID", FIELD(ignore_service_id) },
	{ "IbacmPathSource", SETTING_CHOICE, PATHS_FROM_SA, 0, 1, LIVE | SETTING_SERVICE_ONLY,
	  "The kernel and ibacm's clients get their paths from this source, whatever "
	  "PathRecordSource says", FIELD(ibacm_path_source), .choices = path_sources },
	{ "IbacmDirectory", SETTING_TEXT, 0, 0, 0, OPTIONAL | LIVE | SETTING_SERVICE_ONLY,
	  "ibatd creates ibacm's sockets in this directory. Set it only if your librdmacm does "
	  "not look for them in /run", FIELD(ibacm_directory) },

	{ "CmEnabled", SETTING_NUMBER, 0, 0, 1, SETTING_INERT,
	  "ibat does not offer connected mode", NO_FIELD },
	{ "CmPayloadMtu", SETTING_NUMBER, 65520, 512, 65520, SETTING_INERT,
	  "ibat does not offer connected mode", NO_FIELD },
	{ "DebugFlags", SETTING_BITS, 0xfff, 0, ANY, SETTING_INERT | COMMON,
	  "DebugLevel alone decides what is logged", NO_FIELD },
	{ "MediumType802_3", SETTING_NUMBER, UNSET, 0, ANY, SETTING_INERT | OPTIONAL,
	  "ibat's own interfaces are always Ethernet interfaces", NO_FIELD },
	{ "LocalEndpointMaxAge", SETTING_NUMBER, UNSET, 0, ANY, SETTING_INERT | OPTIONAL,
	  "ibat remembers a guest for as long as the guest answers", NO_FIELD },
	{ "LocalEndpointMonitorInterval", SETTING_NUMBER, UNSET, 0, ANY, SETTING_INERT | OPTIONAL,
	  "ibat checks every two minutes whether a quiet guest is still there", NO_FIELD },
	{ "McastIgmpMldGeneralQueryInterval", SETTING_NUMBER, UNSET, 0, ANY,
	  SETTING_INERT | OPTIONAL,
	  "ibat asks guests for their multicast groups once a minute", NO_FIELD },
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
