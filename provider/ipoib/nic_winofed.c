// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_winofed.h"

#include <net/ethernet.h>
#include <net/if_arp.h>

#include "provider/wire/dhcp.h"

/*
 * WinOFED changes the hardware type of Windows' request, but leaves Ethernet's length where RFC
 * 4390 has 0. Its identifier alone shows nothing: FlexBoot, many Linux hosts and ibat send the
 * same.
 */
static bool is_winofed_client(const struct dhcp_client *client, ibat_be64 guid)
{
	struct dhcp_id id = dhcp_id_for_guid(DHCP_ID_WINDOWS, guid);

	return client->hardware_type == ARPHRD_INFINIBAND && client->hardware_length == ETH_ALEN &&
	       dhcp_id_equal(&client->id, &id);
}

/* Its ND is off the standard too, but goes to groups that we never join. */
void nic_winofed_inspect(const struct nic_config *config, const struct link_datagram *datagram)
{
	const struct link_origin *origin = &datagram->origin;
	struct ipoib_header header;
	struct dhcp_message dhcp;

	/* All that WinOFED sends has a GRH. */
	if (!config->winofed || !origin->global)
		return;
	memcpy(&header, datagram->data, sizeof(header));
	if (be16toh(header.ethertype) != ETHERTYPE_IP ||
	    dhcp_read(datagram->data + sizeof(header), datagram->length - sizeof(header), &dhcp))
		return;
	if (!dhcp.reply && is_winofed_client(&dhcp.client, gid_guid(&origin->sgid)))
		config->winofed->heard(config->winofed, &origin->sgid);
}
