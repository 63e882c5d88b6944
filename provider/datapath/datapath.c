// SPDX-License-Identifier: MIT
#include "provider/datapath/datapath.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "provider/base/thread.h"
#include "provider/datapath/datapath_private.h"

/* How soon to ask again, if nothing wakes us, after the link was full or the host failed. */
#define LINK_RETRY_MSEC 2
#define HOST_RETRY_MSEC 1000

static uint64_t microseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static bool keeps_polling(struct datapath *datapath)
{
	uint64_t sent = datapath->counters.tx_datagrams - datapath->sent_before;
	uint64_t received = datapath->counters.rx_datagrams - datapath->received_before;

	datapath->sent_before += sent;
	datapath->received_before += received;
	return busy_poll_continue(&datapath->busy_poll, microseconds_now(), sent, received);
}

bool datapath_arm(struct datapath *datapath, enum progress receive, enum progress transmit)
{
	if (keeps_polling(datapath) || receive == PROGRESS_MORE || transmit == PROGRESS_MORE ||
	    !datapath->link->ops->arm(datapath->link))
		return false;
	counter_add(&datapath->counters.datapath_sleeps, 1);
	return true;
}

bool datapath_retry_delay(const struct datapath *datapath, enum progress transmit,
			  struct timespec *delay)
{
	long msec = transmit == PROGRESS_LINK_FULL ? LINK_RETRY_MSEC : HOST_RETRY_MSEC;

	*delay = (struct timespec){ msec / 1000, msec % 1000 * 1000000 };
	return transmit != PROGRESS_DRAINED;
}

void datapath_disarm(struct datapath *datapath, bool link_readable, bool woken)
{
	eventfd_t wakeups;

	datapath->link->ops->disarm(datapath->link, link_readable);
	if (woken)
		eventfd_read(datapath->wake_fd, &wakeups);
}

static void sleep_until_work(struct datapath *datapath, enum progress transmit)
{
	struct pollfd fds[] = {
		{ .fd = datapath->link->fd, .events = POLLIN },
		{ .fd = datapath->wake_fd, .events = POLLIN },
		{ .fd = transmit == PROGRESS_DRAINED ? datapath->host->fd : -1, .events = POLLIN },
	};
	struct timespec delay;

	ppoll(fds, ARRAY_SIZE(fds),
	      datapath_retry_delay(datapath, transmit, &delay) ? &delay : NULL, NULL);
	datapath_disarm(datapath, fds[0].revents & POLLIN, fds[1].revents);
}

/* Receiving comes first: the host answers during the write, and the answer leaves in this turn. */
static void *run(void *context)
{
	struct datapath *datapath = context;

	while (!datapath->stopping) {
		enum progress receive, transmit;

		live_reader_enter(&datapath->forwarding.reader);
		receive = datapath_receive(datapath);
		datapath->link->ops->release(datapath->link);
		transmit = datapath_transmit(datapath);
		live_reader_leave(&datapath->forwarding.reader);
		if (datapath_arm(datapath, receive, transmit))
			sleep_until_work(datapath, transmit);
	}
	return NULL;
}

