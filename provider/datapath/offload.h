/* SPDX-License-Identifier: MIT */
/* What segmentation and coalescing share: the frame's layout, and header fields at any alignment.
 */
#ifndef PROVIDER_DATAPATH_OFFLOAD_H
#define PROVIDER_DATAPATH_OFFLOAD_H

#include <linux/virtio_net.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

#include "common/address.h"
#include "provider/datapath/types.h"
#include "provider/wire/checksum_engine.h"

/* What precedes the packet in a frame to or from the host. */
struct frame_header {
	struct virtio_net_hdr offload;
	struct ibat_mac destination;
	struct ibat_mac source;
	ibat_be16 ethertype;
};

_Static_assert(sizeof(struct frame_header) == sizeof(struct virtio_net_hdr) + ETH_HLEN, "padding");

#define IP4_LENGTH offsetof(struct iphdr, tot_len)
#define IP4_ID offsetof(struct iphdr, id)
#define IP4_FRAGMENT offsetof(struct iphdr, frag_off)
#define IP4_CHECKSUM offsetof(struct iphdr, check)
#define IP4_ADDRESSES offsetof(struct iphdr, saddr)
#define IP6_LENGTH offsetof(struct ip6_hdr, ip6_plen)
#define IP6_NEXT_HEADER offsetof(struct ip6_hdr, ip6_nxt)
#define IP6_ADDRESSES offsetof(struct ip6_hdr, ip6_src)
#define TCP_SEQUENCE offsetof(struct tcphdr, seq)
#define TCP_ACKNOWLEDGED offsetof(struct tcphdr, ack_seq)
#define TCP_CONTROL 12 /* 16 bits: the header's length, then the flags */
#define TCP_WINDOW offsetof(struct tcphdr, window)
#define TCP_CHECKSUM offsetof(struct tcphdr, check)
#define TCP_URGENT offsetof(struct tcphdr, urg_ptr)

#define TH_ECE 0x40
#define TH_CWR 0x80
#define TCP_FLAGS 0x0fff

static inline uint16_t load_be16(const uint8_t *at)
{
	return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint32_t load_be32(const uint8_t *at)
{
	return (uint32_t)load_be16(at) << 16 | load_be16(at + 2);
}

/* The stores return the field's share of a checksum. */
static inline uint32_t store_be16(uint8_t *at, uint16_t value)
{
	ibat_be16 field = htobe16(value);

	memcpy(at, &field, sizeof(field));
	return field;
}

static inline uint32_t store_be32(uint8_t *at, uint32_t value)
{
	ibat_be32 field = htobe32(value);

	memcpy(at, &field, sizeof(field));
	return field;
}

static inline void store_checksum(uint8_t *at, ibat_be16 checksum)
{
	memcpy(at, &checksum, sizeof(checksum));
}

static inline size_t tcp_header_length(const uint8_t *tcp)
{
	return (size_t)(tcp[TCP_CONTROL] >> 4) * 4;
}

#endif
