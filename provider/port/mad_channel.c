// SPDX-License-Identifier: MIT
#include "provider/port/mad_channel.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "provider/base/event_clock.h"
#include "provider/base/mailbox.h"
#include "provider/base/thread.h"

#define MAD_SIZE 256
#define REPLIES_QUEUED_MAX 1024
#define LID_PERMISSIVE 0xffff
#define QP_GSI 1
#define SA_WELL_KNOWN_GUID 0x0200000000000002ULL

/* umad_recv cannot be interrupted, so the thread waits in slices, while a reply may come. */
#define WAIT_SLICE 100
#define LATE_REPLY_GRACE 200

/* A MAD of any length, after libibumad's header. */
struct reply {
	struct reply *prev, *next;
	int length;
	_Alignas(struct umad_hdr) uint8_t umad[];
};

/* libibumad's header, whose size it settles at run time, and a MAD. */
struct umad_buffer {
	_Alignas(struct umad_hdr) uint8_t bytes[sizeof(struct ib_user_mad) + MAD_SIZE];
};

struct mad_channel {
	int fd, sa_agent, smp_agent;
	bool simulated;
	struct mailbox *replies;
	mad_receiver *receive;
	void *context;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t sent;
	struct reply *undelivered; /* those that the mailbox points to */
	msec_t sent_at, listen_until;
	unsigned int unanswered;
	bool closing;
};

static bool expects_reply(const struct mad_channel *channel)
{
	msec_t now = monotonic_now();

	if (channel->unanswered)
		return now < channel->listen_until;
	/* A repeated reply may have been counted in place of one that is still to come. */
	return !channel->closing && now < channel->sent_at + LATE_REPLY_GRACE;
}

/* Sleeps until a reply may come. False once the channel is closing and none is due. */
static bool await_sending(struct mad_channel *channel)
{
	bool listen;

	pthread_mutex_lock(&channel->lock);
	while (!(listen = expects_reply(channel)) && !channel->closing)
		pthread_cond_wait(&channel->sent, &channel->lock);
	pthread_mutex_unlock(&channel->lock);
	return listen;
}

/* A table that does not fit stays first in the kernel's queue, and umad_recv gives its length. */
static struct reply *read_reply(struct mad_channel *channel)
{
	int length = MAD_SIZE, result;

	do {
		struct reply *reply =
			malloc(sizeof(*reply) + sizeof(struct ib_user_mad) + (size_t)length);

		result = reply ? umad_recv(channel->fd, reply->umad, &length, WAIT_SLICE) : -ENOMEM;
		if (result >= 0) {
			reply->length = length;
			return reply;
		}
		free(reply);
	} while (result == -ENOSPC);
	if (result != -ETIMEDOUT) /* a removed device fails at once, each time */
		usleep(WAIT_SLICE * 1000);
	return NULL;
}

static void free_reply(struct mad_channel *channel, struct reply *reply)
{
	pthread_mutex_lock(&channel->lock);
	DL_DELETE(channel->undelivered, reply);
	pthread_mutex_unlock(&channel->lock);
	free(reply);
}

static void receive_one(struct mad_channel *channel)
{
	struct reply *reply = read_reply(channel);

	if (!reply)
		return;
	pthread_mutex_lock(&channel->lock);
	channel->unanswered -= channel->unanswered > 0;
	DL_APPEND(channel->undelivered, reply);
	pthread_mutex_unlock(&channel->lock);

	/* With a status it is our own request, returned unanswered. Its sender has a deadline. */
	if (umad_status(reply->umad) ||
	    mailbox_post(channel->replies, &reply, sizeof(struct reply *)))
		free_reply(channel, reply);
}

static void *run(void *context)
{
	while (await_sending(context))
		receive_one(context);
	return NULL;
}

static void deliver(void *context, const void *message)
{
	struct mad_channel *channel = context;
	struct reply *reply = *(struct reply *const *)message;

	channel->receive(channel->context, umad_get_mad(reply->umad), (size_t)reply->length);
	free_reply(channel, reply);
}

/* The kernel delivers a reply only within the timeout. Retries are the caller's, with new TIDs. */
static int transmit(struct mad_channel *channel, int agent, struct umad_buffer *buffer,
		    const void *mad, msec_t timeout)
{
	timeout = MIN(timeout, INT_MAX);
	pthread_mutex_lock(&channel->lock);
	channel->unanswered++;
	channel->sent_at = monotonic_now();
	channel->listen_until =
		MAX(channel->listen_until, channel->sent_at + timeout + LATE_REPLY_GRACE);
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_signal(&channel->sent);

	memcpy(umad_get_mad(buffer), mad, MAD_SIZE);
	return umad_send(channel->fd, agent, buffer, MAD_SIZE, (int)timeout, 0);
}

