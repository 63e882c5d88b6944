// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_guest_probe.h"

#include <sys/param.h>

#include "common/arp.h"
#include "provider/wire/igmp_mld.h"
#include "provider/wire/nd.h"

/* A claim goes when this many questions in a row have had no answer. */
#define UNANSWERED_MAX 3
#define ADDRESS_IDLE_MSEC 120000
#define PROBE_INTERVAL_MSEC 10000
#define QUERY_INTERVAL_MSEC 60000
#define ANSWER_WITHIN_MSEC 500
#define ANSWER_AWAITED_MSEC 1500
/* Longer than any pause in a check for conflicts (RFC 5227). */
#define CHECK_MSEC 5000

/* The answers to one turn's questions must fit the queue from the packet thread. */
#define TURN_QUESTIONS 64
#define TURN_INTERVAL_MSEC 20

#define SEARCH_ROUNDS 3
#define SEARCH_INTERVAL_MSEC 1000
/* A host that is starting is busy, and a late answer on the link would cost an SA query. */
#define SEARCH_AWAITED_MSEC 10000
/* By then a peer that still uses what it knew of a guest has asked again. */
#define SEARCH_MSEC 60000

/* The highest link-local address, which loses every querier election. */
#define IP_PROBER \
	((struct ibat_ip){ { 0xfe, 0x80, [8] = 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff } })

static void deliver(struct nic *nic, const struct ibat_mac *to, uint16_t ethertype, uint8_t *frame,
		    size_t packet_length)
{
	frame_write_header(frame, to, &MAC_PROBER, ethertype);
	datapath_deliver(nic->datapath, frame, ETH_HLEN + packet_length);
}

void probe_spare_address(struct nic *nic, const struct ibat_ip *ip)
{
	struct guest_probes *probes = &nic->guests.probes;

	if (ip_is_unspecified(ip))
		return;
	probes->checks[probes->next_check++ % ARRAY_SIZE(probes->checks)] =
		(struct address_check){ *ip, clock_now(nic->clock) + CHECK_MSEC };
}

static bool is_spared(struct nic *nic, const struct ibat_ip *ip)
{
	const struct guest_probes *probes = &nic->guests.probes;
	msec_t now = clock_now(nic->clock);

	for (size_t i = 0; i < ARRAY_SIZE(probes->checks); i++)
		if (now < probes->checks[i].until && ip_equal(&probes->checks[i].ip, ip))
			return true;
	return false;
}

/* ARP comes from 0.0.0.0, since any other address would end up in the guest's neighbour table. */
void probe_for_address(struct nic *nic, const struct ibat_mac *to, const struct ibat_ip *ip)
{
	uint8_t frame[ETH_HLEN + MAX(ARP_SIZE_MAX, ND_SIZE_MAX)];
	const struct arp_message arp = { .operation = ARPOP_REQUEST,
					 .sender_ip = ip_from_v4(0),
					 .target_ip = *ip,
					 .sender.mac = MAC_PROBER };
	const struct nd_message nd = { .type = ND_NEIGHBOR_SOLICIT,
				       .source_ip = IP_PROBER,
				       .destination_ip =
					       mac_is_multicast(to) ? nd_solicited_node(ip) : *ip,
				       .target_ip = *ip,
				       .has_source = true,
				       .source.mac = MAC_PROBER };

	if (is_spared(nic, ip))
		return;
	if (ip_is_v4(ip))
		deliver(nic, to, ETHERTYPE_ARP, frame,
			arp_write(FORM_ETHERNET, &arp, frame + ETH_HLEN));
	else
		deliver(nic, to, ETHERTYPE_IPV6, frame,
			nd_write(FORM_ETHERNET, &nd, frame + ETH_HLEN));
}

/* Never to a group's MAC: a bridge would take us for a querier, and stop flooding multicast. */
static void ask_for_groups(struct nic *nic, const struct ibat_mac *to)
{
	const struct ibat_ip no_address = ip_from_v4(0);
	uint8_t frame[ETH_HLEN + GROUP_QUERY_SIZE_MAX];

	deliver(nic, to, ETHERTYPE_IP, frame,
		group_query_write(&no_address, ANSWER_WITHIN_MSEC, frame + ETH_HLEN));
	deliver(nic, to, ETHERTYPE_IPV6, frame,
		group_query_write(&IP_PROBER, ANSWER_WITHIN_MSEC, frame + ETH_HLEN));
}

static void query_all(struct nic *nic, msec_t awaited_until)
{
	ask_for_groups(nic, &MAC_BROADCAST);
	nic->guests.probes.all_queried_until =
		MAX(nic->guests.probes.all_queried_until, awaited_until);
}

static void take_turn_by(struct nic *nic, msec_t deadline)
{
	struct guest_probes *probes = &nic->guests.probes;
	msec_t now = clock_now(nic->clock);

	deadline = MAX(deadline, now + TURN_INTERVAL_MSEC);
	if (!nic->up || deadline >= probes->turn_at)
		return;
	probes->turn_at = deadline;
	timer_arm(nic->clock, &probes->turn, deadline - now);
}

static void probe_address(struct nic *nic, struct guest_claim *claim, msec_t now)
{
	bool in_use;

	if (is_spared(nic, &claim->key.ip)) {
		claim->probe_at = now + CHECK_MSEC;
		take_turn_by(nic, claim->probe_at);
		return;
	}
	in_use = datapath_receiver_has_sent(nic->datapath, &claim->key.ip);
	if (in_use) {
		claim->heard_at = now;
		claim->unanswered = 0;
	}
	if (claim->unanswered++ == UNANSWERED_MAX) {
		guest_release(&nic->guests.table, claim);
		return;
	}
	probe_for_address(nic, &claim->guest->mac, &claim->key.ip);
	/* An address behind a router answers no probe, and has only its traffic to show. */
	claim->probe_at = now + (in_use || claim->evidence == EVIDENCE_PACKET
					 ? clock_jitter(nic->clock, ADDRESS_IDLE_MSEC)
					 : PROBE_INTERVAL_MSEC);
	take_turn_by(nic, claim->probe_at);
}

