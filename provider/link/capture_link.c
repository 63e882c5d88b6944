// SPDX-License-Identifier: MIT
/*
 * A queue pair never sees its packets' headers, so they are made up here from the binding, the
 * address handle and the completion.
 */
#include <errno.h>
#include <stdlib.h>

#include "common/util.h"
#include "provider/base/hash.h"
#include "provider/link/capture_link.h"

struct attachment {
	struct ibat_gid mgid;
	uint16_t mlid;
	struct attachment *prev, *next;
};

struct recorded_link {
	struct link link;
	struct link *inner;
	struct capture *capture;
	uint32_t adapter;
	struct link_binding binding;
	struct attachment *attachments; /* changed under the capture's lock */
};

struct recorded_ah {
	struct link_ah *inner;
	struct link_address address;
};

static struct recorded_link *recorded(struct link *link)
{
	return container_of(link, struct recorded_link, link);
}

static struct recorded_ah *recorded_ah(struct link_ah *ah)
{
	return (struct recorded_ah *)ah;
}

static struct link *inner(struct link *link)
{
	return recorded(link)->inner;
}

static struct attachment *find_attachment(struct recorded_link *self, const struct ibat_gid *mgid)
{
	struct attachment *attachment;

	DL_FOREACH(self->attachments, attachment)
		if (gid_equal(&attachment->mgid, mgid))
			break;
	return attachment;
}

__attribute__((cold)) static void record_sent(struct recorded_link *self,
					      const struct link_address *to,
					      const struct link_buffer *buffers, unsigned int count)
{
	struct ud_packet packet = {
		.sgid = self->binding.gid,
		.dgid = to->gid,
		.flow_label = to->flow_label,
		.traffic_class = to->traffic_class,
		.hop_limit = to->hop_limit,
		.global = to->global,
		.sl = to->sl,
		.slid = self->binding.lid,
		.dlid = to->lid,
		.pkey = self->binding.pkey,
		.qkey = self->binding.qkey,
		.source_qpn = self->link.qpn,
		.destination_qpn = to->qpn,
	};

	pthread_mutex_lock(&self->capture->lock);
	for (unsigned int i = 0; i < count; i++) {
		packet.payload = buffers[i].data;
		packet.length = buffers[i].length;
		capture_datagram(self->capture, self->adapter, &packet);
	}
	pthread_mutex_unlock(&self->capture->lock);
}

static struct ud_packet packet_received(struct recorded_link *self,
					const struct link_datagram *datagram)
{
	const struct link_origin *from = &datagram->origin;
	struct ud_packet packet = {
		.sgid = from->sgid,
		.dgid = from->global ? from->dgid : self->binding.gid,
		.global = from->global,
		.sl = from->sl,
		.slid = from->lid,
		.dlid = self->binding.lid,
		.pkey = self->binding.pkey,
		.qkey = self->binding.qkey,
		.source_qpn = from->qpn,
		.destination_qpn = self->link.qpn,
		.payload = datagram->data,
		.length = datagram->length,
	};

	if (gid_is_multicast(&packet.dgid)) {
		const struct attachment *attachment = find_attachment(self, &packet.dgid);

		packet.dlid = attachment ? attachment->mlid : 0;
		packet.destination_qpn = QPN_MULTICAST;
	}
	return packet;
}

__attribute__((cold)) static void record_received(struct recorded_link *self,
						  const struct link_datagram *datagrams,
						  unsigned int count)
{
	pthread_mutex_lock(&self->capture->lock);
	for (unsigned int i = 0; i < count; i++) {
		struct ud_packet packet = packet_received(self, &datagrams[i]);

		capture_datagram(self->capture, self->adapter, &packet);
	}
	pthread_mutex_unlock(&self->capture->lock);
}

static int recorded_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	recorded(link)->binding = *binding;
	return inner(link)->ops->bind(inner(link), binding, why);
}

static void recorded_unbind(struct link *link)
{
	inner(link)->ops->unbind(inner(link));
}

static int recorded_create_ah(struct link *link, const struct link_address *address,
			      struct link_ah **opened)
{
	struct recorded_ah *ah = malloc(sizeof(*ah));
	int err = ah ? inner(link)->ops->create_ah(inner(link), address, &ah->inner) : -ENOMEM;

