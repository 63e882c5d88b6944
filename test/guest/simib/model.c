// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Passing for mlx4 or mlx5. Both advertise checksum offload for UD, but a program gets it only from
 * mlx4, and only for TCP and UDP over IPv4.
 */
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>

#include "simib.h"

#define VENDOR_MELLANOX 0x02c9
#define CONNECTX_3 4099
#define CONNECTX_5 4119
#define IPOIB_HEADER 4

void simib_model_describe(const struct simib_device *device, struct ib_device_attr *attr)
{
	if (device->model == MODEL_PLAIN)
		return;
	attr->vendor_id = VENDOR_MELLANOX;
	attr->vendor_part_id = device->model == MODEL_MLX4 ? CONNECTX_3 : CONNECTX_5;
	attr->device_cap_flags |= IB_DEVICE_UD_IP_CSUM;
}

/* NULL unless the packet is of the kind that mlx4 works on. */
static struct iphdr *plain_ipv4(const struct simib_device *device,
				const struct simib_packet *packet)
{
	struct iphdr *ip = (void *)(packet->payload + IPOIB_HEADER);
	u32 least = sizeof(*ip);

	if (device->model != MODEL_MLX4 || packet->length < IPOIB_HEADER + least ||
	    *(__be16 *)packet->payload != htons(ETH_P_IP) || ip->ihl != 5 || ip_is_fragment(ip) ||
	    (ip->protocol != IPPROTO_TCP && ip->protocol != IPPROTO_UDP))
		return NULL;
	least += ip->protocol == IPPROTO_TCP ? sizeof(struct tcphdr) : sizeof(struct udphdr);
	if (ntohs(ip->tot_len) < least || ntohs(ip->tot_len) > packet->length - IPOIB_HEADER)
		return NULL;
	return ip;
}

/* It takes the pseudo-header's sum from the field, which is the most that hardware could ask. */
void simib_fill_checksums(struct simib_device *device, struct simib_packet *packet)
{
	struct iphdr *ip = plain_ipv4(device, packet);
	__sum16 *field;

	if (!ip)
		return;
	field = ip->protocol == IPPROTO_TCP ? &((struct tcphdr *)(ip + 1))->check
					    : &((struct udphdr *)(ip + 1))->check;
	*field = csum_fold(csum_partial(ip + 1, ntohs(ip->tot_len) - sizeof(*ip), 0))
			 ?: CSUM_MANGLED_0;
	ip_send_check(ip);
	device->checksums_filled++;
}

bool simib_checksums_good(struct simib_device *device, const struct simib_packet *packet)
{
	const struct iphdr *ip = plain_ipv4(device, packet);
	u32 length;

	if (!ip || ip_fast_csum(ip, ip->ihl))
		return false;
	length = ntohs(ip->tot_len) - sizeof(*ip);
	if (csum_tcpudp_magic(ip->saddr, ip->daddr, length, ip->protocol,
			      csum_partial(ip + 1, length, 0)))
		return false;
	device->checksums_verified++;
	return true;
}
