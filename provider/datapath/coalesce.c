// SPDX-License-Identifier: MIT
#include "provider/datapath/coalesce.h"

#include <netinet/udp.h>
#include <sys/param.h>

#include "common/util.h"

#define PORTS_SIZE 4

/* A TCP segment that may be joined to others. */
struct segment {
	struct coalesce_head head;
	const uint8_t *payload;
	size_t payload_length;
	bool verified; /* by the adapter */
};

static bool is_ipv4(const struct coalesce_head *head)
{
	return head->frame.ethertype == htobe16(ETHERTYPE_IP);
}

static const uint8_t *tcp_of(const struct coalesce_head *head)
{
	return head->bytes + head->transport_at;
}

static size_t addresses_at(const struct coalesce_head *head)
{
	return is_ipv4(head) ? IP4_ADDRESSES : IP6_ADDRESSES;
}

static uint32_t pseudo_sum(const struct coalesce_head *head, uint8_t protocol, size_t length)
{
	const uint8_t *addresses = head->bytes + addresses_at(head);

	return is_ipv4(head) ? checksum_pseudo_v4(addresses, protocol, length)
			     : checksum_pseudo_v6(addresses, protocol, length);
}

static bool write_frame(struct coalescer *coalescer, const struct iovec *parts, unsigned int count)
{
	if (coalescer->host->write(coalescer->host, parts, (int)count) < 0)
		return false;
	counter_add(&coalescer->counters.rx_frames, 1);
	return true;
}

/*
 * A TAP has one way to say that a checksum is good: to say that it has yet to be computed. The host
 * then trusts the packet, and computes the checksum only if it forwards it.
 */
static void vouch_for(struct coalesce_head *head, uint8_t protocol, size_t length)
{
	size_t field = protocol == IPPROTO_TCP ? TCP_CHECKSUM : offsetof(struct udphdr, check);

	store_checksum(head->bytes + head->transport_at + field,
		       checksum_fold(pseudo_sum(head, protocol, length)));
	head->frame.offload.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
	head->frame.offload.csum_start = htole16((uint16_t)(ETH_HLEN + head->transport_at));
	head->frame.offload.csum_offset = htole16((uint16_t)field);
}

static void store_ip_length(uint8_t *field, size_t length)
{
	store_be16(field, length > IP_MAXPACKET ? 0 : (uint16_t)length);
}

/* Makes the headers of a run's first segment those of a frame that starts at another. */
static void describe_large_frame(struct coalesce_head *head, size_t mss, unsigned int first,
				 size_t payload_length)
{
	struct virtio_net_hdr *offload = &head->frame.offload;
	uint8_t *sequence = head->bytes + head->transport_at + TCP_SEQUENCE;
	size_t length = head->header_length + payload_length;

	offload->gso_type = is_ipv4(head) ? VIRTIO_NET_HDR_GSO_TCPV4 : VIRTIO_NET_HDR_GSO_TCPV6;
	offload->gso_size = htole16((uint16_t)mss);
	offload->hdr_len = htole16((uint16_t)(ETH_HLEN + head->header_length));
	store_be32(sequence, load_be32(sequence) + (uint32_t)(first * mss));
	if (!is_ipv4(head)) {
		store_ip_length(head->bytes + IP6_LENGTH, length - head->transport_at);
		return;
	}
	store_ip_length(head->bytes + IP4_LENGTH, length);
	store_be16(head->bytes + IP4_ID, (uint16_t)(load_be16(head->bytes + IP4_ID) + first));
	store_checksum(head->bytes + IP4_CHECKSUM, 0);
	store_checksum(head->bytes + IP4_CHECKSUM,
		       checksum_finish(checksum_add(0, head->bytes, head->transport_at)));
}

/* The headers take the place of the part before the first segment, which has been written. */
static bool write_segments(struct coalescer *coalescer, struct coalesce_run *run,
			   unsigned int first, unsigned int count)
{
	size_t payload_length = MIN(count * run->mss, run->payload_length - first * run->mss);
	struct coalesce_head head = run->head;

	if (run->segments > 1)
		describe_large_frame(&head, run->mss, first, payload_length);
	vouch_for(&head, IPPROTO_TCP, head.header_length - head.transport_at + payload_length);
	run->parts[first] = (struct iovec){ &head, sizeof(head.frame) + head.header_length };
	if (!write_frame(coalescer, run->parts + first, 1 + count))
		return false;
	counter_add(&coalescer->counters.rx_coalesced, count - 1);
	return true;
}

