// SPDX-License-Identifier: MIT
/*
 * A QPN is unique in its fabric, so it alone picks the ring. The receiver then judges the LID, the
 * keys and the group by what it is bound to now, which is why LIDs may change at any time.
 */
#include "provider/link/soft.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "provider/base/hash.h"
#include "provider/link/soft_send.h"

struct group_key {
	struct ibat_gid mgid;
	uint16_t mlid;
};

struct attachment {
	struct group_key key;
	UT_hash_handle hh;
};

static struct soft_peer *readable_peer(struct soft_link *soft, uint32_t index)
{
	struct soft_peer *peer = soft->fabric.peers[index];

	return peer && peer->has_hello ? peer : NULL;
}

/* What a peer sent before it went is still delivered. */
static void forget_if_gone(struct soft_link *soft, uint32_t index)
{
	struct soft_peer *peer = soft->fabric.peers[index];

	if (!peer || !peer->gone || peer == soft->offer.peer)
		return;
	if (peer->has_hello && !soft_reader_is_empty(&peer->reader))
		return;
	if (peer == soft->awaited)
		soft->awaited = NULL;
	soft_fabric_forget(&soft->fabric, index);
}

/* A queue pair that is not bound receives nothing. */
static void discard_backlog(struct soft_link *soft)
{
	soft_send_reset(soft);
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		if (peer)
			soft_reader_discard(&peer->reader);
		forget_if_gone(soft, i);
	}
}

static int soft_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	struct soft_link *soft = soft_of(link);

	if (binding->mtu > LINK_MTU_MAX)
		return fail(why, -EINVAL, "the soft link's MTU is at most %d, not %u", LINK_MTU_MAX,
			    binding->mtu);
	soft->binding = *binding;
	if (soft->config.receive_by_rate)
		soft_fabric_set_buffers(&soft->fabric, link_buffers_for_rate(binding));
	discard_backlog(soft);
	return 0;
}

static void soft_unbind(struct link *link)
{
	discard_backlog(soft_of(link));
}

static int soft_create_ah(struct link *link, const struct link_address *address,
			  struct link_ah **ah)
{
	struct soft_ah *new = malloc(sizeof(*new));

	if (!new)
		return -ENOMEM;
	*new = (struct soft_ah){ .address = *address };
	*ah = (struct link_ah *)new;
	return 0;
}

static void soft_destroy_ah(struct link *link, struct link_ah *ah)
{
	free(ah);
}

static struct attachment *find_attachment(struct soft_link *soft, const struct ibat_gid *mgid,
					  uint16_t mlid)
{
	struct group_key key = { *mgid, mlid };
	struct attachment *attachment;

	HASH_FIND(hh, soft->attachments, &key, sizeof(key), attachment);
	return attachment;
}

/* As with verbs, attaching twice is the same as attaching once. */
static int soft_attach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct soft_link *soft = soft_of(link);
	struct attachment *attachment;

	if (find_attachment(soft, mgid, mlid))
		return 0;
	attachment = calloc(1, sizeof(*attachment));
	if (!attachment)
		return -ENOMEM;
	attachment->key = (struct group_key){ *mgid, mlid };

	pthread_mutex_lock(&soft->attachments_lock);
	HASH_ADD(hh, soft->attachments, key, sizeof(attachment->key), attachment);
	pthread_mutex_unlock(&soft->attachments_lock);
	if (HASH_ADDED(attachment->hh))
		return 0;
	free(attachment);
	return -ENOMEM;
}

static void soft_detach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct soft_link *soft = soft_of(link);
	struct attachment *attachment = find_attachment(soft, mgid, mlid);

	if (!attachment)
		return;
	pthread_mutex_lock(&soft->attachments_lock);
	HASH_DEL(soft->attachments, attachment);
	pthread_mutex_unlock(&soft->attachments_lock);
	free(attachment);
}

static bool is_attached(struct soft_link *soft, const struct ibat_gid *mgid, uint16_t mlid)
{
	bool attached;

	pthread_mutex_lock(&soft->attachments_lock);
	attached = find_attachment(soft, mgid, mlid);
	pthread_mutex_unlock(&soft->attachments_lock);
	return attached;
}

static void soft_counters(struct link *link, struct counter_sink *sink)
{
	const struct soft_counters *counters = &soft_of(link)->counters;

	SOFT_COUNTERS(COUNTER_PUT)
}

static void soft_close(struct link *link)
{
	struct soft_link *soft = soft_of(link);
	struct attachment *attachment = soft->attachments, *next;

	HASH_CLEAR(hh, soft->attachments);
	for (; attachment; attachment = next) {
		next = attachment->hh.next;
		free(attachment);
	}
	soft_fabric_close(&soft->fabric);
	soft_pacer_close(&soft->pacer);
	if (soft->alarm >= 0)
		close(soft->alarm);
	if (link->fd >= 0)
		close(link->fd);
	free(soft);
}

/* The counter of the rule that the datagram breaks, or NULL. */
static _Atomic uint64_t *broken_rule(struct soft_link *soft, const struct soft_envelope *envelope)
{
	const struct link_binding *self = &soft->binding;

	if (envelope->multicast) {
		if (!is_attached(soft, &envelope->dgid, envelope->dlid))
			return &soft->counters.soft_rx_other_group;
	} else if (envelope->dlid != self->lid ||
		   (envelope->global && !gid_equal(&envelope->dgid, &self->gid))) {
		return &soft->counters.soft_rx_wrong_lid;
	}
	/* Two limited members may not talk to each other. */
	if (!pkey_same_partition(envelope->pkey, self->pkey) ||
	    !((envelope->pkey | self->pkey) & PKEY_FULL_MEMBER))
		return &soft->counters.soft_rx_wrong_pkey;
	if (envelope->qkey != self->qkey)
		return &soft->counters.soft_rx_wrong_qkey;
	return envelope->length > self->mtu ? &soft->counters.soft_rx_too_long : NULL;
}

