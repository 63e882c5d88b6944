// SPDX-License-Identifier: MIT
#include "provider/wire/igmp_mld.h"

#include <errno.h>
#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/igmp.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "provider/wire/checksum.h"
#include "provider/wire/ip_packet.h"
#include "provider/wire/nd.h"

#define HEADER_SIZE 8
#define RECORD_HEADER_SIZE 4
#define AUXILIARY_UNIT 4
#define ROBUSTNESS 2
#define QUERY_INTERVAL_SEC 125
#define IGMP_MSEC_PER_UNIT 100

enum record_type {
	MODE_IS_INCLUDE = 1,
	MODE_IS_EXCLUDE,
	CHANGE_TO_INCLUDE,
	CHANGE_TO_EXCLUDE,
	ALLOW_NEW_SOURCES,
};

struct igmp_query {
	struct iphdr ip;
	uint8_t router_alert[4];
	uint8_t type, delay;
	ibat_be16 checksum;
	ibat_be32 group;
	uint8_t robustness, interval;
	ibat_be16 sources;
};

struct mld_query {
	struct ip6_hdr ip;
	uint8_t router_alert[8];
	uint8_t type, code;
	ibat_be16 checksum, delay, reserved;
	struct ibat_ip group;
	uint8_t robustness, interval;
	ibat_be16 sources;
};

_Static_assert(sizeof(struct mld_query) == GROUP_QUERY_SIZE_MAX, "wire layout");

static unsigned int count_at(const uint8_t *field)
{
	return (unsigned int)(field[0] << 8 | field[1]);
}

static int read_type(bool ipv4, uint8_t type, struct group_report *report)
{
	if (ipv4 ? type == IGMP_V1_MEMBERSHIP_REPORT || type == IGMP_V2_MEMBERSHIP_REPORT
		 : type == MLD_LISTENER_REPORT)
		report->only_record = CHANGE_TO_EXCLUDE;
	else if (type == (ipv4 ? IGMP_V2_LEAVE_GROUP : MLD_LISTENER_REDUCTION))
		report->only_record = CHANGE_TO_INCLUDE;
	else if (type != (ipv4 ? IGMP3_MEMBERSHIP_REPORT : MLD2_LISTENER_REPORT))
		return -EBADMSG;
	return 0;
}

int group_report_read(uint16_t ethertype, const uint8_t *packet, size_t length,
		      struct group_report *report)
{
	bool ipv4 = ethertype == ETHERTYPE_IP;
	const uint8_t *message;
	struct ip_packet ip;

	if (ip_packet_read(ethertype, packet, length, &ip) || ip.payload_length < HEADER_SIZE ||
	    ip.protocol != (ipv4 ? IPPROTO_IGMP : IPPROTO_ICMPV6))
		return -EBADMSG;
	message = packet + ip.header_length;
	*report = (struct group_report){
		.source = ip.source,
		.next = message + HEADER_SIZE,
		.end = message + ip.payload_length,
		.records = count_at(message + HEADER_SIZE - 2),
		.address_size = ipv4 ? sizeof(ibat_be32) : sizeof(struct ibat_ip),
	};
	if (read_type(ipv4, message[0], report) ||
	    (ipv4 ? checksum_finish(checksum_add(0, message, ip.payload_length))
		  : ip_packet_checksum(&ip, message)))
		return -EBADMSG;

	if (report->only_record) {
		report->records = 1;
		if (ipv4)
			report->next = message + offsetof(struct igmp, igmp_group);
	} else if (report->next < report->end) {
		report->answers_query = *report->next <= MODE_IS_EXCLUDE;
	}
	return 0;
}

