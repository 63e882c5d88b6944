// SPDX-License-Identifier: MIT
#include "test/doubles/verbs.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/support/unit.h"

#undef ibv_query_port
#undef ibv_reg_mr

#define SILENT (-1)

/* Not CUnit's, which is for one thread. */
#define RULE(condition) ((condition) ? (void)0 : broken(#condition, __LINE__))

struct fake_cq {
	struct ibv_cq cq;
	struct ibv_wc entries[FAKE_QUEUE_MAX];
	int count;
	bool armed, solicited_only;
	int unacknowledged;
};

struct fake_handle {
	struct ibv_ah ah;
	struct ibv_ah_attr attr;
	_Atomic int sends; /* outstanding */
};

struct request {
	uint64_t id;
	struct ibv_sge part;
	struct fake_handle *handle;
	uint32_t qpn, qkey;
	unsigned int flags;
};

struct fake_verbs fake;

static struct ibv_device the_device = { .name = "fake0", .dev_name = "uverbs7" };
static struct ibv_qp *the_qp;
static struct ibv_qp_cap capacity;
static struct ibv_mr *regions[3]; /* by lkey */
static struct request sends[FAKE_QUEUE_MAX], receives[FAKE_QUEUE_MAX];
static uint64_t sends_posted, sends_reaped; /* a slot is free only once a completion is polled */
static int channel_pipe[2];
static _Atomic int event_pipe = -1;

static pthread_mutex_t neighbour_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t neighbour_changed = PTHREAD_COND_INITIALIZER;
static int neighbours[UINT8_MAX + 1];

static _Noreturn void broken(const char *rule, int line)
{
	fprintf(stderr, "%s:%d: a rule of the verbs was broken: %s\n", __FILE__, line, rule);
	abort();
}

static void *create(size_t size)
{
	void *object = calloc(1, size);

	RULE(object);
	fake.objects++;
	return object;
}

static int destroy(void *object)
{
	fake.objects--;
	free(object);
	return 0;
}

static void *refuse(int err)
{
	errno = err;
	return NULL;
}

void fake_verbs_reset(uint8_t link_layer)
{
	memset(&fake, 0, sizeof(fake));
	memset(neighbours, 0, sizeof(neighbours));
	fake.port = (struct ibv_port_attr){ .state = IBV_PORT_ACTIVE,
					    .active_mtu = IBV_MTU_4096,
					    .gid_tbl_len = ARRAY_SIZE(fake.gids),
					    .pkey_tbl_len = ARRAY_SIZE(fake.pkeys),
					    .link_layer = link_layer };
	fake.port_count = 1;
	fake.device.max_qp_wr = fake.device.max_cqe = FAKE_QUEUE_MAX;
	fake.receives_max = FAKE_QUEUE_MAX;
	fake.lockable = SIZE_MAX;
	fake.pkeys[0] = 0xffff;
	fake_set_gid(0, "fe80::1", 1);
}

void fake_set_gid(uint32_t index, const char *gid, uint32_t ifindex)
{
	fake.gids[index] = (struct ibv_gid_entry){ .gid_index = index,
						   .gid_type = IBV_GID_TYPE_ROCE_V2,
						   .ndev_ifindex = ifindex };
	memcpy(&fake.gids[index].gid, test_gid(gid).raw, sizeof(union ibv_gid));
}

/* Completions */

static void complete(struct ibv_cq *queue, struct ibv_wc done)
{
	struct fake_cq *cq = container_of(queue, struct fake_cq, cq);

	RULE(cq->count < queue->cqe);
	cq->entries[cq->count++] = done;
	if (!cq->armed || (cq->solicited_only && done.status == IBV_WC_SUCCESS))
		return;
	cq->armed = false;
	RULE(write(channel_pipe[1], &queue, sizeof(void *)) > 0);
}

static struct request take(struct request *queue, unsigned int *count)
{
	struct request oldest = queue[0];

	RULE(*count);
	memmove(queue, queue + 1, --*count * sizeof(*queue));
	if (oldest.handle)
		oldest.handle->sends--;
	return oldest;
}

