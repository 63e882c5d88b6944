// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_guest_learn.h"

#include <errno.h>

#include "common/arp.h"
#include "provider/base/limits.h"
#include "provider/ipoib/nic_announce.h"
#include "provider/ipoib/nic_guest_probe.h"
#include "provider/ipoib/nic_multicast.h"
#include "provider/wire/classify.h"
#include "provider/wire/igmp_mld.h"
#include "provider/wire/nd.h"

static void note_conflict(struct nic *nic, const struct ibat_mac *mac, const struct ibat_ip *ip)
{
	struct guest_conflict *conflict = &nic->guests.conflict;
	msec_t now = clock_now(nic->clock);
	bool known = now < conflict->until;

	conflict->until = now + GUEST_CONFLICT_MSEC;
	if (known)
		return;
	why_set(&conflict->why, "the guest %s claims the host's address %s, and is refused",
		mac_text(mac).chars, ip_text(ip).chars);
	log_at(nic->config.runtime->log, LOG_WARNING, "%s: %s", nic->config.settings->interface,
	       conflict->why.text);
}

static void note_limit(const struct nic_config *config, enum claim_kind kind)
{
	if (kind == CLAIM_ADDRESS)
		limit_reached(
			config->runtime, LIMIT_GUEST_ADDRESSES, config->settings->interface,
			"guests want more than the limit of %d addresses, so some do not work",
			GUEST_ADDRESSES_MAX);
	else
		limit_reached(config->runtime, LIMIT_GUEST_GROUPS, config->settings->interface,
			      "guests want more than the limit of %d multicast groups or %d "
			      "memberships, so some are not joined",
			      GUEST_GROUPS_MAX, GUEST_MEMBERSHIPS_MAX);
}

static struct guest_claim *take_claim(struct nic *nic, enum claim_kind kind,
				      const struct ibat_mac *mac, const struct ibat_ip *ip)
{
	struct guest_table *table = &nic->guests.table;
	uint64_t before = table->over_limit[kind];
	struct guest_claim *claim = guest_claim(table, kind, mac, ip);

	if (table->over_limit[kind] != before)
		note_limit(&nic->config, kind);
	return claim;
}

void guest_take_group(struct nic *nic, const struct ibat_mac *mac, const struct ibat_ip *group)
{
	struct guest_claim *claim = take_claim(nic, CLAIM_GROUP, mac, group);

	if (claim)
		probe_heard(nic, claim);
}

/* MLD says the same, but its report is lost if it comes before the guest's port forwards. */
static void learn_solicited_node(struct nic *nic, const struct ibat_mac *mac,
				 const struct ibat_ip *ip)
{
	struct ibat_ip group = nd_solicited_node(ip);

	guest_take_group(nic, mac, &group);
}

static bool can_be_guest(struct nic *nic, const struct ibat_mac *mac)
{
	return !mac_is_multicast(mac) && !mac_is_zero(mac) && !nic_is_host_mac(nic, mac) &&
	       !resolver_knows(nic->resolver, mac);
}

struct guest_claim *guest_take_address(struct nic *nic, const struct ibat_mac *mac,
				       const struct ibat_ip *ip, enum claim_evidence evidence)
{
	struct guest_claim *claim = take_claim(nic, CLAIM_ADDRESS, mac, ip);

	if (!claim)
		return NULL;
	if (datapath_set_receiver(nic->datapath, ip, mac)) {
		guest_release(&nic->guests.table, claim);
		return NULL;
	}
	if (!claim->probe_at)
		claim->announcement_due = nic->guests.probes.searching;
	if (claim->evidence < evidence)
		claim->evidence = evidence;
	probe_heard(nic, claim);
	return claim;
}

struct guest_claim *guest_learn_address(struct nic *nic, const struct ibat_mac *mac,
					const struct ibat_ip *ip, enum claim_evidence evidence)
{
	const struct guest_claim *claim = guest_find_address(&nic->guests.table, ip);

	if (ip_is_unspecified(ip) || ip_is_multicast(ip) || !can_be_guest(nic, mac) ||
	    ip_host_owns_address(nic->config.ip, ip))
		return NULL;
	/* A packet may be forwarded or forged, so it takes nothing from who has spoken up. */
	if (claim && evidence == EVIDENCE_PACKET && claim->evidence > evidence)
		return NULL;
	return guest_take_address(nic, mac, ip, evidence);
}