/* Returns the record's type, or 0 if it runs past the end. */
static uint8_t take_record(struct group_report *report, struct ibat_ip *group, bool *has_sources)
{
	size_t header = report->only_record ? 0 : RECORD_HEADER_SIZE;
	size_t left = (size_t)(report->end - report->next), size = header + report->address_size;
	const uint8_t *record = report->next;

	if (header && size <= left)
		size += (size_t)count_at(record + 2) * report->address_size +
			(size_t)record[1] * AUXILIARY_UNIT;
	if (size > left) {
		report->records = 0;
		return 0;
	}
	report->records--;
	report->next += size;
	*group = ip_from_v4(0);
	memcpy(group->raw + sizeof(*group) - report->address_size, record + header,
	       report->address_size);
	*has_sources = header && count_at(record + 2);
	return header ? record[0] : report->only_record;
}

bool group_report_next(struct group_report *report, struct group_record *record)
{
	while (report->records) {
		bool has_sources = false;
		uint8_t type = take_record(report, &record->group, &has_sources);

		if (type < MODE_IS_INCLUDE || type > ALLOW_NEW_SOURCES ||
		    (type == ALLOW_NEW_SOURCES && !has_sources) || !ip_is_multicast(&record->group))
			continue;
		record->listening =
			has_sources || type == MODE_IS_EXCLUDE || type == CHANGE_TO_EXCLUDE;
		return true;
	}
	return false;
}

static size_t write_igmp_query(const struct ibat_ip *source, uint16_t delay, uint8_t *packet)
{
	const size_t header = offsetof(struct igmp_query, type);
	struct igmp_query query = {
		.ip = { .version = 4,
			.ihl = offsetof(struct igmp_query, type) / 4,
			.tos = IPTOS_PREC_INTERNETCONTROL,
			.tot_len = htobe16(sizeof(query)),
			.ttl = 1,
			.protocol = IPPROTO_IGMP,
			.saddr = ip_to_v4(source),
			.daddr = ip_to_v4(&IP_ALL_SYSTEMS) },
		.router_alert = { IPOPT_RA, 4 },
		.type = IGMP_MEMBERSHIP_QUERY,
		.delay = (uint8_t)(delay / IGMP_MSEC_PER_UNIT),
		.robustness = ROBUSTNESS,
		.interval = QUERY_INTERVAL_SEC,
	};

	query.ip.check = checksum_finish(checksum_add(0, &query, header));
	query.checksum = checksum_finish(
		checksum_add(0, (uint8_t *)&query + header, sizeof(query) - header));
	memcpy(packet, &query, sizeof(query));
	return sizeof(query);
}

static size_t write_mld_query(const struct ibat_ip *source, uint16_t delay, uint8_t *packet)
{
	const size_t header = offsetof(struct mld_query, type);
	struct mld_query query = {
		.ip.ip6_ctlun.ip6_un1 = { .ip6_un1_flow = htobe32(6U << 28),
					  .ip6_un1_plen = htobe16(sizeof(query) - sizeof(query.ip)),
					  .ip6_un1_nxt = IPPROTO_HOPOPTS,
					  .ip6_un1_hlim = 1 },
		.router_alert = { IPPROTO_ICMPV6, 0, IP6OPT_ROUTER_ALERT, 2, 0, 0, IP6OPT_PADN },
		.type = MLD_LISTENER_QUERY,
		.delay = htobe16(delay),
		.robustness = ROBUSTNESS,
		.interval = QUERY_INTERVAL_SEC,
	};
	const struct ip_packet ip = { .source = *source,
				      .destination = IP_ALL_NODES,
				      .payload_length = sizeof(query) - header,
				      .protocol = IPPROTO_ICMPV6 };

	memcpy(&query.ip.ip6_src, &ip.source, sizeof(ip.source));
	memcpy(&query.ip.ip6_dst, &ip.destination, sizeof(ip.destination));
	query.checksum = ip_packet_checksum(&ip, (uint8_t *)&query + header);
	memcpy(packet, &query, sizeof(query));
	return sizeof(query);
}

size_t group_query_write(const struct ibat_ip *source, uint16_t answer_within_msec,
			 uint8_t packet[GROUP_QUERY_SIZE_MAX])
{
	return ip_is_v4(source) ? write_igmp_query(source, answer_within_msec, packet)
				: write_mld_query(source, answer_within_msec, packet);
}
