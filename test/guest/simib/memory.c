// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Contexts, protection domains, address handles and memory regions. */
#include "simib.h"

static DEFINE_XARRAY_FLAGS(mrs, XA_FLAGS_ALLOC1);

static int alloc_ucontext(struct ib_ucontext *c, struct ib_udata *u)
{
	return 0;
}

static void dealloc_ucontext(struct ib_ucontext *c)
{
}

static int pd_nop(struct ib_pd *pd, struct ib_udata *u)
{
	return 0;
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	u8 rate = init->ah_attr->static_rate;
	struct simib_ah *ah = TO(simib_ah, ib);
	unsigned long flags;

	if (rate != IB_RATE_PORT_CURRENT && ib_rate_to_mbps(rate) < 0)
		return -EINVAL;
	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL;
	ah->user = udata;
	spin_lock_irqsave(&simib_lock, flags);
	list_add_tail(&ah->node, &TO(simib_device, ib->device)->ahs);
	spin_unlock_irqrestore(&simib_lock, flags);
	return 0;
}

static int destroy_ah(struct ib_ah *ib, u32 destroy_flags)
{
	unsigned long flags;

	spin_lock_irqsave(&simib_lock, flags);
	list_del(&TO(simib_ah, ib)->node);
	spin_unlock_irqrestore(&simib_lock, flags);
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = TO(simib_ah, ah)->attr;
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	struct simib_mr *m = kzalloc(sizeof(*m), GFP_KERNEL);

	return m ? &m->ib : ERR_PTR(-ENOMEM);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *u)
{
	struct simib_mr *m = TO(simib_mr, mr);

	if (mr->lkey)
		xa_erase(&mrs, mr->lkey);
	spin_lock_irq(&simib_lock); /* wait for a copy in progress */
	spin_unlock_irq(&simib_lock);
	vunmap(m->map);
	if (m->npages > 0)
		unpin_user_pages_dirty_lock(m->pages, m->npages, m->access & IB_ACCESS_LOCAL_WRITE);
	kvfree(m->pages);
	kfree(m);
	return 0;
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 len, u64 iova, int access,
				 struct ib_udata *u)
{
	long n = DIV_ROUND_UP(offset_in_page(start) + len, PAGE_SIZE);
	struct simib_mr *m;

	if (!len || len > INT_MAX)
		return ERR_PTR(-EINVAL);
	m = kzalloc(sizeof(*m), GFP_KERNEL);
	if (!m)
		return ERR_PTR(-ENOMEM);
	m->ib.pd = pd;
	m->iova = iova;
	m->len = len;
	m->access = access;
	m->pages = kvcalloc(n, sizeof(*m->pages), GFP_KERNEL);
	if (m->pages)
		m->npages = pin_user_pages_fast(
			start & PAGE_MASK, n,
			FOLL_LONGTERM | (access & IB_ACCESS_LOCAL_WRITE ? FOLL_WRITE : 0),
			m->pages);
	if (m->npages == n)
		m->map = vmap(m->pages, n, VM_MAP, PAGE_KERNEL);
	m->base = m->map + offset_in_page(start);
	if (!m->map || xa_alloc(&mrs, &m->ib.lkey, m, xa_limit_31b, GFP_KERNEL)) {
		dereg_mr(&m->ib, NULL);
		return ERR_PTR(-EFAULT);
	}
	return &m->ib;
}

/* Where a scatter entry's bytes are, or NULL if its key does not cover them. */
void *simib_sge_bytes(struct simib_qp *q, const struct ib_sge *s, int access)
{
	struct simib_mr *m;

	if (!q->user)
		return (void *)(uintptr_t)s->addr;
	m = xa_load(&mrs, s->lkey);
	if (!m || m->ib.pd != q->ib.pd || (m->access & access) != access || s->addr < m->iova ||
	    s->length > m->len || s->addr - m->iova > m->len - s->length)
		return NULL;
	return m->base + (s->addr - m->iova);
}

const struct ib_device_ops simib_memory_ops = {
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.alloc_pd = pd_nop,
	.dealloc_pd = pd_nop,
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_ah, simib_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, simib_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, simib_context, ib),
};