void guest_forget_address(struct nic *nic, const struct ibat_ip *ip)
{
	struct guest_claim *claim = guest_find_address(&nic->guests.table, ip);

	if (claim)
		guest_release(&nic->guests.table, claim);
}

static bool is_local_mac(struct nic *nic, const struct ibat_mac *mac)
{
	return nic_is_host_mac(nic, mac) || ip_host_owns_mac(nic->config.ip, mac);
}

/* For a frame that puts one of the host's addresses at a MAC. Its source may be forged. */
static bool speaks_for_host(struct nic *nic, const struct frame_ends *ends,
			    const struct ibat_mac *mac, const struct ibat_ip *ip)
{
	if (is_local_mac(nic, &ends->sender) && is_local_mac(nic, mac))
		return true;
	note_conflict(nic, &ends->sender, ip);
	return false;
}

/* What a piece of ARP or ND says: that an address is at a MAC. */
struct neighbour_word {
	struct ibat_ip ip;
	struct ibat_mac mac;
	bool router, by_proxy;
};

/*
 * The host's MAC speaks for an address that is not the host's. That is an ipvlan if it answers a
 * probe in its own name, and otherwise a proxy, which is no guest.
 */
static struct guest_claim *learn_under_host_mac(struct nic *nic, const struct frame_ends *ends,
						const struct neighbour_word *word)
{
	const struct guest_claim *claim = guest_find_address(&nic->guests.table, &word->ip);
	bool answer = mac_equal(&ends->receiver, &MAC_PROBER);

	if (answer && !word->by_proxy && nic_is_host_mac(nic, &word->mac))
		return guest_take_address(nic, &word->mac, &word->ip, EVIDENCE_NEIGHBOUR);
	if (answer || (claim && mac_equal(&claim->guest->mac, &word->mac)))
		return NULL;
	guest_forget_address(nic, &word->ip);
	if (!word->by_proxy && nic_may_have_uppers(nic))
		probe_for_address(nic, &ends->sender, &word->ip);
	return NULL;
}

/* Whether the frame may go on. */
static bool learn_neighbour(struct nic *nic, const struct frame_ends *ends,
			    const struct neighbour_word *word)
{
	bool hosts = nic_is_host_mac(nic, &ends->sender) && !can_be_guest(nic, &word->mac);
	struct guest_claim *claim;

	if (ip_is_unspecified(&word->ip) || ip_is_multicast(&word->ip))
		return true;
	if (ip_host_owns_address(nic->config.ip, &word->ip))
		return speaks_for_host(nic, ends, &word->mac, &word->ip);
	claim = hosts ? learn_under_host_mac(nic, ends, word)
		      : guest_learn_address(nic, &word->mac, &word->ip, EVIDENCE_NEIGHBOUR);
	if (!claim)
		return hosts;
	if (claim->announcement_due && mac_equal(&ends->receiver, &MAC_PROBER))
		announce_address(nic, &word->ip, word->router);
	claim->announcement_due = false;
	if (!ip_is_v4(&word->ip))
		learn_solicited_node(nic, &word->mac, &word->ip);
	return true;
}

static bool learn_arp(struct nic *nic, const struct frame_ends *ends, const struct packet *packet)
{
	struct arp_message arp;

	/* What is malformed goes on, to be dropped and counted as such. */
	if (arp_read(FORM_ETHERNET, packet->data, packet->length, &arp))
		return true;
	if (arp.operation == ARPOP_REQUEST && ip_is_unspecified(&arp.sender_ip))
		probe_spare_address(nic, &arp.target_ip);
	return learn_neighbour(
		nic, ends, &(struct neighbour_word){ .ip = arp.sender_ip, .mac = arp.sender.mac });
}