static void write_run(struct coalescer *coalescer, struct coalesce_run *run)
{
	size_t usual_max = IP_MAXPACKET - run->head.header_length;
	unsigned int each = run->segments;

	if (run->payload_length > usual_max) {
		if (write_segments(coalescer, run, 0, run->segments)) {
			counter_add(&coalescer->counters.rx_big_frames, 1);
			return;
		}
		/* A big frame needs contiguous pages, which a busy host may not have. */
		each = (unsigned int)(usual_max / run->mss);
	}
	for (unsigned int first = 0; first < run->segments; first += each)
		if (!write_segments(coalescer, run, first, MIN(each, run->segments - first)))
			counter_add(&coalescer->counters.rx_host_refused, 1);
}

static void end_run(struct coalescer *coalescer, struct coalesce_run *run)
{
	write_run(coalescer, run);
	run->segments = 0;
	coalescer->open_runs--;
}

void coalescer_flush(struct coalescer *coalescer)
{
	for (struct coalesce_run *run = coalescer->runs; coalescer->open_runs; run++)
		if (run->segments)
			end_run(coalescer, run);
}

static bool same_bytes(const uint8_t *a, const uint8_t *b, size_t from, size_t to)
{
	return !memcmp(a + from, b + from, to - from);
}

/* Without IP options, the ports come straight after the addresses. */
static struct coalesce_run *find_run(struct coalescer *coalescer, const struct coalesce_head *head)
{
	unsigned int left = coalescer->open_runs;

	for (struct coalesce_run *run = coalescer->runs; left; run++) {
		if (!run->segments)
			continue;
		if (run->head.frame.ethertype == head->frame.ethertype &&
		    same_bytes(run->head.bytes, head->bytes, addresses_at(head),
			       head->transport_at + PORTS_SIZE))
			return run;
		left--;
	}
	return NULL;
}

static bool ip_header_follows(const struct coalesce_run *run, const struct coalesce_head *next)
{
	const uint8_t *a = run->head.bytes, *b = next->bytes;

	if (!is_ipv4(next))
		return same_bytes(a, b, 0, IP6_LENGTH) &&
		       same_bytes(a, b, IP6_NEXT_HEADER, IP6_ADDRESSES);
	/* The identification matters only where the packet may be fragmented (RFC 6864). */
	return same_bytes(a, b, 0, IP4_LENGTH) && same_bytes(a, b, IP4_FRAGMENT, IP4_CHECKSUM) &&
	       ((load_be16(a + IP4_FRAGMENT) & IP_DF) ||
		(uint16_t)(load_be16(a + IP4_ID) + run->segments) == load_be16(b + IP4_ID));
}

static bool follows(const struct coalesce_run *run, const struct segment *next)
{
	const uint8_t *a = tcp_of(&run->head), *b = tcp_of(&next->head);

	return next->payload_length <= run->mss &&
	       run->payload_length + next->payload_length <= run->payload_max &&
	       load_be32(a + TCP_SEQUENCE) + (uint32_t)run->payload_length ==
		       load_be32(b + TCP_SEQUENCE) &&
	       !((load_be16(a + TCP_CONTROL) ^ load_be16(b + TCP_CONTROL)) & ~TH_PUSH) &&
	       same_bytes(a, b, TCP_ACKNOWLEDGED, TCP_CONTROL) &&
	       same_bytes(a, b, TCP_WINDOW, TCP_CHECKSUM) &&
	       same_bytes(a, b, TCP_URGENT, tcp_header_length(a)) &&
	       ip_header_follows(run, &next->head) &&
	       !memcmp(&run->head.frame, &next->head.frame, sizeof(run->head.frame));
}

static struct coalesce_run *start_run(struct coalescer *coalescer, const struct segment *first)
{
	const struct frame_port *host = coalescer->host;
	/* On its way to a guest, Linux would cut a big frame back into single segments. */
	bool big = (is_ipv4(&first->head) ? host->big_tcp_ipv4 : host->big_tcp_ipv6) &&
		   mac_equal(&first->head.frame.destination, &coalescer->host_mac);
	struct coalesce_run *run = coalescer->runs;

	if (coalescer->open_runs == COALESCE_FLOWS)
		end_run(coalescer, &run[coalescer->next_victim++ % COALESCE_FLOWS]);
	while (run->segments)
		run++;
	run->head = first->head;
	run->mss = first->payload_length;
	run->payload_length = 0;
	run->payload_max = (big ? COALESCE_BIG_MAX : IP_MAXPACKET) - first->head.header_length;
	coalescer->open_runs++;
	return run;
}