/* This may remove the guest. */
static void query_guest(struct nic *nic, struct guest *guest, msec_t now)
{
	struct guest_claim *claim, *next;

	/* Linux gives an ipvlan only the unicast frames for its own addresses. */
	if (nic_is_host_mac(nic, &guest->mac))
		query_all(nic, now + ANSWER_AWAITED_MSEC);
	else
		ask_for_groups(nic, &guest->mac);
	guest->queried_until = now + ANSWER_AWAITED_MSEC;
	guest->query_at = now + clock_jitter(nic->clock, QUERY_INTERVAL_MSEC);
	take_turn_by(nic, guest->query_at);
	DL_FOREACH_SAFE(guest->claims[CLAIM_GROUP], claim, next) {
		/* Queries can be brought forward, and those must not use up its chances. */
		if (now - claim->heard_at > (msec_t)UNANSWERED_MAX * QUERY_INTERVAL_MSEC &&
		    claim->unanswered >= UNANSWERED_MAX)
			guest_release(&nic->guests.table, claim);
		else
			claim->unanswered++;
	}
}

static void take_turn(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, guests.probes.turn);
	struct guest_table *table = &nic->guests.table;
	msec_t now = clock_now(nic->clock), next_due = MSEC_NEVER;
	unsigned int queries = 0, probes = 0;
	struct guest_claim *claim, *next_claim;
	struct guest *guest, *next_guest;

	nic->guests.probes.turn_at = MSEC_NEVER;
	HASH_ITER(hh, table->guests, guest, next_guest) {
		if (guest->query_at <= now && queries++ < TURN_QUESTIONS / 4)
			query_guest(nic, guest, now);
		else
			next_due = MIN(next_due, guest->query_at);
	}
	HASH_ITER(hh, table->claims[CLAIM_ADDRESS], claim, next_claim) {
		if (claim->probe_at <= now && probes++ < TURN_QUESTIONS)
			probe_address(nic, claim, now);
		else
			next_due = MIN(next_due, claim->probe_at);
	}
	take_turn_by(nic, next_due);
}

/* An address is announced when its guest answers, since it may have moved away meanwhile. */
static void search_once(struct nic *nic)
{
	struct guest_claim *claim = nic->guests.table.claims[CLAIM_ADDRESS];
	msec_t now = clock_now(nic->clock);

	query_all(nic, now + SEARCH_AWAITED_MSEC);
	for (; claim; claim = claim->hh.next) {
		if (claim->evidence == EVIDENCE_DHCP)
			continue;
		claim->announcement_due = true;
		claim->probe_at = now;
		claim->unanswered = 0;
	}
	if (nic->guests.table.guests)
		take_turn_by(nic, now);
}

static void set_searching(struct nic *nic, bool searching)
{
	nic->guests.probes.searching = searching;
	datapath_seek_guests(nic->datapath, searching);
}

static void search(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, guests.probes.search);
	struct guest_probes *probes = &nic->guests.probes;

	if (!probes->rounds_left) {
		set_searching(nic, false);
		return;
	}
	search_once(nic);
	timer_arm(nic->clock, timer, --probes->rounds_left ? SEARCH_INTERVAL_MSEC : SEARCH_MSEC);
}

void probe_init(struct nic *nic)
{
	nic->guests.probes = (struct guest_probes){
		.turn.fire = take_turn,
		.turn_at = MSEC_NEVER,
		.search.fire = search,
	};
}

/* Not at once, because the interface has no carrier yet. */
void probe_search(struct nic *nic)
{
	/* A host that is a program is sent no questions until it shows that it has guests. */
	if (!nic_may_have_uppers(nic) && !nic->guests.table.guests)
		return;
	set_searching(nic, true);
	nic->guests.probes.rounds_left = SEARCH_ROUNDS;
	timer_arm(nic->clock, &nic->guests.probes.search, TURN_INTERVAL_MSEC);
}

void probe_stop(struct nic *nic)
{
	timer_cancel(nic->clock, &nic->guests.probes.turn);
	timer_cancel(nic->clock, &nic->guests.probes.search);
	nic->guests.probes.turn_at = MSEC_NEVER;
	set_searching(nic, false);
}

void probe_heard(struct nic *nic, struct guest_claim *claim)
{
	msec_t now = clock_now(nic->clock);

	claim->heard_at = now;
	claim->unanswered = 0;
	take_turn_by(nic, claim->guest->query_at);
	if (claim->kind != CLAIM_ADDRESS)
		return;
	/* A new lease is left alone: to a client that is checking it, a probe is a conflict. */
	claim->probe_at = claim->evidence == EVIDENCE_PACKET
				  ? now
				  : now + clock_jitter(nic->clock, ADDRESS_IDLE_MSEC);
	take_turn_by(nic, claim->probe_at);
}

void probe_groups_soon(struct nic *nic, struct guest *guest)
{
	guest->query_at = 0;
	take_turn_by(nic, 0);
}

bool probe_awaits_report(struct nic *nic, const struct ibat_mac *mac)
{
	const struct guest *guest = guest_find(&nic->guests.table, mac);
	msec_t now = clock_now(nic->clock);

	return now < nic->guests.probes.all_queried_until || (guest && now < guest->queried_until);
}
