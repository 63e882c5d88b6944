// SPDX-License-Identifier: MIT
#include "provider/wire/dhcp.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netinet/udp.h>

#include "provider/wire/ip_packet.h"

#define BOOTREQUEST 1
#define BOOTREPLY 2
#define DHCPACK 5
#define FLAG_BROADCAST 0x8000
#define MAGIC_COOKIE 0x63825363

#define OPTION_PAD 0
#define OPTION_MESSAGE_TYPE 53
#define OPTION_CLIENT_ID 61
#define OPTION_END 255

/* Everything between the IP header and the options, by RFC 2131's names. */
struct dhcp_header {
	struct udphdr udp;
	uint8_t op;
	uint8_t htype;
	uint8_t hlen;
	uint8_t hops;
	ibat_be32 xid;
	ibat_be16 secs;
	ibat_be16 flags;
	ibat_be32 ciaddr;
	ibat_be32 yiaddr;
	ibat_be32 siaddr;
	ibat_be32 giaddr;
	uint8_t chaddr[16];
	uint8_t sname[64];
	uint8_t file[128];
	ibat_be32 cookie;
};

static_assert(sizeof(struct dhcp_header) == 248, "wire layout");

/* 0 at the end of the options, or -EBADMSG if this one runs past it. */
static int option_size(const uint8_t *option, const uint8_t *end)
{
	if (option == end || *option == OPTION_END)
		return 0;
	if (*option == OPTION_PAD)
		return 1;
	if (end - option < 2 || end - option < 2 + option[1])
		return -EBADMSG;
	return 2 + option[1];
}

/* An option that comes several times is one value in parts (RFC 3396). */
static int read_options(const uint8_t *option, const uint8_t *end, ibat_be32 offered,
			struct dhcp_message *dhcp)
{
	struct dhcp_id *id = &dhcp->client.id;
	int size;

	for (; (size = option_size(option, end)) > 0; option += size) {
		if (*option == OPTION_MESSAGE_TYPE && option[1] && option[2] == DHCPACK)
			dhcp->granted = offered;
		if (*option != OPTION_CLIENT_ID)
			continue;
		if (option[1] > sizeof(id->bytes) - id->length)
			return -EBADMSG;
		memcpy(id->bytes + id->length, option + 2, option[1]);
		id->length += option[1];
	}
	return size;
}

int dhcp_read(const uint8_t *packet, size_t length, struct dhcp_message *dhcp)
{
	struct dhcp_header header;
	const uint8_t *payload;
	struct ip_packet ip;

	if (ip_packet_read(ETHERTYPE_IP, packet, length, &ip) || ip.protocol != IPPROTO_UDP ||
	    ip.payload_length < sizeof(header))
		return -ENOMSG;
	payload = packet + ip.header_length;
	memcpy(&header, payload, sizeof(header));
	if (be32toh(header.cookie) != MAGIC_COOKIE ||
	    (header.op != BOOTREQUEST && header.op != BOOTREPLY))
		return -ENOMSG;
	if (be16toh(header.udp.len) != ip.payload_length ||
	    (header.udp.check && ip_packet_checksum(&ip, payload)))
		return -EBADMSG;

	*dhcp = (struct dhcp_message){
		.reply = header.op == BOOTREPLY,
		.configured = header.ciaddr != 0,
		.xid = header.xid,
		.client = { .hardware_type = header.htype,
			    .hardware_length = header.hlen,
			    .broadcast = be16toh(header.flags) & FLAG_BROADCAST },
	};
	memcpy(dhcp->client.hardware, header.chaddr, sizeof(header.chaddr));
	return read_options(payload + sizeof(header), payload + ip.payload_length, header.yiaddr,
			    dhcp);
}

struct writer {
	uint8_t *at;
	uint8_t *end;
	bool overflowed;
};

static void put(struct writer *writer, const void *bytes, size_t size)
{
	if (size > (size_t)(writer->end - writer->at)) {
		writer->overflowed = true;
		return;
	}
	memcpy(writer->at, bytes, size);
	writer->at += size;
}

static void put_id(struct writer *writer, const struct dhcp_id *id)
{
	if (!id->length)
		return;
	put(writer, (uint8_t[]){ OPTION_CLIENT_ID, id->length }, 2);
	put(writer, id->bytes, id->length);
}

/* The identifier takes the old one's place, or else goes last. */
static void put_options(struct writer *writer, const uint8_t *option, const uint8_t *end,
			const struct dhcp_id *id)
{
	bool id_due = true;
	int size;

	for (; (size = option_size(option, end)) > 0; option += size) {
		if (*option != OPTION_CLIENT_ID) {
			put(writer, option, (size_t)size);
		} else if (id_due) {
			put_id(writer, id);
			id_due = false;
		}
	}
	if (id_due)
		put_id(writer, id);
	put(writer, (uint8_t[]){ OPTION_END }, 1);
}