static void add_segment(struct coalescer *coalescer, const struct segment *segment)
{
	struct coalesce_run *run = find_run(coalescer, &segment->head);

	if (run && !follows(run, segment)) {
		end_run(coalescer, run);
		run = NULL;
	}
	if (!run)
		run = start_run(coalescer, segment);

	run->parts[++run->segments] =
		(struct iovec){ (void *)segment->payload, segment->payload_length };
	run->payload_length += segment->payload_length;
	/* A push need not end the run: the flush comes without waiting for more. */
	if (load_be16(tcp_of(&segment->head) + TCP_CONTROL) & TH_PUSH)
		run->head.bytes[run->head.transport_at + TCP_CONTROL + 1] |= TH_PUSH;
	if (segment->payload_length < run->mss || run->segments == COALESCE_SEGMENTS)
		end_run(coalescer, run);
}

/* Whether it is plain data: no IP options, and no flag that the host must see on its own. */
static bool read_segment(struct segment *segment, const uint8_t *packet, const struct ip_packet *ip)
{
	struct coalesce_head *head = &segment->head;
	size_t tcp_length;

	if (ip->payload_length <= sizeof(struct tcphdr) ||
	    ip->header_length != (is_ipv4(head) ? sizeof(struct iphdr) : sizeof(struct ip6_hdr)))
		return false;
	tcp_length = tcp_header_length(tcp_of(head));
	if (tcp_length < sizeof(struct tcphdr) || tcp_length >= ip->payload_length)
		return false;
	head->header_length = head->transport_at + tcp_length;
	segment->payload = packet + head->header_length;
	segment->payload_length = ip->payload_length - tcp_length;
	return (load_be16(tcp_of(head) + TCP_CONTROL) & TCP_FLAGS & ~(TH_PUSH | TH_ECE)) == TH_ACK;
}

static bool checksums_hold(struct coalescer *coalescer, const struct segment *segment)
{
	const struct coalesce_head *head = &segment->head;
	size_t tcp_length = head->header_length - head->transport_at;
	uint32_t sum;

	if (coalescer->mode == CHECKSUM_BYPASSED || segment->verified)
		return true;
	sum = pseudo_sum(head, IPPROTO_TCP, tcp_length + segment->payload_length);
	sum = checksum_add(sum, tcp_of(head), tcp_length);
	sum = coalescer->engine->add(sum, segment->payload, segment->payload_length);
	if (!checksum_finish(sum) &&
	    (!is_ipv4(head) || !checksum_finish(checksum_add(0, head->bytes, head->transport_at))))
		return true;
	counter_add(&coalescer->counters.rx_bad_checksum, 1);
	return false;
}

static bool can_vouch_for(const struct ip_packet *ip)
{
	size_t needed = ip->protocol == IPPROTO_TCP ? sizeof(struct tcphdr) : sizeof(struct udphdr);

	return (ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_UDP) &&
	       ip->payload_length >= needed && ip->header_length + needed <= COALESCE_HEADERS_MAX;
}

void coalescer_add(struct coalescer *coalescer, const struct frame_header *frame,
		   const uint8_t *packet, size_t length, const struct ip_packet *ip)
{
	size_t copied = MIN(length, COALESCE_HEADERS_MAX);
	struct segment segment;
	struct iovec parts[] = {
		{ &segment.head, sizeof(*frame) + copied },
		{ (void *)(packet + copied), length - copied },
	};

	segment.head.frame = *frame;
	segment.head.frame.offload.flags = 0;
	segment.verified = frame->offload.flags & VIRTIO_NET_HDR_F_DATA_VALID;
	/* A constant length compiles to a few moves, and any other to a slow string copy. */
	if (length >= COALESCE_HEADERS_MAX)
		memcpy(segment.head.bytes, packet, COALESCE_HEADERS_MAX);
	else
		memcpy(segment.head.bytes, packet, length);
	segment.head.transport_at = ip ? ip->header_length : 0;

	if (ip && ip->protocol == IPPROTO_TCP && coalescer->mode != CHECKSUM_BY_HOST &&
	    read_segment(&segment, packet, ip) && checksums_hold(coalescer, &segment)) {
		add_segment(coalescer, &segment);
		return;
	}

	/* It must not overtake segments of its own flow, which a fragment does not even name. */
	if (ip && (ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_FRAGMENT))
		coalescer_flush(coalescer);
	if (ip && coalescer->mode == CHECKSUM_BYPASSED && can_vouch_for(ip))
		vouch_for(&segment.head, ip->protocol, ip->payload_length);
	if (!write_frame(coalescer, parts, ARRAY_SIZE(parts)))
		counter_add(&coalescer->counters.rx_host_refused, 1);
}
