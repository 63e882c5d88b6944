// SPDX-License-Identifier: MIT
#include "test/doubles/nic_rig.h"

#include <errno.h>
#include <net/ethernet.h>

#include "common/path_record.h"

struct rig rig;

int datapath_open(const struct runtime *runtime, struct link *link, struct frame_port *host,
		  const struct datapath_config *config, const struct datapath_events *events,
		  void *context, struct datapath **datapath, struct why *why)
{
	rig.events = *events;
	rig.context = context;
	return 0;
}

void datapath_close(struct datapath *datapath)
{
}

int datapath_start(struct datapath *datapath, const struct datapath_identity *identity)
{
	rig.starts++;
	return 0;
}

void datapath_stop(struct datapath *datapath)
{
}

int datapath_set_tx_entry(struct datapath *datapath, const struct tx_key *key,
			  const struct link_address *address, msec_t report_at)
{
	rig.routed = *key;
	rig.route = *address;
	return 0;
}

void datapath_remove_tx_entry(struct datapath *datapath, const struct tx_key *key)
{
}

int datapath_set_sender(struct datapath *datapath, uint16_t lid,
			const struct ipoib_address *address, const struct ibat_mac *mac)
{
	return 0;
}

void datapath_remove_sender(struct datapath *datapath, uint16_t lid,
			    const struct ipoib_address *address, const struct ibat_mac *mac)
{
}

struct ibat_mac datapath_sender(struct datapath *datapath, const struct link_origin *origin)
{
	return test_mac("02:00:00:00:00:00");
}

static size_t find_receiver(const struct ibat_ip *ip)
{
	size_t i = 0;

	while (i < rig.receiver_count && !ip_equal(&rig.receivers[i].ip, ip))
		i++;
	return i;
}

int datapath_set_receiver(struct datapath *datapath, const struct ibat_ip *ip,
			  const struct ibat_mac *mac)
{
	size_t i = find_receiver(ip);

	REQUIRE(i < ARRAY_SIZE(rig.receivers));
	rig.receivers[i] = (struct rig_receiver){ *ip, *mac };
	rig.receiver_count += i == rig.receiver_count;
	return 0;
}

void datapath_remove_receiver(struct datapath *datapath, const struct ibat_ip *ip)
{
	size_t i = find_receiver(ip);

	if (i < rig.receiver_count)
		rig.receivers[i] = rig.receivers[--rig.receiver_count];
}

struct ibat_mac datapath_receiver(struct datapath *datapath, const struct ibat_ip *ip)
{
	size_t i = find_receiver(ip);

	return i < rig.receiver_count ? rig.receivers[i].mac : rig.self.mac;
}

bool datapath_receiver_has_sent(struct datapath *datapath, const struct ibat_ip *ip)
{
	return rig.guests_send;
}

int datapath_set_guest_routes(struct datapath *datapath, const struct guest_routes *routes)
{
	return 0;
}

void datapath_seek_guests(struct datapath *datapath, bool seek)
{
}

static int keep(struct bytes *kept, const uint8_t *data, size_t length)
{
	memcpy(kept->data, data, length);
	kept->length = length;
	return 0;
}

int datapath_send(struct datapath *datapath, const struct tx_key *key, const uint8_t *datagram,
		  size_t length)
{
	rig.sends++;
	return keep(&rig.sent, datagram, length);
}

bool datapath_congested(const struct datapath *datapath)
{
	return false;
}

int datapath_deliver(struct datapath *datapath, const uint8_t *frame, size_t length)
{
	return keep(&rig.delivered, frame, length);
}

void datapath_counters(struct datapath *datapath, struct counter_sink *sink)
{
}

const struct port_identity *port_identity(const struct port *port)
{
	return &rig.identity;
}

const struct port_attr *port_attr(const struct port *port)
{
	return &rig.attr;
}

struct sa_client *port_sa(struct port *port)
{
	return NULL;
}

struct group_table *port_groups(struct port *port)
{
	return NULL;
}

int groups_join(struct group_table *table, struct membership *membership,
		const struct umad_sa_mcmember_record *template)
{
	membership->status = -EINPROGRESS;
	membership->record = *template;
	rig.membership = membership;
	rig.joins++;
	rig.memberships++;
	return 0;
}

void groups_leave(struct membership *membership)
{
	rig.memberships--;
}

const struct umad_sa_mcmember_record *groups_find_mac(struct group_table *table, uint16_t pkey,
						      const struct ibat_mac *mac,
						      const struct ibat_gid *mgid)
{
	return NULL;
}