static struct neighbour_word word_of_nd(const struct nd_message *nd, const struct ibat_mac *sender)
{
	if (nd->type == ND_NEIGHBOR_ADVERT)
		return (struct neighbour_word){ .ip = nd->target_ip,
						.mac = nd->has_target ? nd->target.mac : *sender,
						.router = nd->flags & ND_FLAG_ROUTER,
						.by_proxy =
							!ip_equal(&nd->source_ip, &nd->target_ip) };
	return (struct neighbour_word){ .ip = nd->source_ip,
					.mac = nd->has_source ? nd->source.mac : *sender,
					.router = nd->type == ND_ROUTER_ADVERT };
}

static bool learn_nd(struct nic *nic, const struct frame_ends *ends, const struct packet *packet)
{
	struct neighbour_word word;
	struct nd_message nd;

	if (nd_read(FORM_ETHERNET, packet->data, packet->length, &nd))
		return true;
	/* A redirect, too, puts its target at a link address. */
	if (nd.has_target && ip_host_owns_address(nic->config.ip, &nd.target_ip) &&
	    !speaks_for_host(nic, ends, &nd.target.mac, &nd.target_ip))
		return false;
	/* Duplicate address detection must hear of others that try for the same address. */
	if (nd.type == ND_NEIGHBOR_SOLICIT && ip_is_unspecified(&nd.source_ip) &&
	    can_be_guest(nic, &ends->sender))
		learn_solicited_node(nic, &ends->sender, &nd.target_ip);
	word = word_of_nd(&nd, &ends->sender);
	return learn_neighbour(nic, ends, &word);
}

static void learn_leave(struct nic *nic, const struct ibat_mac *mac, const struct ibat_ip *group)
{
	struct guest_claim *claim = guest_find_membership(&nic->guests.table, mac, group);

	if (!claim)
		return;
	/* Other ipvlans may still listen. */
	if (nic_is_host_mac(nic, mac))
		probe_groups_soon(nic, claim->guest);
	guest_release(&nic->guests.table, claim);
}

/* The host's own groups are read from its kernel. Under its MAC, another address is an ipvlan's. */
static bool is_hosts_report(struct nic *nic, const struct ibat_mac *sender,
			    const struct group_report *report)
{
	if (!nic_is_host_mac(nic, sender))
		return ip_host_has_address(nic->config.ip, &report->source);
	return !nic->config.ip || ip_is_unspecified(&report->source) ||
	       ip_host_owns_address(nic->config.ip, &report->source);
}

/* False if it only answers a query of ours. */
static bool learn_report(struct nic *nic, const struct ibat_mac *sender,
			 const struct packet *packet)
{
	struct group_report report;
	struct group_record record;

	if (group_report_read(packet->ethertype, packet->data, packet->length, &report))
		return true;
	if (!is_hosts_report(nic, sender, &report)) {
		while (group_report_next(&report, &record)) {
			if (record.listening)
				guest_take_group(nic, sender, &record.group);
			else
				learn_leave(nic, sender, &record.group);
		}
	}
	return !report.answers_query || !probe_awaits_report(nic, sender);
}

bool guest_learn_frame(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		       size_t length)
{
	const struct packet packet = packet_of_frame(frame, length);
	enum packet_class class = wire_classify(packet.ethertype, packet.data, packet.length);
	struct frame_ends ends;

	memcpy(&ends, frame, sizeof(ends));
	/* If the reports' group exists a router listens, and one answer may serve its query too. */
	if (class == PACKET_MEMBERSHIP && !learn_report(nic, &ends.sender, &packet) &&
	    !multicast_can_send(nic, key))
		return false;
	if ((class == PACKET_ARP && !learn_arp(nic, &ends, &packet)) ||
	    (class == PACKET_ND && !learn_nd(nic, &ends, &packet))) {
		nic->counters.tx_guest_refused++;
		return false;
	}
	if (mac_equal(&ends.receiver, &MAC_PROBER))
		return false;
	if (resolver_knows(nic->resolver, &ends.receiver) ||
	    !guest_find(&nic->guests.table, &ends.receiver))
		return true;
	nic->counters.tx_between_guests++;
	return false;
}