int datapath_open(const struct runtime *runtime, struct link *link, struct frame_port *host,
		  const struct datapath_config *config, const struct datapath_events *events,
		  void *context, struct datapath **datapath, struct why *why)
{
	/* Aligned and zeroed, and the parts of the tables that are never used take no memory. */
	struct datapath *new = mmap(NULL, sizeof(*new), PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int err;

	if (new == MAP_FAILED)
		return fail(why, -ENOMEM, "no memory for the datapath");
	new->link = link;
	new->host = host;
	new->send_checksums = config->send_checksum != CHECKSUM_BYPASSED;
	new->outgoing.segmenter.engine = checksum_engine(0);
	new->coalescer.engine = checksum_engine(0);
	new->coalescer.host = host;
	new->coalescer.mode = config->receive_checksum;
	forwarding_init(&new->forwarding, runtime->clock, link, config->send_depth);

	new->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = new->wake_fd < 0 ? -errno
			       : upcalls_open(&new->upcalls, runtime->events, events, context);
	if (err) {
		datapath_close(new);
		return fail(why, err, "cannot set up the datapath: %s", strerror(-err));
	}
	*datapath = new;
	return 0;
}

void datapath_close(struct datapath *datapath)
{
	if (!datapath)
		return;
	datapath_stop(datapath);
	forwarding_destroy(&datapath->forwarding);
	upcalls_close(&datapath->upcalls);
	if (datapath->wake_fd >= 0)
		close(datapath->wake_fd);
	munmap(datapath, sizeof(*datapath));
}

int datapath_start(struct datapath *datapath, const struct datapath_identity *identity)
{
	int err;

	if (datapath->running)
		return -EALREADY;
	if (identity->ip_mtu > LINK_MTU_MAX - sizeof(struct ipoib_header))
		return -EINVAL;
	datapath->identity = *identity;
	datapath->outgoing.segmenter.mtu = identity->ip_mtu;
	datapath->coalescer.host_mac = identity->mac;
	datapath->stopping = false;
	if (datapath->host->driver)
		err = datapath->host->driver->start(datapath->host, datapath);
	else
		err = thread_start(&datapath->thread, "ibat-datapath", run, datapath);
	datapath->running = !err;
	return err;
}

/* What is half sent or still queued was made for this binding, and may not fit the next. */
void datapath_stop(struct datapath *datapath)
{
	if (!datapath->running)
		return;
	if (datapath->host->driver) {
		datapath->host->driver->stop(datapath->host);
	} else {
		datapath->stopping = true;
		eventfd_write(datapath->wake_fd, 1);
		pthread_join(datapath->thread, NULL);
	}
	datapath->running = false;

	counter_add(&datapath->counters.tx_undeliverable, datapath->outgoing.segmenter.remaining);
	datapath->outgoing.segmenter.remaining = 0;
	datapath->control_counters.tx_stopped += forwarding_discard_queue(&datapath->forwarding);
}

int datapath_set_tx_entry(struct datapath *datapath, const struct tx_key *key,
			  const struct link_address *address, msec_t report_at)
{
	return forwarding_set_tx_entry(&datapath->forwarding, key, address, report_at);
}

void datapath_remove_tx_entry(struct datapath *datapath, const struct tx_key *key)
{
	forwarding_remove_tx_entry(&datapath->forwarding, key);
}

static struct link_origin origin_of(uint16_t lid, const struct ipoib_address *address)
{
	return (struct link_origin){
		.sgid = address->gid,
		.qpn = ipoib_address_qpn(address),
		.lid = lid,
	};
}

int datapath_set_sender(struct datapath *datapath, uint16_t lid,
			const struct ipoib_address *address, const struct ibat_mac *mac)
{
	struct link_origin origin = origin_of(lid, address);

	return forwarding_set_sender(&datapath->forwarding, &origin, mac);
}

void datapath_remove_sender(struct datapath *datapath, uint16_t lid,
			    const struct ipoib_address *address, const struct ibat_mac *mac)
{
	struct link_origin origin = origin_of(lid, address);

	forwarding_remove_sender(&datapath->forwarding, &origin, mac);
}

struct ibat_mac datapath_sender(struct datapath *datapath, const struct link_origin *origin)
{
	const struct ibat_mac *mac = forwarding_sender(&datapath->forwarding, origin);

	return mac ? *mac : MAC_UNKNOWN_SENDER;
}

int datapath_set_receiver(struct datapath *datapath, const struct ibat_ip *ip,
			  const struct ibat_mac *mac)
{
	return forwarding_set_receiver(&datapath->forwarding, ip, mac);
}

void datapath_remove_receiver(struct datapath *datapath, const struct ibat_ip *ip)
{
	forwarding_remove_receiver(&datapath->forwarding, ip);
}

int datapath_set_guest_routes(struct datapath *datapath, const struct guest_routes *routes)
{
	return forwarding_set_routes(&datapath->forwarding, routes);
}

struct ibat_mac datapath_receiver(struct datapath *datapath, const struct ibat_ip *ip)
{
	const struct receiver *receiver = forwarding_next_hop(&datapath->forwarding, &ip);

	return receiver ? receiver->mac : datapath->identity.mac;
}

bool datapath_receiver_has_sent(struct datapath *datapath, const struct ibat_ip *ip)
{
	struct receiver *receiver = forwarding_receiver(&datapath->forwarding, ip);

	return receiver && atomic_exchange(&receiver->has_sent, false);
}

void datapath_seek_guests(struct datapath *datapath, bool seek)
{
	datapath->seeking_guests = seek;
}

int datapath_send(struct datapath *datapath, const struct tx_key *key, const uint8_t *datagram,
		  size_t length)
{
	int err;

	if (!datapath->running) {
		datapath->control_counters.tx_stopped++;
		return -ENETDOWN;
	}
	if (length > sizeof(struct ipoib_header) + datapath->identity.ip_mtu)
		return -EMSGSIZE;
	err = forwarding_enqueue(&datapath->forwarding, key, datagram, length);
	if (!err)
		eventfd_write(datapath->wake_fd, 1);
	else if (err == -ENOBUFS)
		datapath->control_counters.tx_queue_overflow++;
	return err;
}

bool datapath_congested(const struct datapath *datapath)
{
	const struct forwarding *forwarding = &datapath->forwarding;

	return forwarding->queued - forwarding->sent >= forwarding->queue_depth / 2;
}

int datapath_deliver(struct datapath *datapath, const uint8_t *frame, size_t length)
{
	struct virtio_net_hdr no_offload = { 0 };
	const struct iovec parts[] = {
		{ &no_offload, sizeof(no_offload) },
		{ (void *)frame, length },
	};
	struct frame_port *host = datapath->host;
	ssize_t written = host->driver ? host->driver->post(host, parts, ARRAY_SIZE(parts))
				       : host->write(host, parts, ARRAY_SIZE(parts));

	return written < 0 ? (int)written : 0;
}

static void put_thread_counters(const struct datapath_counters *counters, struct counter_sink *sink)
{
	DATAPATH_COUNTERS(COUNTER_PUT)
}

static void put_coalesce_counters(const struct coalesce_counters *counters,
				  struct counter_sink *sink)
{
	COALESCE_COUNTERS(COUNTER_PUT)
}

void datapath_counters(struct datapath *datapath, struct counter_sink *sink)
{
	const struct control_counters *counters = &datapath->control_counters;

	put_thread_counters(&datapath->counters, sink);
	put_coalesce_counters(&datapath->coalescer.counters, sink);
	CONTROL_COUNTERS(COUNTER_PUT)
}