void fake_complete(unsigned int count)
{
	while (count-- && fake.outstanding) {
		struct fake_send *sent = &fake.sent[fake.sent_count++ % FAKE_QUEUE_MAX];
		struct request send;

		sent->to = sends[0].handle->attr;
		send = take(sends, &fake.outstanding);
		sent->qpn = send.qpn;
		sent->qkey = send.qkey;
		sent->length = send.part.length;
		memcpy(&sent->tag, (void *)(uintptr_t)send.part.addr, sizeof(sent->tag));
		sent->flags = send.flags;
		if (send.flags & IBV_SEND_SIGNALED)
			complete(the_qp->send_cq, (struct ibv_wc){ .wr_id = send.id });
	}
}

static void flush(enum ibv_wc_status first)
{
	struct ibv_wc done = { .status = first };

	for (; fake.outstanding; done.status = IBV_WC_WR_FLUSH_ERR) {
		done.wr_id = take(sends, &fake.outstanding).id;
		complete(the_qp->send_cq, done);
	}
	done.status = IBV_WC_WR_FLUSH_ERR;
	while (fake.qp.qp_state == IBV_QPS_ERR && fake.receives_posted) {
		done.wr_id = take(receives, &fake.receives_posted).id;
		complete(the_qp->recv_cq, done);
	}
}

void fake_fail(enum ibv_qp_state state)
{
	fake.qp.qp_state = state;
	flush(IBV_WC_LOC_QP_OP_ERR);
}

void fake_deliver(struct ibv_wc done, const void *grh, uint32_t tag, uint32_t length)
{
	struct request receive = take(receives, &fake.receives_posted);
	uint8_t *buffer = (void *)(uintptr_t)receive.part.addr;

	done.wr_id = receive.id;
	done.byte_len = (uint32_t)sizeof(struct ibv_grh) + length;
	RULE(done.byte_len <= receive.part.length);
	if (grh) {
		done.wc_flags |= IBV_WC_GRH;
		memcpy(buffer, grh, sizeof(struct ibv_grh));
	}
	memset(buffer + sizeof(struct ibv_grh), 0xee, length);
	memcpy(buffer + sizeof(struct ibv_grh), &tag, sizeof(tag));
	complete(the_qp->recv_cq, done);
}

static int poll_cq(struct ibv_cq *queue, int wanted, struct ibv_wc *done)
{
	struct fake_cq *cq = container_of(queue, struct fake_cq, cq);
	int count = wanted < cq->count ? wanted : cq->count;

	memcpy(done, cq->entries, (size_t)count * sizeof(*done));
	cq->count -= count;
	memmove(cq->entries, cq->entries + count, (size_t)cq->count * sizeof(*done));
	if (count && queue == the_qp->send_cq && fake.qp.qp_state != IBV_QPS_RESET)
		sends_reaped = done[count - 1].wr_id + 1;
	return count;
}

static int req_notify_cq(struct ibv_cq *queue, int solicited_only)
{
	struct fake_cq *cq = container_of(queue, struct fake_cq, cq);

	cq->solicited_only = solicited_only && (!cq->armed || cq->solicited_only);
	cq->armed = true;
	return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	if (read(channel->fd, cq, sizeof(void *)) < 0)
		return -1;
	container_of(*cq, struct fake_cq, cq)->unacknowledged++;
	return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
	container_of(cq, struct fake_cq, cq)->unacknowledged -= (int)nevents;
}

/* Posting */

