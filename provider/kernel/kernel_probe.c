// SPDX-License-Identifier: MIT
#include "provider/kernel/kernel_probe.h"

#include <errno.h>
#include <event2/event.h>
#include <net/ethernet.h>

#include "common/arp.h"
#include "provider/port/link_values.h"

#define RECEIVE_BATCH 64

/* Whether the packet came from the interface that it names. Only then is the LID that one's. */
static bool is_first_hand(const struct ipoib_address *sender, const struct link_origin *origin)
{
	return ipoib_address_qpn(sender) == origin->qpn &&
	       (!origin->global || gid_equal(&sender->gid, &origin->sgid));
}

static void overhear(struct kernel_probe *probe, const struct link_datagram *datagram)
{
	struct ipoib_header header;
	struct arp_message arp;

	if (datagram->length < sizeof(header))
		return;
	memcpy(&header, datagram->data, sizeof(header));
	if (header.ethertype != htobe16(ETHERTYPE_ARP) ||
	    arp_read(FORM_IPOIB, datagram->data + sizeof(header), datagram->length - sizeof(header),
		     &arp))
		return;
	/* Another node's probe comes from a queue pair like this one, which is no interface. */
	if (!ip_is_unspecified(&arp.sender_ip) &&
	    is_first_hand(&arp.sender.address, &datagram->origin))
		probe->heard(probe, &arp.sender_ip, &arp.sender.address,
			     peer_origin_of(&datagram->origin));
}

static void disarm(struct kernel_probe *probe, bool readable)
{
	if (probe->armed)
		probe->link->ops->disarm(probe->link, readable);
	probe->armed = false;
}

/* One batch for each turn of the loop, so that a broadcast storm starves no lookup. */
static void receive(evutil_socket_t fd, short what, void *context)
{
	static const struct timeval at_once;
	struct link_datagram datagrams[RECEIVE_BATCH];
	struct kernel_probe *probe = context;
	struct link *link = probe->link;
	unsigned int count;

	disarm(probe, what & EV_READ);
	count = link->ops->receive(link, datagrams, RECEIVE_BATCH);
	for (unsigned int i = 0; i < count; i++)
		overhear(probe, &datagrams[i]);
	link->ops->release(link);
	probe->armed = count < RECEIVE_BATCH && link->ops->arm(link);
	event_add(probe->event, probe->armed ? NULL : &at_once);
}

static int connect_to_group(struct kernel_probe *probe, struct why *why)
{
	struct link_address address = link_address_from_group(&probe->group);
	struct link *link = probe->link;
	int err = link->ops->create_ah(link, &address, &probe->to_group);

	if (err)
		return fail(why, err, "cannot address the broadcast group: %s", strerror(-err));
	err = link->ops->attach(link, &address.gid, address.lid);
	if (!err)
		return 0;
	link->ops->destroy_ah(link, probe->to_group);
	return fail(why, err, "cannot attach to the broadcast group: %s", strerror(-err));
}

static void let_go(struct kernel_probe *probe)
{
	if (probe->event)
		event_free(probe->event);
	probe->link->ops->close(probe->link);
	*probe = (struct kernel_probe){ .runtime = probe->runtime, .heard = probe->heard };
}

int kernel_probe_start(struct kernel_probe *probe, struct link *link,
		       const struct link_binding *binding,
		       const struct umad_sa_mcmember_record *group, struct why *why)
{
	int err;

	probe->link = link;
	probe->binding = *binding;
	probe->group = *group;
	probe->event = event_new(probe->runtime->events, link->fd, EV_READ, receive, probe);
	err = probe->event ? link->ops->bind(link, binding, why)
			   : fail(why, -ENOMEM, "out of memory");
	if (!err)
		err = connect_to_group(probe, why);
	if (err) {
		let_go(probe);
		return err;
	}
	event_active(probe->event, EV_TIMEOUT, 0);
	return 0;
}

void kernel_probe_stop(struct kernel_probe *probe)
{
	struct link *link = probe->link;

	if (!link)
		return;
	disarm(probe, false);
	link->ops->detach(link, member_mgid(&probe->group), be16toh(probe->group.mlid));
	link->ops->destroy_ah(link, probe->to_group);
	link->ops->unbind(link);
	let_go(probe);
}

void kernel_probe_catch_up(struct kernel_probe *probe)
{
	if (probe->link)
		receive(probe->link->fd, EV_TIMEOUT, probe);
}

void kernel_probe_send(struct kernel_probe *probe, const struct ibat_ip *target)
{
	struct ipoib_header header = { .ethertype = htobe16(ETHERTYPE_ARP) };
	struct link *link = probe->link;
	struct link_buffer buffer;
	/* With any address of the kernel's here, peers would send that address's traffic to us. */
	struct arp_message arp = {
		.operation = ARPOP_REQUEST,
		.sender_ip = ip_from_v4(0),
		.target_ip = *target,
		.sender.address = ipoib_address_make(link->qpn, &probe->binding.gid),
	};

	/* Sending is part of a waking spell, which receive() then ends. */
	disarm(probe, false);
	event_active(probe->event, EV_TIMEOUT, 0);
	if (link->ops->reserve(link, probe->to_group, &buffer, 1) != 1)
		return;
	memcpy(buffer.data, &header, sizeof(header));
	buffer.length = (uint32_t)(sizeof(header) +
				   arp_write(FORM_IPOIB, &arp, buffer.data + sizeof(header)));
	link->ops->send(link, probe->to_group, &buffer, 1);
	link->ops->flush(link);
}
