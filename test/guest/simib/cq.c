// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Completion queues. They hold exactly as many entries as were asked for. */
#include "simib.h"

static struct simib_cqe *cq_entry(struct simib_cq *cq, u32 position)
{
	return &cq->entries[(cq->head + position) % cq->size];
}

static void cq_notify(struct tasklet_struct *tasklet)
{
	struct simib_cq *cq = from_tasklet(cq, tasklet, notify);

	if (cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

static void raise_event(struct simib_cq *cq)
{
	cq->armed = 0;
	cq->unreported = 0;
	tasklet_schedule(&cq->notify);
}

static enum hrtimer_restart on_moderation_timer(struct hrtimer *timer)
{
	struct simib_cq *cq = container_of(timer, struct simib_cq, moderation_timer);
	unsigned long flags;

	spin_lock_irqsave(&simib_lock, flags);
	if (cq->unreported)
		raise_event(cq);
	spin_unlock_irqrestore(&simib_lock, flags);
	return HRTIMER_NORESTART;
}

static void moderate_event(struct simib_cq *cq)
{
	if (++cq->unreported >= cq->moderation_count || !cq->moderation_us) {
		raise_event(cq);
	} else if (cq->unreported == 1) {
		TO(simib_device, cq->ib.device)->events_moderated++;
		hrtimer_start(&cq->moderation_timer, (u64)cq->moderation_us * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_SOFT);
	}
}

static int modify_cq(struct ib_cq *ib, u16 count, u16 period_us)
{
	if (TO(simib_device, ib->device)->model == MODEL_PLAIN)
		return -EOPNOTSUPP;
	TO(simib_cq, ib)->moderation_count = count;
	TO(simib_cq, ib)->moderation_us = period_us;
	return 0;
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct simib_cq *cq = TO(simib_cq, ib);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > SIMIB_MAX_CQE)
		return -EINVAL;
	ib->cqe = cq->size = attr->cqe;
	cq->entries = kvcalloc(cq->size, sizeof(*cq->entries), GFP_KERNEL);
	tasklet_setup(&cq->notify, cq_notify);
	hrtimer_init(&cq->moderation_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	cq->moderation_timer.function = on_moderation_timer;
	return cq->entries ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	hrtimer_cancel(&TO(simib_cq, ib)->moderation_timer);
	tasklet_kill(&TO(simib_cq, ib)->notify);
	kvfree(TO(simib_cq, ib)->entries);
	return 0;
}

/* From now on the queue takes nothing, and only destroying it helps. */
static void raise_overrun(struct ib_cq *ib)
{
	struct ib_event event = { .device = ib->device,
				  .element.cq = ib,
				  .event = IB_EVENT_CQ_ERR };
	struct simib_cq *cq = TO(simib_cq, ib);

	if (cq->overrun)
		return;
	cq->overrun = true;
	TO(simib_device, ib->device)->cq_overruns++;
	if (ib->event_handler)
		ib->event_handler(&event, ib->cq_context);
}

/* Returns false if the queue has overrun. No datagram is solicited, but a failure counts as such.
 */
bool simib_cq_add(struct ib_cq *ib, const struct simib_cqe *entry)
{
	struct simib_cq *cq = TO(simib_cq, ib);

	if (cq->count == cq->size)
		raise_overrun(ib);
	if (cq->overrun)
		return false;
	*cq_entry(cq, cq->count++) = *entry;
	if (cq->armed & IB_CQ_NEXT_COMP || (cq->armed && entry->wc.status))
		moderate_event(cq);
	return true;
}

/* Completions must not outlive the QP that they point to. */
void simib_cq_purge(struct ib_cq *ib, const struct ib_qp *qp)
{
	struct simib_cq *cq = TO(simib_cq, ib);
	u32 kept = 0;

	for (u32 i = 0; i < cq->count; i++)
		if (cq_entry(cq, i)->wc.qp != qp)
			*cq_entry(cq, kept++) = *cq_entry(cq, i);
	cq->count = kept;
}

static int poll_cq(struct ib_cq *ib, int max, struct ib_wc *wc)
{
	struct simib_cq *cq = TO(simib_cq, ib);
	unsigned long flags;
	int polled;

	spin_lock_irqsave(&simib_lock, flags);
	for (polled = 0; polled < max && cq->count; polled++) {
		const struct simib_cqe *entry = cq_entry(cq, 0);
		struct simib_qp *qp = TO(simib_qp, entry->wc.qp);

		wc[polled] = entry->wc;
		qp->sends_retired = max(qp->sends_retired, entry->sends_retired);
		cq->head = (cq->head + 1) % cq->size;
		cq->count--;
	}
	spin_unlock_irqrestore(&simib_lock, flags);
	return polled;
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags notify)
{
	struct simib_cq *cq = TO(simib_cq, ib);
	unsigned long flags;
	int missed;

	spin_lock_irqsave(&simib_lock, flags);
	cq->armed |= notify & IB_CQ_SOLICITED_MASK;
	missed = notify & IB_CQ_REPORT_MISSED_EVENTS && cq->count;
	spin_unlock_irqrestore(&simib_lock, flags);
	return missed;
}

const struct ib_device_ops simib_cq_ops = {
	.create_cq = create_cq,
	.modify_cq = modify_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, simib_cq, ib),
};