static size_t host_groups(const struct ip_host *host, struct ibat_ip *groups, size_t capacity)
{
	/* Linux lists the newest first. */
	for (unsigned int i = 0; i < rig.host_listens && i < capacity; i++)
		groups[i] = ip_from_v4(htobe32(0xef010202 + rig.host_listens - i));
	return rig.host_listens;
}

static const struct ip_host *ip_host(void)
{
	static struct address_table addresses;
	static const struct ip_host host = { &addresses, .ifindex = 2, .groups = host_groups };
	const struct netns_address address = { test_ip("192.0.2.1"), .prefix_length = 24 };

	REQUIRE(address_table_put(&addresses, host.ifindex, &address) >= 0);
	return &host;
}

static int link_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	return 0;
}

static void link_unbind(struct link *link)
{
}

static int link_attach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	if (!rig.attach_error)
		rig.attached_mlids += mlid;
	return rig.attach_error;
}

static void link_detach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	rig.attached_mlids -= mlid;
}

static void winofed_heard(struct winofed_listener *listener, const struct ibat_gid *sender)
{
	rig.winofed_gid = *sender;
}

void rig_update(void)
{
	struct why why;

	REQUIRE(!nic_up(rig.nic, &rig.self, 2044, &why));
	resolver_update(rig.resolver, &rig.self, false);
}

void rig_start(void)
{
	static const struct link_ops ops = {
		.bind = link_bind,
		.unbind = link_unbind,
		.attach = link_attach,
		.detach = link_detach,
	};
	static struct winofed_listener winofed = { winofed_heard };
	struct ibat_gid gid = test_gid("fe80::2:c903:0:1");
	struct why why;

	rig = (struct rig){
		.settings = { .path_cache_timeout = 300,
			      .leave_rescan = 10,
			      .service_level = SETTING_UNSET,
			      .traffic_class = SETTING_UNSET },
		.identity.port_guid = gid_guid(&gid),
		.attr = { .state = PORT_ACTIVE, .gid = gid, .lid = 1 },
		.partition = { .pkey = PKEY_DEFAULT,
			       .group = { .mlid = htobe16(0xc000),
					  .mtu = code_exactly(mtu_code(2048)) } },
		.self = { .up = true,
			  .mac = test_mac(OUR_MAC),
			  .address = ipoib_address_make(0x48, &gid) },
		.link.ops = &ops,
	};
	member_set_mgid(&rig.partition.group, test_gid(BROADCAST_MGID));
	fake_clock_init(&rig.fake, 1);
	REQUIRE(!nic_open(&(struct nic_config){ &rig.fake.runtime, &rig.settings, &rig.partition,
						&rig.link, NULL, ip_host(), &winofed, NULL },
			  &rig.nic, &why));
	REQUIRE(!resolver_create(&(struct resolver_config){ .runtime = &rig.fake.runtime,
							    .settings = &rig.settings,
							    .partition = &rig.partition,
							    .backend = nic_backend(rig.nic) },
				 &rig.resolver));
	nic_set_resolver(rig.nic, rig.resolver);
	rig_update();
	fake_clock_advance(&rig.fake, 5000);
}

void rig_finish(void)
{
	resolver_destroy(rig.resolver);
	nic_close(rig.nic);
	CHECK_EQUAL(rig.memberships, 0);
	CHECK_EQUAL(rig.receiver_count, 0);
	CHECK_EQUAL(rig.attached_mlids, 0);
	CU_ASSERT(!rig.fake.armed);
}

void host_sends(const char *header, struct bytes packet, const char *mgid)
{
	struct bytes frame = joined(hex(header), packet);
	struct tx_key key = { { 0 } };

	memcpy(key.raw, mgid ? test_gid(mgid).raw : frame.data, mgid ? sizeof(key) : ETH_ALEN);
	rig.events.frame(rig.context, &key, frame.data, frame.length);
}

struct bytes udp_to(const char *destination)
{
	return udp4_packet("192.0.2.1", destination, 1, 2, hex("00"));
}

void peer_broadcasts(const char *header, struct bytes packet, const char *sgid)
{
	struct bytes data = joined(hex(header), packet);

	nic_receive(rig.nic,
		    &(struct link_datagram){ .data = data.data,
					     .length = (uint32_t)data.length,
					     .origin = { test_gid(sgid), test_gid(BROADCAST_MGID),
							 0x49, 2, 0, true } });
}
