// SPDX-License-Identifier: MIT
#include "provider/datapath/segment.h"

#include <errno.h>
#include <netinet/udp.h>
#include <sys/param.h>

#define IP4_NO_OPTIONS 0x45 /* the version, and a header of five words */

static bool is_plain_checksum(const struct segmenter *segmenter, ibat_be16 ethertype)
{
	size_t start = segmenter->checksum_start, field = segmenter->checksum_at - start;
	const uint8_t *ip = segmenter->packet;
	uint8_t protocol;

	if (segmenter->ipv4 && start == sizeof(struct iphdr) && ip[0] == IP4_NO_OPTIONS &&
	    !(load_be16(ip + IP4_FRAGMENT) & (IP_MF | IP_OFFMASK)))
		protocol = ip[offsetof(struct iphdr, protocol)];
	else if (ethertype == htobe16(ETHERTYPE_IPV6) && start == sizeof(struct ip6_hdr))
		protocol = ip[IP6_NEXT_HEADER];
	else
		return false;
	return (protocol == IPPROTO_TCP && field == TCP_CHECKSUM) ||
	       (protocol == IPPROTO_UDP && field == offsetof(struct udphdr, check));
}

static int find_checksum(struct segmenter *segmenter, const struct virtio_net_hdr *offload)
{
	size_t start = le16toh(offload->csum_start);

	segmenter->needs_checksum = offload->flags & VIRTIO_NET_HDR_F_NEEDS_CSUM;
	if (!segmenter->needs_checksum)
		return 0;
	if (start < ETH_HLEN)
		return -EBADMSG;
	segmenter->checksum_start = start - ETH_HLEN;
	segmenter->checksum_at = segmenter->checksum_start + le16toh(offload->csum_offset);
	return segmenter->checksum_at + sizeof(ibat_be16) > segmenter->length ? -EBADMSG : 0;
}

/* Notes the fields that differ between segments, clears them, and sums the rest. */
static void make_template(struct segmenter *segmenter)
{
	uint8_t *packet = memcpy(segmenter->headers, segmenter->packet, segmenter->header_length);
	size_t tcp_at = segmenter->checksum_start;
	uint8_t *tcp = packet + tcp_at;

	if (segmenter->ipv4) {
		segmenter->id = load_be16(packet + IP4_ID);
		store_be16(packet + IP4_ID, 0);
		store_be16(packet + IP4_LENGTH, 0);
		store_checksum(packet + IP4_CHECKSUM, 0);
		segmenter->ip_sum = checksum_fold(checksum_add(0, packet, tcp_at));
	}
	segmenter->sequence = load_be32(tcp + TCP_SEQUENCE);
	segmenter->control = load_be16(tcp + TCP_CONTROL);
	store_be32(tcp + TCP_SEQUENCE, 0);
	store_be16(tcp + TCP_CONTROL, 0);
	/* The checksum field holds the pseudo-header's sum. Take the frame's length out of that. */
	segmenter->pseudo_sum = checksum_add(~htobe32((uint32_t)(segmenter->length - tcp_at)),
					     tcp + TCP_CHECKSUM, sizeof(ibat_be16));
	store_checksum(tcp + TCP_CHECKSUM, 0);
	segmenter->tcp_sum =
		checksum_add(segmenter->pseudo_sum, tcp, segmenter->header_length - tcp_at);
}

static int start_large(struct segmenter *segmenter, const struct frame_header *header,
		       const uint8_t *packet)
{
	unsigned int kind = header->offload.gso_type & ~(unsigned int)VIRTIO_NET_HDR_GSO_ECN;
	size_t tcp_at = segmenter->checksum_start, mss = le16toh(header->offload.gso_size);
	bool ipv4 = kind == VIRTIO_NET_HDR_GSO_TCPV4;

	if ((!ipv4 && kind != VIRTIO_NET_HDR_GSO_TCPV6) || !mss || !segmenter->needs_checksum ||
	    header->ethertype != htobe16(ipv4 ? ETHERTYPE_IP : ETHERTYPE_IPV6) ||
	    segmenter->checksum_at != tcp_at + TCP_CHECKSUM ||
	    tcp_at < (ipv4 ? sizeof(struct iphdr) : sizeof(struct ip6_hdr)))
		return -EBADMSG;
	segmenter->header_length = tcp_at + tcp_header_length(packet + tcp_at);
	if (segmenter->header_length < tcp_at + sizeof(struct tcphdr) ||
	    segmenter->header_length >= segmenter->length)
		return -EBADMSG;
	if (segmenter->header_length >= segmenter->mtu)
		return -EMSGSIZE;

	/* Frames that were queued before the MTU shrank are cut smaller, not lost. */
	segmenter->mss = MIN(mss, segmenter->mtu - segmenter->header_length);
	segmenter->remaining =
		(unsigned int)howmany(segmenter->length - segmenter->header_length, segmenter->mss);
	make_template(segmenter);
	return 0;
}

