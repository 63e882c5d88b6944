/* SPDX-License-Identifier: MIT */
/* IGMP and MLD in all their versions (RFC 3376, RFC 3810). A packet starts at its IP header. */
#ifndef PROVIDER_WIRE_IGMP_MLD_H
#define PROVIDER_WIRE_IGMP_MLD_H

#include "common/address.h"

#define IGMP3_MEMBERSHIP_REPORT 0x22
#define MLD2_LISTENER_REPORT 143

#define GROUP_QUERY_SIZE_MAX 76

#define IP_ALL_SYSTEMS ((struct ibat_ip){ { [10] = 0xff, 0xff, 224, 0, 0, 1 } })

struct group_report {
	struct ibat_ip source;
	bool answers_query; /* it tells of no change */

	/* What group_report_next() has yet to give. */
	const uint8_t *next, *end;
	unsigned int records;
	uint8_t address_size;
	uint8_t only_record; /* in an old version, the kind of record that the message amounts to */
};

struct group_record {
	struct ibat_ip group;
	bool listening; /* to any source at all */
};

/* 0, or -EBADMSG: it is neither a report nor a leave, or its checksum is wrong. */
int group_report_read(uint16_t ethertype, const uint8_t *packet, size_t length,
		      struct group_report *report);
/* False at the end. Records that leave open whether the sender listens are passed over. */
bool group_report_next(struct group_report *report, struct group_record *record);

/* Makes a general query in the source's family, and returns its length. */
size_t group_query_write(const struct ibat_ip *source, uint16_t answer_within_msec,
			 uint8_t packet[GROUP_QUERY_SIZE_MAX]);

#endif