/* The kernel refuses a virtual function's MAD unless it has a GRH. */
static void address_sa_by_gid(struct ib_mad_addr *address, const struct port_attr *attr)
{
	address->grh_present = 1;
	memcpy(&address->ib_gid, &attr->gid, sizeof(attr->gid));
	address->ib_gid.global.interface_id = htobe64(SA_WELL_KNOWN_GUID);
}

int mad_channel_send_sa(struct mad_channel *channel, const struct port_attr *attr,
			const struct umad_sa_packet *mad, msec_t timeout)
{
	int pkey_index = port_attr_find_pkey(attr, PKEY_DEFAULT);
	struct umad_buffer buffer = { { 0 } };

	if (pkey_index < 0)
		return pkey_index;
	umad_set_addr_net(&buffer, htobe16(attr->sm_lid), htobe32(QP_GSI), attr->sm_sl,
			  htobe32(UMAD_QKEY));
	umad_set_pkey(&buffer, pkey_index);
	if (attr->grh_required)
		address_sa_by_gid(umad_get_mad_addr(&buffer), attr);
	return transmit(channel, channel->sa_agent, &buffer, mad, timeout);
}

int mad_channel_send_smp(struct mad_channel *channel, const struct umad_smp *smp, msec_t timeout)
{
	struct umad_buffer buffer = { { 0 } };

	umad_set_addr(&buffer, LID_PERMISSIVE, 0, 0, 0);
	return transmit(channel, channel->smp_agent, &buffer, smp, timeout);
}

static int open_descriptor(struct mad_channel *channel, const struct port_identity *port,
			   bool with_smps, struct why *why)
{
	/* Any failure to open the device node comes back as -EIO, with the cause left in errno. */
	errno = 0;
	channel->fd = umad_open_port(port->device, port->number);
	if (channel->fd < 0 && (errno == EACCES || errno == EPERM))
		return fail(why, -EACCES,
			    "no permission to open the umad device of %s port %u: run as root, or "
			    "give this user read and write access to /dev/infiniband/umad* with a "
			    "udev rule",
			    port->device, port->number);
	if (channel->fd < 0)
		return fail(why, -ENODEV,
			    "cannot open the umad device of %s port %u: load it with \"modprobe "
			    "ib_umad\", and in a container pass in /dev/infiniband",
			    port->device, port->number);

	/* With an RMPP version, the kernel acknowledges the segments of a table and joins them. */
	channel->sa_agent = umad_register(channel->fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
					  UMAD_RMPP_VERSION, NULL);
	if (with_smps && channel->sa_agent >= 0)
		channel->smp_agent =
			umad_register(channel->fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
	if (channel->sa_agent >= 0 && channel->smp_agent >= 0)
		return 0;
	umad_close_port(channel->fd);
	return fail(why, -EPERM, "%s port %u does not allow ibatd to send %s", port->device,
		    port->number,
		    channel->sa_agent < 0 ? "to the SA" : "subnet management packets");
}

int mad_channel_open(const struct runtime *runtime, const struct port_identity *identity,
		     bool with_smps, mad_receiver *receive, void *context,
		     struct mad_channel **channel, struct why *why)
{
	struct mad_channel *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return fail(why, -ENOMEM, "out of memory");
	*opened = (struct mad_channel){ .receive = receive,
					.context = context,
					.simulated = with_smps,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.sent = PTHREAD_COND_INITIALIZER };
	err = open_descriptor(opened, identity, with_smps, why);
	if (err)
		goto free_channel;
	err = mailbox_open(runtime->events, sizeof(struct reply *), REPLIES_QUEUED_MAX, deliver,
			   opened, &opened->replies);
	if (!err)
		err = thread_start(&opened->thread, "ibat-mad", run, opened);
	if (!err) {
		*channel = opened;
		return 0;
	}
	why_set(why, "cannot start the thread that receives MADs: %s", strerror(-err));
	mailbox_close(opened->replies);
	umad_close_port(opened->fd);
free_channel:
	free(opened);
	return err;
}

void mad_channel_close(struct mad_channel *channel)
{
	if (!channel)
		return;
	pthread_mutex_lock(&channel->lock);
	channel->closing = true;
	channel->listen_until = monotonic_now() + WAIT_SLICE;
	pthread_cond_signal(&channel->sent);
	pthread_mutex_unlock(&channel->lock);
	pthread_join(channel->thread, NULL);

	/* ibsim's library crashes on a reply to a closed port, so there it is left open instead. */
	if (!channel->simulated || !channel->unanswered)
		umad_close_port(channel->fd);
	mailbox_close(channel->replies);
	while (channel->undelivered)
		free_reply(channel, channel->undelivered);
	free(channel);
}
