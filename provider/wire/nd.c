// SPDX-License-Identifier: MIT
#include "provider/wire/nd.h"

#include <errno.h>
#include <net/ethernet.h>
#include <netinet/ip6.h>
#include <stddef.h>

#include "provider/wire/ip_packet.h"

#define OPTION_UNIT 8
#define FLAGS_OFFSET 4
#define TARGET_OFFSET offsetof(struct nd_neighbor_solicit, nd_ns_target)

/* What comes before the options; 0 for a type that is not ND. */
static size_t fixed_size(uint8_t type)
{
	switch (type) {
	case ND_ROUTER_SOLICIT:
		return sizeof(struct nd_router_solicit);
	case ND_ROUTER_ADVERT:
		return sizeof(struct nd_router_advert);
	case ND_NEIGHBOR_SOLICIT:
	case ND_NEIGHBOR_ADVERT:
		return sizeof(struct nd_neighbor_solicit);
	case ND_REDIRECT:
		return sizeof(struct nd_redirect);
	default:
		return 0;
	}
}

static uint8_t address_option_of(uint8_t type)
{
	return type == ND_NEIGHBOR_ADVERT || type == ND_REDIRECT ? ND_OPT_TARGET_LINKADDR
								 : ND_OPT_SOURCE_LINKADDR;
}

static bool is_address_option(const uint8_t *option)
{
	return option[0] == ND_OPT_SOURCE_LINKADDR || option[0] == ND_OPT_TARGET_LINKADDR;
}

static size_t option_size(const uint8_t *option)
{
	return (size_t)option[1] * OPTION_UNIT;
}

/* The address ends its option, so IPoIB's has two bytes of padding before it. */
static size_t address_option_size(enum link_form form)
{
	return (form == FORM_IPOIB ? 3 : 1) * OPTION_UNIT;
}

static size_t address_offset(enum link_form form)
{
	return address_option_size(form) - lladdr_size(form);
}

static int read_options(enum link_form form, const uint8_t *option, size_t left,
			struct nd_message *nd)
{
	bool names_target = address_option_of(nd->type) == ND_OPT_TARGET_LINKADDR;
	bool *found = names_target ? &nd->has_target : &nd->has_source;

	for (; left; left -= option_size(option), option += option_size(option)) {
		if (left < OPTION_UNIT || !option_size(option) || option_size(option) > left)
			return -EBADMSG;
		if (option[0] != address_option_of(nd->type) || *found)
			continue;
		if (option_size(option) != address_option_size(form))
			return -EBADMSG;
		lladdr_read(form, option + address_offset(form),
			    names_target ? &nd->target : &nd->source);
		*found = true;
	}
	return 0;
}

int nd_read(enum link_form form, const uint8_t *packet, size_t length, struct nd_message *nd)
{
	const uint8_t *message;
	struct ip_packet ip;
	size_t fixed;

	if (ip_packet_read(ETHERTYPE_IPV6, packet, length, &ip) || ip.protocol != IPPROTO_ICMPV6 ||
	    ip.hop_limit != ND_HOP_LIMIT || ip.payload_length < sizeof(struct icmp6_hdr))
		return -EBADMSG;
	message = packet + ip.header_length;
	fixed = fixed_size(message[0]);
	if (!fixed || ip.payload_length < fixed || message[1] || ip_packet_checksum(&ip, message))
		return -EBADMSG;

	*nd = (struct nd_message){
		.type = message[0],
		.flags = message[0] == ND_NEIGHBOR_ADVERT ? message[FLAGS_OFFSET] : 0,
		.source_ip = ip.source,
		.destination_ip = ip.destination,
	};
	if (nd->type >= ND_NEIGHBOR_SOLICIT)
		memcpy(&nd->target_ip, message + TARGET_OFFSET, sizeof(nd->target_ip));
	/* Here these would pass for IPv4 addresses. */
	if (ip_is_v4(&nd->source_ip) || ip_is_v4(&nd->target_ip))
		return -EBADMSG;
	return read_options(form, message + fixed, ip.payload_length - fixed, nd);
}