static struct link_origin origin_of(const struct soft_peer *peer,
				    const struct soft_envelope *envelope)
{
	struct link_origin origin = { .qpn = peer->qpn, .lid = envelope->slid, .sl = envelope->sl };

	if (envelope->global) {
		origin.global = true;
		origin.sgid = envelope->sgid;
		origin.dgid = envelope->dgid;
	}
	return origin;
}

/* Looks at no more than count, so that a peer that sends only rubbish cannot keep us here. */
static unsigned int receive_from(struct soft_link *soft, struct soft_peer *peer,
				 struct link_datagram *datagrams, unsigned int count)
{
	unsigned int received = 0;

	while (count--) {
		struct soft_envelope envelope;
		_Atomic uint64_t *dropped;
		const uint8_t *data;
		int err = soft_reader_next(&peer->reader, &envelope, &data);

		if (err == -EAGAIN)
			break;
		dropped = err ? &soft->counters.soft_rx_corrupt : broken_rule(soft, &envelope);
		if (dropped)
			counter_add(dropped, 1);
		else
			datagrams[received++] = (struct link_datagram){
				.data = data,
				.length = envelope.length,
				.origin = origin_of(peer, &envelope),
			};
	}
	return received;
}

static unsigned int soft_receive(struct link *link, struct link_datagram *datagrams,
				 unsigned int count)
{
	struct soft_link *soft = soft_of(link);
	uint32_t limit = soft->fabric.peer_limit;
	unsigned int received = 0;

	soft->first_reader++;
	for (uint32_t i = 0; i < limit && received < count; i++) {
		struct soft_peer *peer = readable_peer(soft, (soft->first_reader + i) % limit);

		if (peer)
			received +=
				receive_from(soft, peer, datagrams + received, count - received);
	}
	return received;
}

static void soft_release(struct link *link)
{
	struct soft_link *soft = soft_of(link);

	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		if (peer && soft_reader_release(&peer->reader))
			eventfd_write(peer->wake_fd, 1);
		forget_if_gone(soft, i);
	}
}

static void soft_disarm(struct link *link, bool readable)
{
	struct soft_link *soft = soft_of(link);
	eventfd_t wakeups;

	/* This takes one cause of the wake-up: fd stays readable if there is another. */
	if (readable && eventfd_read(soft->fabric.wake_fd, &wakeups) &&
	    !eventfd_read(soft->alarm, &wakeups))
		soft->alarm_at = NSEC_NEVER;
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		if (peer)
			soft_reader_wake(&peer->reader);
	}
}

static bool soft_arm(struct link *link)
{
	struct soft_link *soft = soft_of(link);
	bool idle;

	/* Datagrams that were all dropped have left the caller nothing to release. */
	soft->offer = (struct soft_offer){ 0 };
	soft_release(link);

	idle = soft_send_arm(soft);
	for (uint32_t i = 0; idle && i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		idle = !peer || soft_reader_sleep(&peer->reader);
	}
	if (!idle)
		soft_disarm(link, false);
	return idle;
}

static const struct link_ops soft_ops = {
	.bind = soft_bind,
	.unbind = soft_unbind,
	.create_ah = soft_create_ah,
	.destroy_ah = soft_destroy_ah,
	.attach = soft_attach,
	.detach = soft_detach,
	.counters = soft_counters,
	.close = soft_close,
	.reserve = soft_reserve,
	.send = soft_send,
	.flush = soft_flush,
	.receive = soft_receive,
	.release = soft_release,
	.arm = soft_arm,
	.disarm = soft_disarm,
};

static int watch_descriptors(struct soft_link *soft)
{
	struct epoll_event readable = { .events = EPOLLIN };

	soft->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	soft->link.fd = epoll_create1(EPOLL_CLOEXEC);
	if (soft->alarm < 0 || soft->link.fd < 0 ||
	    epoll_ctl(soft->link.fd, EPOLL_CTL_ADD, soft->fabric.wake_fd, &readable) ||
	    epoll_ctl(soft->link.fd, EPOLL_CTL_ADD, soft->alarm, &readable))
		return -errno;
	return 0;
}

int soft_link_open(const struct runtime *runtime, const char *fabric,
		   const struct link_config *config, struct link **link, struct why *why)
{
	uint32_t depth = MAX(config->receive_depth, BUFFERS_BEFORE_HELLO);
	uint32_t buffers = MIN(depth * MAX(config->receive_ratio, 1), SOFT_BUFFERS_MAX);
	uint32_t low = depth / MAX(config->receive_low_watermark, 1);
	struct soft_link *soft = calloc(1, sizeof(*soft));
	int err;

	if (!soft)
		return fail(why, -ENOMEM, "no memory for the soft link");
	err = soft_fabric_open(&soft->fabric, runtime, fabric, buffers, low, why);
	if (err) {
		free(soft);
		return err;
	}
	soft->attachments_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	soft->link = (struct link){ .ops = &soft_ops, .qpn = soft->fabric.self.qpn };
	soft->config = *config;
	soft->retry_at = soft->release_at = soft->trim_at = soft->alarm_at = NSEC_NEVER;
	err = watch_descriptors(soft);
	if (!err && config->paced)
		err = soft_pacer_open(&soft->pacer, MAX(config->send_depth, 1));
	if (err) {
		soft_close(&soft->link);
		return fail(why, err, "cannot set up the soft link: %s", strerror(-err));
	}
	*link = &soft->link;
	return 0;
}
