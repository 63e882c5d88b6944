// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_dhcp.h"

#include <errno.h>
#include <net/if_arp.h>
#include <stdio.h>

static int unchanged(const struct packet *packet, uint8_t *copy)
{
	memcpy(copy, packet->data, packet->length);
	return (int)packet->length;
}

static void remember(struct dhcp_memory *memory, const struct dhcp_message *request,
		     const struct dhcp_client *client)
{
	memory->exchanges[memory->next] =
		(struct dhcp_exchange){ request->xid, request->client, *client };
	memory->next = (memory->next + 1) % ARRAY_SIZE(memory->exchanges);
}

static int rename_request(struct dhcp_memory *memory, const struct dhcp_message *request,
			  const struct dhcp_client *client, const struct packet *packet,
			  uint8_t *copy)
{
	remember(memory, request, client);
	return dhcp_rewrite(client, packet->data, packet->length, copy, PACKET_MAX);
}

/* Servers on IPoIB do not all repeat the hardware address, nor do all echo the identifier. */
static bool answers(const struct dhcp_message *reply, const struct dhcp_exchange *exchange)
{
	const struct dhcp_client *asker = &exchange->translated;

	return asker->hardware_type && reply->xid == exchange->xid &&
	       !memcmp(reply->client.hardware, asker->hardware, asker->hardware_length) &&
	       (!reply->client.id.length || dhcp_id_equal(&reply->client.id, &asker->id));
}

static const struct dhcp_client *recall(const struct dhcp_memory *memory,
					const struct dhcp_message *reply)
{
	const size_t count = ARRAY_SIZE(memory->exchanges);

	for (size_t age = 1; age <= count; age++) {
		const struct dhcp_exchange *exchange =
			&memory->exchanges[(memory->next + count - age) % count];

		if (answers(reply, exchange))
			return &exchange->original;
	}
	return NULL;
}

/* A client drops a reply that echoes any identifier but the one it sent (RFC 6842). */
static int rename_reply(const struct dhcp_message *reply, struct dhcp_client client,
			const struct packet *packet, uint8_t *copy)
{
	if (!reply->client.id.length)
		client.id.length = 0;
	return dhcp_rewrite(&client, packet->data, packet->length, copy, PACKET_MAX);
}

/* A server's administrator needs it for a reservation, and the host's client never sees it. */
static void log_id(struct nic *nic, const struct dhcp_id *id)
{
	char text[3 * sizeof(id->bytes) + 1];

	if (dhcp_id_equal(id, &nic->dhcp_id_logged))
		return;
	nic->dhcp_id_logged = *id;
	for (size_t i = 0; i < id->length; i++)
		snprintf(text + 3 * i, sizeof(text) - 3 * i, ":%02x", id->bytes[i]);
	log_at(nic->config.runtime->log, LOG_INFO, "%s: DHCP client identifier %s",
	       nic->config.settings->interface, text + 1);
}

/* A guest is named by its MAC, so that it has a lease of its own, and keeps that if it moves. */
static int guest_request_to_link(struct nic *nic, const struct dhcp_message *request,
				 const struct packet *packet, uint8_t *copy)
{
	struct dhcp_client client = dhcp_client_on_ipoib(request, DHCP_ID_HOST, 0);
	struct ibat_mac mac;

	/* In any other form it could pass for the host. */
	if (!dhcp_client_mac(&request->client, &mac))
		return -EPERM;
	if (nic->config.settings->dhcp_client_id != DHCP_ID_HOST || !request->client.id.length)
		client.id = dhcp_id_for_guest(&mac);
	return rename_request(&nic->dhcp_from_guests, request, &client, packet, copy);
}

static int request_to_link(struct nic *nic, const struct dhcp_message *request,
			   const struct ibat_mac *sender, const struct packet *packet,
			   uint8_t *copy)
{
	struct dhcp_client client;
	struct ibat_mac mac;

	if (!nic_is_host_mac(nic, sender))
		return guest_request_to_link(nic, request, packet, copy);
	if (!dhcp_client_mac(&request->client, &mac) || !nic_is_host_mac(nic, &mac))
		return unchanged(packet, copy);
	client = dhcp_client_on_ipoib(request, nic->config.settings->dhcp_client_id,
				      port_identity(nic->config.partition->port)->port_guid);
	log_id(nic, &client.id);
	return rename_request(&nic->dhcp_from_host, request, &client, packet, copy);
}