static void name_client(struct dhcp_header *header, const struct dhcp_client *client)
{
	header->htype = client->hardware_type;
	header->hlen = client->hardware_length;
	memcpy(header->chaddr, client->hardware, sizeof(header->chaddr));
	header->flags &= (ibat_be16)~htobe16(FLAG_BROADCAST);
	if (client->broadcast)
		header->flags |= htobe16(FLAG_BROADCAST);
}

int dhcp_rewrite(const struct dhcp_client *client, const uint8_t *packet, size_t length,
		 uint8_t *copy, size_t capacity)
{
	struct writer writer = { .at = copy, .end = copy + capacity };
	struct dhcp_header header;
	struct ip_packet ip;
	uint8_t *payload;

	if (ip_packet_read(ETHERTYPE_IP, packet, length, &ip))
		return -EBADMSG;
	length = ip.header_length + ip.payload_length;
	put(&writer, packet, ip.header_length + sizeof(header));
	put_options(&writer, packet + ip.header_length + sizeof(header), packet + length,
		    &client->id);
	/* Never shorter than it was, since relays drop what is under BOOTP's 300 bytes. */
	while (!writer.overflowed && (size_t)(writer.at - copy) < length)
		put(&writer, (uint8_t[]){ OPTION_PAD }, 1);
	if (writer.overflowed)
		return -EMSGSIZE;

	payload = copy + ip.header_length;
	ip_packet_resize(&ip, copy, (size_t)(writer.at - payload));
	memcpy(&header, payload, sizeof(header));
	name_client(&header, client);
	header.udp.len = htobe16((uint16_t)ip.payload_length);
	header.udp.check = 0;
	memcpy(payload, &header, sizeof(header));
	header.udp.check = ip_packet_checksum(&ip, payload);
	if (!header.udp.check)
		header.udp.check = 0xffff;
	memcpy(payload, &header.udp, sizeof(header.udp));
	return (int)(writer.at - copy);
}

/* The identifier of a port, in one of the first two forms. */
struct dhcp_id dhcp_id_for_guid(enum dhcp_id_form form, ibat_be64 guid)
{
	struct dhcp_id id = { 12, { 0xff, 0, 0, 0, 0, 0, 0x02, 0, 0, 0x02, 0xc9, 0 } };

	if (form == DHCP_ID_GUID)
		id = (struct dhcp_id){ 1, { ARPHRD_INFINIBAND } };
	memcpy(id.bytes + id.length, &guid, sizeof(guid));
	id.length += sizeof(guid);
	return id;
}

/* RFC 4390 asks for RFC 4361's form: 255, an IAID, and here a DUID-LL. */
static const uint8_t guest_id_start[] = { 0xff, 'i', 'b', 'a', 't', 0, 3, 0, ARPHRD_ETHER };

struct dhcp_id dhcp_id_for_guest(const struct ibat_mac *mac)
{
	struct dhcp_id id = { .length = sizeof(guest_id_start) + sizeof(*mac) };

	memcpy(id.bytes, guest_id_start, sizeof(guest_id_start));
	memcpy(id.bytes + sizeof(guest_id_start), mac, sizeof(*mac));
	return id;
}

bool dhcp_id_guest(const struct dhcp_id *id, struct ibat_mac *mac)
{
	if (id->length != sizeof(guest_id_start) + sizeof(*mac) ||
	    memcmp(id->bytes, guest_id_start, sizeof(guest_id_start)) != 0)
		return false;
	memcpy(mac, id->bytes + sizeof(guest_id_start), sizeof(*mac));
	return true;
}

struct dhcp_client dhcp_client_on_ipoib(const struct dhcp_message *request, enum dhcp_id_form form,
					ibat_be64 guid)
{
	bool keep_id = form == DHCP_ID_HOST && request->client.id.length;

	/* With no link address in the message, a server can reach a new client only by broadcast.
	 */
	return (struct dhcp_client){
		.hardware_type = ARPHRD_INFINIBAND,
		.broadcast = request->client.broadcast || !request->configured,
		.id = keep_id ? request->client.id : dhcp_id_for_guid(form, guid),
	};
}

struct dhcp_client dhcp_client_on_ethernet(const struct dhcp_message *request,
					   const struct ibat_mac *mac)
{
	struct dhcp_client client = {
		.hardware_type = ARPHRD_ETHER,
		.hardware_length = sizeof(*mac),
		.broadcast = request->client.broadcast,
		.id = request->client.id,
	};

	memcpy(client.hardware, mac, sizeof(*mac));
	return client;
}

bool dhcp_client_mac(const struct dhcp_client *client, struct ibat_mac *mac)
{
	memcpy(mac, client->hardware, sizeof(*mac));
	return client->hardware_type == ARPHRD_ETHER && client->hardware_length == sizeof(*mac);
}
