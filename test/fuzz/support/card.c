// SPDX-License-Identifier: MIT
#include "test/fuzz/support/card.h"

#include <errno.h>
#include <event2/event.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/datapath/datapath.h"
#include "provider/datapath/datapath_private.h"
#include "provider/host/interface_table.h"
#include "provider/ipoib/nic.h"
#include "tools/replay/idle_link.h"

#define BATCH_MAX 64
#define LOOKUPS_MAX 32
#define HOST_IP ip_from_v4(htobe32(0xc0000201))

static struct card {
	struct fake_subnet *subnet;
	struct port_driver driver;
	struct link_ops ops;
	struct link link;
	struct frame_port host;
	struct nic *nic;
	struct datapath_events events;
	uint16_t mtu;

	struct link_datagram batch[BATCH_MAX];
	unsigned int batched;
	const uint8_t *frame;
	size_t frame_length;
	uint8_t *send_buffer;
	struct fake_lookup lookups[LOOKUPS_MAX];
	unsigned int started;
} card;

static int link_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	free(card.send_buffer);
	card.mtu = binding->mtu;
	card.send_buffer = malloc(card.mtu);
	return 0;
}

static int link_reserve(struct link *link, struct link_ah *route, struct link_buffer *buffers,
			unsigned int count)
{
	buffers->data = card.send_buffer;
	return 1;
}

static void link_send(struct link *link, struct link_ah *route, const struct link_buffer *buffers,
		      unsigned int count)
{
	INSIST(count == 1 && buffers->length <= card.mtu);
}

static unsigned int link_receive(struct link *link, struct link_datagram *datagrams,
				 unsigned int count)
{
	memcpy(datagrams, card.batch, card.batched * sizeof(*datagrams));
	return card.batched;
}

static void link_release(struct link *link)
{
	while (card.batched)
		free((void *)card.batch[--card.batched].data);
}

static ssize_t host_read(struct frame_port *port, void *buffer, size_t size)
{
	size_t length = MIN(card.frame_length, size);

	ASAN_UNPOISON_MEMORY_REGION(buffer, size);
	if (!card.frame)
		return -EAGAIN;
	memcpy(buffer, card.frame, length);
	card.frame = NULL;
	if (length > sizeof(struct frame_header))
		ASAN_POISON_MEMORY_REGION((uint8_t *)buffer + length, size - length);
	return (ssize_t)length;
}

static ssize_t host_write(struct frame_port *port, const struct iovec *parts, int count)
{
	static uint8_t frame[sizeof(struct frame_header) + sizeof(struct ip6_hdr) + IP_MAXPACKET];
	size_t length = 0;

	for (const struct iovec *part = parts; part < parts + count; part++) {
		INSIST(part->iov_len <= sizeof(frame) - length);
		memcpy(frame + length, part->iov_base, part->iov_len);
		length += part->iov_len;
	}
	INSIST(length > sizeof(struct frame_header));
	return (ssize_t)length;
}

/* The queues to the control thread have slots of one size, which would hide a read too far. */
static void pass_frame(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	uint8_t *copy = exact_copy(frame, length);

	card.events.frame(context, key, copy, length);
	free(copy);
}

static void pass_datagram(void *context, const struct link_datagram *datagram)
{
	uint8_t *copy = exact_copy(datagram->data, datagram->length);

	card.events.datagram(context, &(struct link_datagram){ .data = copy,
							       .length = datagram->length,
							       .origin = datagram->origin });
	free(copy);
}

static int send_mad(struct port_driver *driver, const struct port_attr *attr,
		    const struct umad_sa_packet *mad, msec_t timeout)
{
	struct fake_subnet *subnet = card.subnet;

	subnet->sa_forbids_creation =
		!gid_is_zero(member_mgid(&subnet->groups[FAKE_GROUPS - 1].record));
	return subnet->driver.send_mad(&subnet->driver, attr, mad, timeout);
}

static void follow_partition(struct partition *partition, bool stale)
{
	struct resolver_self self = { .up = partition->state == PARTITION_UP,
				      .mac = { { 0, 2, 0, 0, 0, 1 } },
				      .address = card.subnet->hosts[1].address };
	uint32_t mtu = mtu_bytes(partition->group.mtu) - (uint32_t)sizeof(struct ipoib_header);
	struct why why;

	if (self.up)
		INSIST(!nic_up(card.nic, &self, mtu, &why));
	else
		nic_down(card.nic);
	resolver_update(card.subnet->resolver, &self, stale);
}

static size_t no_groups(const struct ip_host *host, struct ibat_ip *groups, size_t capacity)
{
	return 0;
}

/* The host has 192.0.2.1, and could have a bridge. */
static const struct ip_host *ip_host(void)
{
	static struct interface_table table;
	static const struct ip_host host = {
		.addresses = &table.addresses,
		.ifindex = 2,
		.groups = no_groups,
		.interfaces = &table,
	};
	const struct netns_address address = { .ip = HOST_IP, .prefix_length = 24 };

	INSIST(address_table_put(&table.addresses, host.ifindex, &address) >= 0);
	return &host;
}