static int reply_to_link(struct nic *nic, const struct dhcp_message *reply,
			 const struct packet *packet, uint8_t *copy)
{
	const struct dhcp_client *original = recall(&nic->dhcp_from_link, reply);
	struct dhcp_client usual = { .hardware_type = ARPHRD_INFINIBAND,
				     .broadcast = reply->client.broadcast,
				     .id = reply->client.id };
	struct ibat_mac mac;

	if (original)
		return rename_reply(reply, *original, packet, copy);
	/* When a whole cluster boots, there are more requests than we remember. */
	if (dhcp_client_mac(&reply->client, &mac) && !resolver_peer(nic->resolver, &mac, NULL))
		return rename_reply(reply, usual, packet, copy);
	return unchanged(packet, copy);
}

int nic_dhcp_to_link(struct nic *nic, const struct packet *packet, const struct ibat_mac *sender,
		     uint8_t copy[PACKET_MAX])
{
	struct dhcp_message dhcp;
	int err = dhcp_read(packet->data, packet->length, &dhcp);

	if (err)
		return err == -ENOMSG ? unchanged(packet, copy) : err;
	nic->counters.dhcp_sent++;
	return dhcp.reply ? reply_to_link(nic, &dhcp, packet, copy)
			  : request_to_link(nic, &dhcp, sender, packet, copy);
}

/*
 * A client that has rebooted has a new QPN and no address yet, so it passes for a further interface
 * of its port. The server is told the port's MAC, which is what a reservation names, unless it is
 * going to send its reply there. For a guest it is told the guest's.
 */
static struct ibat_mac mac_for_server(struct nic *nic, const struct dhcp_message *request,
				      const struct ibat_mac *sender)
{
	struct ibat_mac guest;

	if ((request->client.broadcast || request->configured) &&
	    dhcp_id_guest(&request->client.id, &guest))
		return guest;
	return request->client.broadcast ? resolver_port_mac(nic->resolver, sender) : *sender;
}

static int request_to_host(struct nic *nic, const struct dhcp_message *request,
			   const struct ibat_mac *sender, const struct packet *packet,
			   uint8_t *copy)
{
	struct ibat_mac named = mac_for_server(nic, request, sender);
	struct dhcp_client client = dhcp_client_on_ethernet(request, &named);
	struct ibat_mac mac;

	if (request->client.hardware_type == ARPHRD_INFINIBAND)
		return rename_request(&nic->dhcp_from_link, request, &client, packet, copy);
	/* iPXE poses as Ethernet, often under the MAC that we give it, and must be answered so. */
	if (dhcp_client_mac(&request->client, &mac))
		remember(&nic->dhcp_from_link, request, &request->client);
	return unchanged(packet, copy);
}

static int reply_to_host(struct nic *nic, const struct dhcp_message *reply,
			 const struct packet *packet, struct granted_lease *lease, uint8_t *copy)
{
	const struct dhcp_client *original = recall(&nic->dhcp_from_host, reply);
	struct dhcp_client usual;
	struct ibat_mac mac;

	if (!original && (original = recall(&nic->dhcp_from_guests, reply)))
		dhcp_client_mac(original, &lease->guest);
	if (original) {
		lease->ip = ip_from_v4(reply->granted);
		return rename_reply(reply, *original, packet, copy);
	}
	/* When many guests boot, or one floods, there are more requests than we remember. */
	if (!nic->identity.guests || !dhcp_id_guest(&reply->client.id, &mac))
		return unchanged(packet, copy);
	usual = dhcp_client_on_ethernet(reply, &mac);
	usual.id.length = 0;
	return rename_reply(reply, usual, packet, copy);
}

int nic_dhcp_to_host(struct nic *nic, const struct packet *packet, const struct ibat_mac *sender,
		     struct granted_lease *lease, uint8_t copy[PACKET_MAX])
{
	struct dhcp_message dhcp;
	int err = dhcp_read(packet->data, packet->length, &dhcp);

	if (err)
		return err == -ENOMSG ? unchanged(packet, copy) : err;
	nic->counters.dhcp_received++;
	return dhcp.reply ? reply_to_host(nic, &dhcp, packet, lease, copy)
			  : request_to_host(nic, &dhcp, sender, packet, copy);
}
