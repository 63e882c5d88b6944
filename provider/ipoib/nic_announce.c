// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_announce.h"

#include <stdlib.h>

#include "provider/ipoib/nic_multicast.h"
#include "provider/ipoib/nic_to_link.h"
#include "provider/wire/arp.h"
#include "provider/wire/nd.h"

/* Repeated because it may be lost, and because our peers may be coming up too. */
#define ANNOUNCEMENTS 3
#define ANNOUNCE_INTERVAL_MSEC 1000

/* These are made as the host would make them, and take the same way to the link. */
static void transmit(struct nic *nic, const struct ibat_gid *mgid, uint16_t ethertype,
		     uint8_t *frame, size_t packet_length)
{
	struct tx_key key = tx_key_for_mgid(mgid);
	struct ibat_mac receiver = mac_for_mgid(mgid);

	frame_write_header(frame, &receiver, &nic->self.mac, ethertype);
	multicast_transmit(nic, &key, frame, ETH_HLEN + packet_length);
}

static void send_arp_request(struct nic *nic, const struct ibat_ip *source,
			     const struct ibat_ip *target)
{
	struct arp_message arp = {
		.operation = ARPOP_REQUEST,
		.sender_ip = *source,
		.target_ip = *target,
		.sender.mac = nic->self.mac,
	};
	uint8_t frame[ETH_HLEN + ARP_SIZE_MAX];

	transmit(nic, &nic->identity.broadcast_mgid, ETHERTYPE_ARP, frame,
		 arp_write(FORM_ETHERNET, &arp, frame + ETH_HLEN));
}

static void send_nd(struct nic *nic, const struct nd_message *nd)
{
	struct ibat_gid mgid = mgid_for_ip(&nic->identity.broadcast_mgid, &nd->destination_ip);
	uint8_t frame[ETH_HLEN + ND_SIZE_MAX];

	transmit(nic, &mgid, ETHERTYPE_IPV6, frame, nd_write(FORM_ETHERNET, nd, frame + ETH_HLEN));
}

void announce_solicit(struct nic *nic, const struct ibat_ip *target)
{
	struct ibat_ip source = nic_source_for(nic, target);

	/* From 0.0.0.0 or :: it would claim the target, and could make its owner give that up. */
	if (ip_is_unspecified(&source))
		return;
	if (ip_is_v4(target))
		send_arp_request(nic, &source, target);
	else
		send_nd(nic, &(struct nd_message){ .type = ND_NEIGHBOR_SOLICIT,
						   .source_ip = source,
						   .destination_ip = nd_solicited_node(target),
						   .target_ip = *target,
						   .has_source = true,
						   .source.mac = nic->self.mac });
}

static void advertise(struct nic *nic, const struct ibat_ip *ip)
{
	/* Without this flag, neighbours would drop their routes through a host that is a router. */
	bool router = multicast_host_listens(nic, &IP_ALL_ROUTERS);

	send_nd(nic,
		&(struct nd_message){ .type = ND_NEIGHBOR_ADVERT,
				      .flags = ND_FLAG_OVERRIDE | (router ? ND_FLAG_ROUTER : 0),
				      .source_ip = *ip,
				      .destination_ip = IP_ALL_NODES,
				      .target_ip = *ip,
				      .has_target = true,
				      .target.mac = nic->self.mac });
}

static void announce_addresses(struct nic *nic)
{
	const struct ip_host *host = nic->config.ip;
	size_t count = address_table_list(host->addresses, host->ifindex, NULL, 0);
	struct netns_address *addresses = calloc(count + 1, sizeof(*addresses));

	if (!addresses)
		return;
	address_table_list(host->addresses, host->ifindex, addresses, count);
	for (size_t i = 0; i < count; i++) {
		const struct netns_address *address = &addresses[i];

		if (address->tentative)
			continue;
		if (ip_is_v4(&address->ip))
			send_arp_request(nic, &address->ip, &address->ip);
		else
			advertise(nic, &address->ip);
		nic->counters.announcements++;
	}
	free(addresses);
}

static void announce_all(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, announce);

	if (nic->config.ip)
		announce_addresses(nic);
	if (--nic->announcements_left)
		timer_arm(nic->clock, timer, clock_jitter(nic->clock, ANNOUNCE_INTERVAL_MSEC));
}

void announce_init(struct nic *nic)
{
	nic->announce.fire = announce_all;
}

void announce_start(struct nic *nic)
{
	nic->announcements_left = ANNOUNCEMENTS;
	announce_all(&nic->announce);
}

void announce_stop(struct nic *nic)
{
	timer_cancel(nic->clock, &nic->announce);
}