static void check_registered(const struct ibv_sge *part)
{
	const struct ibv_mr *region = part->lkey < ARRAY_SIZE(regions) ? regions[part->lkey] : NULL;

	RULE(region && part->addr >= (uintptr_t)region->addr &&
	     part->addr + part->length <= (uintptr_t)region->addr + region->length);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *send, struct ibv_send_wr **refused)
{
	*refused = send;
	if (fake.post_error)
		return fake.post_error;
	RULE(fake.qp.qp_state >= IBV_QPS_RTS);
	fake.doorbells++;
	for (; send; send = send->next) {
		struct fake_handle *handle = container_of(send->wr.ud.ah, struct fake_handle, ah);
		bool signalled = send->send_flags & IBV_SEND_SIGNALED;

		if (!sends_posted)
			sends_reaped = send->wr_id;
		sends_posted = send->wr_id + 1;
		RULE(sends_posted - sends_reaped <= capacity.max_send_wr);
		check_registered(send->sg_list);
		RULE(!(send->send_flags & IBV_SEND_INLINE) ||
		     send->sg_list->length <= capacity.max_inline_data);
		handle->sends++;
		fake.signalled += signalled;
		sends[fake.outstanding++] = (struct request){ send->wr_id,
							      *send->sg_list,
							      handle,
							      send->wr.ud.remote_qpn,
							      send->wr.ud.remote_qkey,
							      send->send_flags };
	}
	if (fake.qp.qp_state != IBV_QPS_RTS)
		flush(IBV_WC_WR_FLUSH_ERR);
	return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *receive, struct ibv_recv_wr **refused)
{
	RULE(fake.qp.qp_state != IBV_QPS_RESET);
	for (; receive; receive = receive->next) {
		RULE(fake.receives_posted < capacity.max_recv_wr);
		for (unsigned int i = 0; i < fake.receives_posted; i++)
			RULE(receives[i].part.addr != receive->sg_list->addr);
		check_registered(receive->sg_list);
		receives[fake.receives_posted++] =
			(struct request){ .id = receive->wr_id, .part = *receive->sg_list };
	}
	if (fake.qp.qp_state == IBV_QPS_ERR)
		flush(IBV_WC_WR_FLUSH_ERR);
	return 0;
}

/* The device */

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	static struct ibv_device *list[2];

	list[0] = fake.port_count ? &the_device : NULL;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
	return htobe64(0x10);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context;
	int events[2];

	if (fake.open_error)
		return refuse(fake.open_error);
	RULE(!pipe2(events, O_CLOEXEC));
	context = create(sizeof(*context));
	context->device = device;
	context->async_fd = events[0];
	event_pipe = context->cmd_fd = events[1];
	context->ops = (struct ibv_context_ops){ .poll_cq = poll_cq,
						 .req_notify_cq = req_notify_cq,
						 .post_send = post_send,
						 .post_recv = post_recv };
	return context;
}

int ibv_close_device(struct ibv_context *context)
{
	close(context->async_fd);
	close(context->cmd_fd);
	return destroy(context);
}

void fake_event(enum ibv_event_type type, int port_number)
{
	struct ibv_async_event event = { .element.port_num = port_number, .event_type = type };

	RULE(write(event_pipe, &event, sizeof(event)) > 0);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	return read(context->async_fd, event, sizeof(*event)) < 0 ? -1 : 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	*device_attr = fake.device;
	device_attr->phys_port_cnt = fake.port_count;
	return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
		   struct _compat_ibv_port_attr *port_attr)
{
	memcpy(port_attr, &fake.port, sizeof(fake.port));
	return port_num && port_num <= fake.port_count ? 0 : EINVAL;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	*gid = fake.gids[index].gid;
	return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	if (gid_index >= ARRAY_SIZE(fake.gids) || !fake.gids[gid_index].ndev_ifindex)
		return ENODATA;
	*entry = fake.gids[gid_index];
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	if (fake.pkeys_unreadable) {
		errno = EMFILE;
		return -1;
	}
	*pkey = htobe16(fake.pkeys[index]);
	return 0;
}

