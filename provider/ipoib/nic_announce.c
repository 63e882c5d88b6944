// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_announce.h"

#include <stdlib.h>

#include "common/arp.h"
#include "provider/ipoib/nic_multicast.h"
#include "provider/ipoib/nic_to_link.h"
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

void announce_solicit_from(struct nic *nic, const struct ibat_ip *source,
			   const struct ibat_ip *target)
{
	if (ip_is_v4(target))
		send_arp_request(nic, source, target);
	else
		send_nd(nic, &(struct nd_message){ .type = ND_NEIGHBOR_SOLICIT,
						   .source_ip = *source,
						   .destination_ip = nd_solicited_node(target),
						   .target_ip = *target,
						   .has_source = true,
						   .source.mac = nic->self.mac });
}

/* From 0.0.0.0 or :: it would claim the target, and could make its owner give that up. */
void announce_solicit(struct nic *nic, const struct ibat_ip *target)
{
	const struct netns_address *source = ip_host_source_for(nic->config.ip, target);
	const struct guest_claim *claim = nic->guests.table.claims[CLAIM_ADDRESS];

	if (source) {
		announce_solicit_from(nic, &source->ip, target);
		return;
	}
	/* A host that only bridges has no address, but must still confirm its guests' peers. */
	while (claim && !guest_can_ask_for(claim, target))
		claim = claim->hh.next;
	if (claim)
		announce_solicit_from(nic, &claim->key.ip, target);
}

void announce_address(struct nic *nic, const struct ibat_ip *ip, bool router)
{
	/* Without the flag, neighbours would drop their routes through a router. */
	uint8_t flags = ND_FLAG_OVERRIDE | (router ? ND_FLAG_ROUTER : 0);

	if (ip_is_v4(ip))
		send_arp_request(nic, ip, ip);
	else
		send_nd(nic, &(struct nd_message){ .type = ND_NEIGHBOR_ADVERT,
						   .flags = flags,
						   .source_ip = *ip,
						   .destination_ip = IP_ALL_NODES,
						   .target_ip = *ip,
						   .has_target = true,
						   .target.mac = nic->self.mac });
	nic->counters.announcements++;
}

static void announce_interface(struct nic *nic, uint32_t ifindex)
{
	size_t count;
	struct netns_address *addresses =
		address_table_copy(nic->config.ip->addresses, ifindex, &count);

	for (size_t i = 0; i < count; i++)
		if (!addresses[i].tentative)
			announce_address(nic, &addresses[i].ip, nic->host_is_router);
	free(addresses);
}

static void announce_all(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, announce);
	const struct ip_host *host = nic->config.ip;
	const struct interface *upper = NULL;

	if (host && !ip_host_on_standby(host)) {
		announce_interface(nic, host->ifindex);
		while ((upper = ip_host_next_upper(host, upper)))
			announce_interface(nic, upper->ifindex);
	}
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
