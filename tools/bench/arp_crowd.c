// SPDX-License-Identifier: MIT
/*
 * ibat-arp-crowd FABRIC FIRST-IP COUNT: on a soft fabric, COUNT hosts announce themselves by ARP to
 * the provider's first adapter. Each has a GUID, a QPN and a LID of its own.
 */
#include <err.h>
#include <event2/event.h>
#include <net/ethernet.h>
#include <stdlib.h>
#include <unistd.h>

#include <ibat/ibat.h>

#include "common/arp.h"
#include "provider/base/event_clock.h"
#include "provider/link/soft.h"

#define FIRST_LID 100
#define HOSTS_MAX (0xbfff - FIRST_LID)
/* The provider drops ARP that comes faster than it can learn, so we wait for it this often. */
#define BURST 32
#define TIMEOUT 30000

struct crowd {
	struct ibat *ibat;
	struct runtime runtime;
	struct link *link;
	struct link_ah *ah;
	uint32_t first_ip;
};

/* Serial numbers that are all different, and in no order, under one vendor's prefix. */
static struct ibat_gid gid_of(uint32_t host)
{
	uint32_t serial = (host + 1) * 0x9e3779 & 0xffffff;

	serial = (serial ^ serial >> 11) * 0x85ebcb & 0xffffff;
	return gid_make(htobe64(0xfe80000000000000), htobe64(0x0002c90300000000 | serial));
}

static void announce(struct crowd *crowd, uint32_t host)
{
	const struct link_ops *ops = crowd->link->ops;
	struct ipoib_header header = { .ethertype = htobe16(ETHERTYPE_ARP) };
	struct link_binding binding = { .gid = gid_of(host),
					.qkey = IPOIB_QKEY_DEFAULT,
					.lid = (uint16_t)(FIRST_LID + host),
					.pkey = PKEY_DEFAULT,
					.mtu = LINK_MTU_MAX };
	struct arp_message arp = { .operation = ARPOP_REQUEST };
	struct link_buffer buffer;
	struct why why;

	arp.sender_ip = arp.target_ip = ip_from_v4(htobe32(crowd->first_ip + host));
	arp.sender.address = ipoib_address_make(0x48 + host, &binding.gid);
	if (ops->bind(crowd->link, &binding, &why))
		errx(1, "%s", why.text);
	if (ops->reserve(crowd->link, crowd->ah, &buffer, 1) == 1) {
		memcpy(buffer.data, &header, sizeof(header));
		buffer.length =
			(uint32_t)(sizeof(header) +
				   arp_write(FORM_IPOIB, &arp, buffer.data + sizeof(header)));
		ops->send(crowd->link, crowd->ah, &buffer, 1);
		ops->flush(crowd->link);
	}
	ops->unbind(crowd->link);
}

/* A fresh answer is not shared, so asking leaves the provider's memory as it was. */
static bool is_known(const struct crowd *crowd, uint32_t host)
{
	struct ibat_query query = { .by = IBAT_BY_GID,
				    .flags = IBAT_QUERY_ADDRESS_ONLY | IBAT_QUERY_FRESH,
				    .gid = gid_of(host) };
	struct ibat_path path;

	if (ibat_lookup(crowd->ibat, &query, &path))
		errx(1, "%s", ibat_last_error());
	return path.qpn;
}

static void insist(struct crowd *crowd, uint32_t host)
{
	msec_t give_up_at = monotonic_now() + TIMEOUT;

	while (!is_known(crowd, host)) {
		if (monotonic_now() > give_up_at)
			errx(1, "the provider does not learn host %u", host);
		event_base_loop(crowd->runtime.events, EVLOOP_NONBLOCK);
		announce(crowd, host);
		usleep(200);
	}
}

static void join_fabric(struct crowd *crowd, const char *fabric)
{
	static const struct link_config config = { .receive_depth = 512,
						   .send_depth = 512,
						   .receive_low_watermark = 4,
						   .receive_ratio = 1 };
	struct ibat_adapter *adapters;
	struct link_address address;
	struct why why;

	if (ibat_open(NULL, &crowd->ibat) || ibat_get_adapters(crowd->ibat, &adapters) < 1)
		errx(1, "there is no adapter to talk to");
	address = (struct link_address){ .gid = adapters->gid,
					 .qpn = adapters->qpn,
					 .lid = adapters->lid };
	ibat_free(adapters);
	if (soft_link_open(&crowd->runtime, fabric, &config, &crowd->link, &why))
		errx(1, "%s", why.text);
	if (crowd->link->ops->create_ah(crowd->link, &address, &crowd->ah))
		errx(1, "out of memory");
}

int main(int argc, char **argv)
{
	static struct logger log;
	static struct event_clock clock;
	static struct crowd crowd;
	uint32_t count = argc == 4 ? (uint32_t)strtoul(argv[3], NULL, 10) : 0;
	struct ibat_ip first;

	if (!count || count > HOSTS_MAX || ip_parse(argv[2], &first) || !ip_is_v4(&first))
		errx(2, "usage: ibat-arp-crowd FABRIC FIRST-IPV4-ADDRESS COUNT (1 to %d)",
		     HOSTS_MAX);
	crowd.first_ip = be32toh(ip_to_v4(&first));
	crowd.runtime = (struct runtime){ &clock.clock, &log, .events = event_base_new() };
	event_clock_init(&clock, crowd.runtime.events);
	join_fabric(&crowd, argv[1]);

	for (uint32_t host = 0; host < count; host++) {
		announce(&crowd, host);
		if (host % BURST == 0)
			insist(&crowd, host);
	}
	for (uint32_t host = 0; host < count; host++)
		insist(&crowd, host);
	crowd.link->ops->destroy_ah(crowd.link, crowd.ah);
	crowd.link->ops->close(crowd.link);
	return 0;
}
