// SPDX-License-Identifier: MIT
#include "common/arp.h"

#include <endian.h>
#include <errno.h>
#include <net/ethernet.h>

static struct arphdr header_for(enum link_form form, uint16_t operation)
{
	return (struct arphdr){
		.ar_hrd = htobe16(form == FORM_IPOIB ? ARPHRD_INFINIBAND : ARPHRD_ETHER),
		.ar_pro = htobe16(ETHERTYPE_IP),
		.ar_hln = (uint8_t)lladdr_size(form),
		.ar_pln = sizeof(ibat_be32),
		.ar_op = htobe16(operation),
	};
}

static size_t party_size(enum link_form form)
{
	return lladdr_size(form) + sizeof(ibat_be32);
}

static void read_party(enum link_form form, const uint8_t *bytes, struct lladdr_pair *lladdr,
		       struct ibat_ip *ip)
{
	ibat_be32 address;

	lladdr_read(form, bytes, lladdr);
	memcpy(&address, bytes + lladdr_size(form), sizeof(address));
	*ip = ip_from_v4(address);
}

static void write_party(enum link_form form, const struct lladdr_pair *lladdr,
			const struct ibat_ip *ip, uint8_t *bytes)
{
	ibat_be32 address = ip_to_v4(ip);

	lladdr_write(form, lladdr, bytes);
	memcpy(bytes + lladdr_size(form), &address, sizeof(address));
}

int arp_read(enum link_form form, const uint8_t *packet, size_t length, struct arp_message *arp)
{
	struct arphdr header, expected;

	if (length < sizeof(header) + 2 * party_size(form))
		return -EBADMSG;
	memcpy(&header, packet, sizeof(header));
	*arp = (struct arp_message){ .operation = be16toh(header.ar_op) };
	expected = header_for(form, arp->operation);
	if (memcmp(&header, &expected, sizeof(header)) != 0)
		return -EBADMSG;
	if (arp->operation != ARPOP_REQUEST && arp->operation != ARPOP_REPLY)
		return -EBADMSG;

	packet += sizeof(header);
	read_party(form, packet, &arp->sender, &arp->sender_ip);
	read_party(form, packet + party_size(form), &arp->target, &arp->target_ip);
	return 0;
}

size_t arp_write(enum link_form form, const struct arp_message *arp, uint8_t packet[ARP_SIZE_MAX])
{
	struct arphdr header = header_for(form, arp->operation);
	uint8_t *parties = packet + sizeof(header);

	memcpy(packet, &header, sizeof(header));
	write_party(form, &arp->sender, &arp->sender_ip, parties);
	write_party(form, &arp->target, &arp->target_ip, parties + party_size(form));
	return sizeof(header) + 2 * party_size(form);
}