/* Whatever guests have sent. */
static void check_guests(void)
{
	const struct guest_claim *claim = nic_guests(card.nic)->table.claims[CLAIM_ADDRESS];
	const struct ibat_ip host = HOST_IP;
	struct ibat_mac mac = datapath_receiver(last_started, &host);

	INSIST(mac_equal(&mac, &last_started->identity.mac));
	for (; claim; claim = claim->hh.next) {
		mac = datapath_receiver(last_started, &claim->key.ip);
		INSIST(mac_equal(&mac, &claim->guest->mac) && !mac_is_multicast(&mac));
	}
}

static void choose_settings(struct settings *settings, uint8_t options)
{
	uint32_t checksums = options & CARD_NO_CHECKSUMS ? CHECKSUM_BYPASSED : CHECKSUM_OFFLOADED;

	settings->path_source = options & CARD_PATHS_FROM_SA;
	settings->send_checksum = checksums;
	settings->receive_checksum =
		options & CARD_NO_RECEIVE_OFFLOAD ? CHECKSUM_BY_HOST : checksums;
	settings->dhcp_client_id =
		options & CARD_DHCP_HOST_ID ? 2 : !!(options & CARD_DHCP_GUID_ID);
	settings->guests = !(options & CARD_NO_GUESTS);
	if (options & CARD_GUEST_ROUTES)
		snprintf(settings->guest_routes, sizeof(settings->guest_routes),
			 "198.51.100.0/24 via 192.0.2.50, ::/0 via fe80::50");
	settings->send_depth = 16;
	settings->leave_rescan = 10;
}

static void plug_in(void)
{
	card.link = idle_link();
	card.ops = *card.link.ops;
	card.ops.bind = link_bind;
	card.ops.reserve = link_reserve;
	card.ops.send = link_send;
	card.ops.receive = link_receive;
	card.ops.release = link_release;
	card.link.ops = &card.ops;
	card.host = (struct frame_port){ .read = host_read, .write = host_write, .fd = -1 };
	card.driver = card.subnet->driver;
	card.driver.send_mad = send_mad;
	card.driver.kernel_uses = NULL;
}

struct fake_subnet *card_open(uint8_t options)
{
	struct fake_subnet *subnet = fake_subnet_create(1);
	struct runtime *runtime = &subnet->time.runtime;
	static struct event_base *events;
	struct why why;

	if (!events)
		events = event_base_new();
	runtime->events = events;
	card = (struct card){ .subnet = subnet };
	choose_settings(&subnet->settings, options);
	plug_in();

	INSIST(!port_create(runtime, &(struct port_identity){ .number = 1 }, &card.driver,
			    &subnet->port));
	partition_open(&subnet->partition, subnet->port, SETTING_UNSET, MEMBER_BROADCAST,
		       &subnet->settings, follow_partition);
	INSIST(!nic_open(&(struct nic_config){ runtime, &subnet->settings, &subnet->partition,
					       &card.link, &card.host, ip_host(), NULL, NULL },
			 &card.nic, &why));
	INSIST(!resolver_create(&(struct resolver_config){ .runtime = runtime,
							   .settings = &subnet->settings,
							   .partition = &subnet->partition,
							   .backend = nic_backend(card.nic) },
				&subnet->resolver));
	nic_set_resolver(card.nic, subnet->resolver);
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 100);
	INSIST(subnet->partition.state == PARTITION_UP);

	card.events = last_started->upcalls.events;
	last_started->upcalls.events.frame = pass_frame;
	last_started->upcalls.events.datagram = pass_datagram;
	return subnet;
}

void card_close(void)
{
	card_wait(10);
	check_guests();
	nic_close(card.nic);
	/* Every timer must be gone with its owner. */
	fake_subnet_destroy(card.subnet);
	free(card.send_buffer);
	for (unsigned int i = 0; i < card.started; i++)
		INSIST(card.lookups[i].done);
}

void card_turn(void)
{
	struct datapath *datapath = last_started;

	if (datapath->running) {
		live_reader_enter(&datapath->forwarding.reader);
		datapath_receive(datapath);
		while (datapath_transmit(datapath) == PROGRESS_MORE)
			;
		live_reader_leave(&datapath->forwarding.reader);
	}
	link_release(&card.link);
	card.frame = NULL;
	event_base_loop(card.subnet->time.runtime.events, EVLOOP_NONBLOCK);
}

void card_receive(uint8_t origin, const uint8_t *datagram, size_t length)
{
	const struct fake_host *hosts = card.subnet->hosts, *from = &hosts[origin & ORIGIN_HOST];

	if (card.batched == BATCH_MAX)
		card_turn();
	length = MIN(length, card.mtu);
	card.batch[card.batched++] = (struct link_datagram){
		.data = exact_copy(datagram, length),
		.length = (uint32_t)length,
		.origin = { .sgid = from->address.gid,
			    .dgid = origin & ORIGIN_BROADCAST ? mgid_broadcast(PKEY_DEFAULT)
							      : hosts[1].address.gid,
			    .qpn = ipoib_address_qpn(&from->address),
			    .lid = from->lid,
			    .global = origin & (ORIGIN_GLOBAL | ORIGIN_BROADCAST) },
	};
}

void card_transmit(const uint8_t *frame, size_t length)
{
	card.frame = frame;
	card.frame_length = length;
	card_turn();
}

void card_wait(msec_t span)
{
	card_turn();
	fake_subnet_run(card.subnet, span);
	card_turn();
}

void card_look_up(struct ibat_query query)
{
	if (card.started < LOOKUPS_MAX)
		fake_lookup_start(card.subnet, &card.lookups[card.started++], query);
}