/* Objects */

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = create(sizeof(*pd));

	pd->context = context;
	return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	RULE(!fake.handles && !fake.handles_waiting && !the_qp);
	RULE(!regions[0] && !regions[1] && !regions[2]);
	return destroy(pd);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	uint32_t key = !regions[0] ? 0 : !regions[1] ? 1 : 2;

	if (fake.register_error || length > fake.lockable)
		return refuse(fake.register_error ? fake.register_error : ENOMEM);
	RULE(!regions[key] && access == IBV_ACCESS_LOCAL_WRITE);
	fake.lockable -= length;
	regions[key] = create(sizeof(struct ibv_mr));
	*regions[key] = (struct ibv_mr){ .addr = addr, .length = length, .lkey = key };
	return regions[key];
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	return ibv_reg_mr(pd, addr, length, (int)access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	regions[mr->lkey] = NULL;
	fake.lockable += mr->length;
	return destroy(mr);
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = create(sizeof(*channel));

	RULE(!pipe2(channel_pipe, O_CLOEXEC));
	channel->fd = channel_pipe[0];
	return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	RULE(!channel->refcnt);
	close(channel_pipe[0]);
	close(channel_pipe[1]);
	return destroy(channel);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	struct fake_cq *cq = create(sizeof(*cq));

	cq->cq.context = context;
	cq->cq.channel = channel;
	cq->cq.cqe = cqe;
	channel->refcnt++;
	return &cq->cq;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	RULE(!the_qp && !container_of(cq, struct fake_cq, cq)->unacknowledged);
	cq->channel->refcnt--;
	return destroy(cq);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	capacity = qp_init_attr->cap;
	if (capacity.max_inline_data > fake.inline_max || capacity.max_recv_wr > fake.receives_max)
		return refuse(EINVAL);
	the_qp = create(sizeof(*the_qp));
	the_qp->context = pd->context;
	the_qp->send_cq = qp_init_attr->send_cq;
	the_qp->recv_cq = qp_init_attr->recv_cq;
	the_qp->qp_num = FAKE_QPN;
	return the_qp;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	RULE(!fake.attached);
	the_qp = NULL;
	return destroy(qp);
}

/* The transitions and attributes of ibv_modify_qp(3). A reset leaves completions where they are. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	enum ibv_qp_state from = fake.qp.qp_state, to = attr->qp_state;
	int extra = attr_mask ^ IBV_QP_STATE;

	if (to == IBV_QPS_RESET) {
		while (fake.outstanding)
			take(sends, &fake.outstanding);
		fake.receives_posted = 0;
		sends_posted = 0;
		fake.resets++;
	} else if (fake.modify_error) {
		return fake.modify_error;
	} else if (to == IBV_QPS_INIT) {
		RULE(from == IBV_QPS_RESET &&
		     extra == (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
		fake.qp = *attr;
	} else if (to == IBV_QPS_RTR) {
		RULE(from == IBV_QPS_INIT && !extra);
	} else {
		RULE(to == IBV_QPS_RTS && ((from == IBV_QPS_RTR && extra == IBV_QP_SQ_PSN) ||
					   (from == IBV_QPS_SQE && !extra)));
	}
	fake.qp.qp_state = to;
	return 0;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		 struct ibv_qp_init_attr *init_attr)
{
	*attr = fake.qp;
	return 0;
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	fake.attached++;
	return 0;
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	RULE(fake.attached);
	fake.attached--;
	return 0;
}

/* Address handles */

void fake_neighbour_answer(uint8_t last_byte, int err)
{
	pthread_mutex_lock(&neighbour_lock);
	neighbours[last_byte] = err;
	pthread_cond_broadcast(&neighbour_changed);
	pthread_mutex_unlock(&neighbour_lock);
}

void fake_neighbour_silent(uint8_t last_byte)
{
	fake_neighbour_answer(last_byte, SILENT);
}

static int await_neighbour(uint8_t last_byte)
{
	int err;

	pthread_mutex_lock(&neighbour_lock);
	fake.handles_waiting++;
	while ((err = neighbours[last_byte]) == SILENT)
		pthread_cond_wait(&neighbour_changed, &neighbour_lock);
	fake.handles_waiting--;
	pthread_mutex_unlock(&neighbour_lock);
	return err;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	bool roce = fake.port.link_layer == IBV_LINK_LAYER_ETHERNET;
	struct fake_handle *handle;
	int err;

	RULE(!roce || gettid() != getpid());
	if (!attr->is_global && (roce || fake.port.flags & IBV_QPF_GRH_REQUIRED))
		return refuse(EINVAL);
	err = await_neighbour(attr->grh.dgid.raw[15]);
	if (err)
		return refuse(err);
	handle = create(sizeof(*handle));
	handle->attr = *attr;
	fake.handles++;
	fake.handles_made++;
	return &handle->ah;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	RULE(!container_of(ah, struct fake_handle, ah)->sends);
	fake.handles--;
	return destroy(ah);
}