	if (err) {
		free(ah);
		return err;
	}
	ah->address = *address;
	*opened = (struct link_ah *)ah;
	return 0;
}

static void recorded_destroy_ah(struct link *link, struct link_ah *ah)
{
	inner(link)->ops->destroy_ah(inner(link), recorded_ah(ah)->inner);
	free(ah);
}

static int recorded_attach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct attachment *attachment = malloc(sizeof(*attachment));
	int err = attachment ? inner(link)->ops->attach(inner(link), mgid, mlid) : -ENOMEM;
	struct recorded_link *self = recorded(link);

	if (err) {
		free(attachment);
		return err;
	}
	*attachment = (struct attachment){ .mgid = *mgid, .mlid = mlid };
	pthread_mutex_lock(&self->capture->lock);
	DL_APPEND(self->attachments, attachment);
	pthread_mutex_unlock(&self->capture->lock);
	return 0;
}

static void recorded_detach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct recorded_link *self = recorded(link);
	struct attachment *attachment = find_attachment(self, mgid);

	self->inner->ops->detach(self->inner, mgid, mlid);
	if (!attachment)
		return;
	pthread_mutex_lock(&self->capture->lock);
	DL_DELETE(self->attachments, attachment);
	pthread_mutex_unlock(&self->capture->lock);
	free(attachment);
}

static void recorded_counters(struct link *link, struct counter_sink *sink)
{
	inner(link)->ops->counters(inner(link), sink);
}

static void recorded_close(struct link *link)
{
	struct recorded_link *self = recorded(link);
	struct attachment *attachment, *next;

	self->inner->ops->close(self->inner);
	DL_FOREACH_SAFE(self->attachments, attachment, next)
		free(attachment);
	free(self);
}

static int recorded_reserve(struct link *link, struct link_ah *ah, struct link_buffer *buffers,
			    unsigned int count)
{
	return inner(link)->ops->reserve(inner(link), recorded_ah(ah)->inner, buffers, count);
}

static void recorded_send(struct link *link, struct link_ah *ah, const struct link_buffer *buffers,
			  unsigned int count)
{
	struct recorded_link *self = recorded(link);

	if (capture_on(self->capture))
		record_sent(self, &recorded_ah(ah)->address, buffers, count);
	self->inner->ops->send(self->inner, recorded_ah(ah)->inner, buffers, count);
}

static void recorded_flush(struct link *link)
{
	inner(link)->ops->flush(inner(link));
}

static unsigned int recorded_receive(struct link *link, struct link_datagram *datagrams,
				     unsigned int count)
{
	struct recorded_link *self = recorded(link);

	count = self->inner->ops->receive(self->inner, datagrams, count);
	if (capture_on(self->capture) && count)
		record_received(self, datagrams, count);
	return count;
}

static void recorded_release(struct link *link)
{
	inner(link)->ops->release(inner(link));
}

static bool recorded_arm(struct link *link)
{
	return inner(link)->ops->arm(inner(link));
}

static void recorded_disarm(struct link *link, bool readable)
{
	inner(link)->ops->disarm(inner(link), readable);
}

int capture_link(struct capture *capture, uint32_t adapter, struct link **link, struct why *why)
{
	static const struct link_ops ops = {
		.bind = recorded_bind,
		.unbind = recorded_unbind,
		.create_ah = recorded_create_ah,
		.destroy_ah = recorded_destroy_ah,
		.attach = recorded_attach,
		.detach = recorded_detach,
		.counters = recorded_counters,
		.close = recorded_close,
		.reserve = recorded_reserve,
		.send = recorded_send,
		.flush = recorded_flush,
		.receive = recorded_receive,
		.release = recorded_release,
		.arm = recorded_arm,
		.disarm = recorded_disarm,
	};
	struct recorded_link *self = malloc(sizeof(*self));

	if (!self) {
		(*link)->ops->close(*link);
		*link = NULL;
		return fail(why, -ENOMEM, "out of memory");
	}
	*self = (struct recorded_link){
		.link = { .ops = &ops,
			  .qpn = (*link)->qpn,
			  .fd = (*link)->fd,
			  .offloads_checksums = (*link)->offloads_checksums },
		.inner = *link,
		.capture = capture,
		.adapter = adapter,
	};
	*link = &self->link;
	return 0;
}