static const struct lladdr_pair *lladdr_of(const struct nd_message *nd)
{
	if (address_option_of(nd->type) == ND_OPT_TARGET_LINKADDR)
		return nd->has_target ? &nd->target : NULL;
	return nd->has_source ? &nd->source : NULL;
}

static size_t write_address_option(enum link_form form, const struct nd_message *nd,
				   uint8_t *option)
{
	size_t size = address_option_size(form);

	memset(option, 0, size);
	option[0] = address_option_of(nd->type);
	option[1] = (uint8_t)(size / OPTION_UNIT);
	lladdr_write(form, lladdr_of(nd), option + address_offset(form));
	return size;
}

/* Makes the headers agree with a packet that is now this long. */
static void seal(struct ip_packet *ip, uint8_t *packet, size_t length)
{
	uint8_t *message = packet + ip->header_length;
	uint8_t *field = message + offsetof(struct icmp6_hdr, icmp6_cksum);
	ibat_be16 checksum;

	ip_packet_resize(ip, packet, length - ip->header_length);
	memset(field, 0, sizeof(checksum));
	checksum = ip_packet_checksum(ip, message);
	memcpy(field, &checksum, sizeof(checksum));
}

size_t nd_write(enum link_form form, const struct nd_message *nd, uint8_t packet[ND_SIZE_MAX])
{
	struct ip6_hdr header = {
		.ip6_ctlun.ip6_un1 = { .ip6_un1_flow = htobe32(6U << 28),
				       .ip6_un1_nxt = IPPROTO_ICMPV6,
				       .ip6_un1_hlim = ND_HOP_LIMIT },
	};
	struct ip_packet ip = {
		.source = nd->source_ip,
		.destination = nd->destination_ip,
		.header_length = sizeof(header),
		.protocol = IPPROTO_ICMPV6,
	};
	uint8_t *message = packet + sizeof(header);
	size_t length = sizeof(header) + sizeof(struct nd_neighbor_solicit);

	memcpy(&header.ip6_src, &nd->source_ip, sizeof(header.ip6_src));
	memcpy(&header.ip6_dst, &nd->destination_ip, sizeof(header.ip6_dst));
	memcpy(packet, &header, sizeof(header));
	memset(message, 0, TARGET_OFFSET);
	message[0] = nd->type;
	message[FLAGS_OFFSET] = nd->flags;
	memcpy(message + TARGET_OFFSET, &nd->target_ip, sizeof(nd->target_ip));
	if (lladdr_of(nd))
		length += write_address_option(form, nd, packet + length);
	seal(&ip, packet, length);
	return length;
}

int nd_rewrite(enum link_form form, const struct nd_message *nd, const uint8_t *packet,
	       size_t length, uint8_t *copy, size_t capacity)
{
	bool address_due = lladdr_of(nd) != NULL;
	const uint8_t *option, *end;
	struct ip_packet ip;
	size_t used;

	if (ip_packet_read(ETHERTYPE_IPV6, packet, length, &ip))
		return -EBADMSG;
	used = ip.header_length + fixed_size(nd->type);
	if (used > capacity)
		return -EMSGSIZE;
	memcpy(copy, packet, used);

	end = packet + ip.header_length + ip.payload_length;
	for (option = packet + used; option < end; option += option_size(option)) {
		/* Repeated and misplaced addresses are left out: receivers must ignore them. */
		if (!is_address_option(option)) {
			if (option_size(option) > capacity - used)
				return -EMSGSIZE;
			memcpy(copy + used, option, option_size(option));
			used += option_size(option);
		} else if (address_due && option[0] == address_option_of(nd->type)) {
			if (address_option_size(form) > capacity - used)
				return -EMSGSIZE;
			used += write_address_option(form, nd, copy + used);
			address_due = false;
		}
	}
	seal(&ip, copy, used);
	return (int)used;
}