int segmenter_start(struct segmenter *segmenter, const struct frame_header *header,
		    const uint8_t *packet, size_t length)
{
	int err;

	segmenter->packet = packet;
	segmenter->length = length;
	segmenter->remaining = 0;
	segmenter->given = 0;
	segmenter->mss = 0;
	err = find_checksum(segmenter, &header->offload);
	if (err)
		return err;
	segmenter->ipv4 = header->ethertype == htobe16(ETHERTYPE_IP);
	segmenter->plain_checksum =
		segmenter->needs_checksum && is_plain_checksum(segmenter, header->ethertype);
	if (header->offload.gso_type != VIRTIO_NET_HDR_GSO_NONE)
		return start_large(segmenter, header, packet);
	if (length > segmenter->mtu)
		return -EMSGSIZE;
	segmenter->remaining = 1;
	return 0;
}

static size_t copy_whole(const struct segmenter *segmenter, uint8_t *to, bool with_checksum)
{
	size_t start = segmenter->checksum_start;
	uint32_t sum;

	if (!segmenter->needs_checksum || !with_checksum) {
		memcpy(to, segmenter->packet, segmenter->length);
		return segmenter->length;
	}
	memcpy(to, segmenter->packet, start);
	sum = segmenter->engine->copy(0, to + start, segmenter->packet + start,
				      segmenter->length - start);
	store_checksum(to + segmenter->checksum_at, segmenter->checksum_at - start == TCP_CHECKSUM
							    ? checksum_finish(sum)
							    : checksum_finish_udp(sum));
	return segmenter->length;
}

static void finish_ip_header(const struct segmenter *segmenter, uint8_t *ip, size_t length)
{
	uint32_t sum = segmenter->ip_sum;

	if (!segmenter->ipv4) {
		store_be16(ip + IP6_LENGTH, (uint16_t)(length - sizeof(struct ip6_hdr)));
		return;
	}
	sum += store_be16(ip + IP4_LENGTH, (uint16_t)length);
	sum += store_be16(ip + IP4_ID, (uint16_t)(segmenter->id + segmenter->given));
	store_checksum(ip + IP4_CHECKSUM, checksum_finish(sum));
}

/* Returns the sum of the header and the pseudo-header. length counts from the TCP header. */
static uint32_t finish_tcp_header(const struct segmenter *segmenter, uint8_t *tcp, size_t length)
{
	uint32_t sequence = segmenter->sequence + (uint32_t)(segmenter->given * segmenter->mss);
	uint32_t sum = checksum_combine(segmenter->tcp_sum, htobe32((uint32_t)length));
	uint16_t control = segmenter->control;

	if (segmenter->given)
		control &= (uint16_t)~TH_CWR;
	if (segmenter->remaining > 1)
		control &= (uint16_t) ~(TH_FIN | TH_PUSH);
	sum = checksum_combine(sum, store_be32(tcp + TCP_SEQUENCE, sequence));
	return checksum_combine(sum, store_be16(tcp + TCP_CONTROL, control));
}

static size_t cut_segment(const struct segmenter *segmenter, uint8_t *to, bool with_checksum)
{
	size_t headers = segmenter->header_length, tcp_at = segmenter->checksum_start;
	size_t offset = headers + segmenter->given * segmenter->mss;
	size_t payload = MIN(segmenter->mss, segmenter->length - offset);
	const uint8_t *from = segmenter->packet + offset;
	uint32_t sum;

	memcpy(to, segmenter->headers, headers);
	finish_ip_header(segmenter, to, headers + payload);
	sum = finish_tcp_header(segmenter, to + tcp_at, headers + payload - tcp_at);
	if (with_checksum) {
		sum = segmenter->engine->copy(sum, to + headers, from, payload);
		store_checksum(to + segmenter->checksum_at, checksum_finish(sum));
	} else {
		memcpy(to + headers, from, payload);
		sum = checksum_combine(segmenter->pseudo_sum,
				       htobe32((uint32_t)(headers + payload - tcp_at)));
		store_checksum(to + segmenter->checksum_at, checksum_fold(sum));
	}
	return headers + payload;
}

size_t segmenter_next(struct segmenter *segmenter, uint8_t *to, bool with_checksum)
{
	bool summed = with_checksum || !segmenter->plain_checksum;
	size_t length = segmenter->mss ? cut_segment(segmenter, to, summed)
				       : copy_whole(segmenter, to, summed);

	segmenter->given++;
	segmenter->remaining--;
	return length;
}
