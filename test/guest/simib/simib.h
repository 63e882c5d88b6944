/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * simib: two software InfiniBand adapters joined by one cable. For tests in a
 * throwaway guest only. Datagram QPs only (QP0, QP1, UD), with enough of a
 * subnet management agent for a real subnet manager to bring the link up.
 *
 * It claims the qib driver id with user ABI 1, for which rdma-core's stock
 * ipathverbs provider passes every verb to the kernel, so no provider of our
 * own is needed. One lock guards everything; a send is delivered at once.
 */
#ifndef TEST_GUEST_SIMIB_H
#define TEST_GUEST_SIMIB_H

#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#define SIMIB_DEVICES 2
#define SIMIB_PKEYS 32
#define MAX_SGE 4
#define MAX_WR 16384
#define MAX_CQE (1 << 20)
#define MTU 4096
#define GRH 40

struct simib_device {
	struct ib_device ib;
	struct ib_port_info port_info;
	u16 pkey[SIMIB_PKEYS];
	u8 state, sl2vl[8];
	u32 caps, next_qpn;
	struct list_head qps;
};

struct simib_pd {
	struct ib_pd ib;
};

struct simib_context {
	struct ib_ucontext ib;
};

struct simib_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct simib_mr {
	struct ib_mr ib;
	struct page **pages;
	long npages;
	u8 *map, *base;
	u64 iova, len;
	int access;
};

struct simib_cq {
	struct ib_cq ib;
	struct ib_wc *wc;
	u32 size, head, count;
	bool armed;
	struct tasklet_struct notify;
};

struct simib_receive {
	u64 wr_id;
	int num_sge;
	struct ib_sge sge[MAX_SGE];
};

struct simib_group {
	struct list_head node;
	union ib_gid mgid;
	u16 mlid;
};

struct simib_qp {
	struct ib_qp ib;
	struct list_head node, groups;
	enum ib_qp_state state;
	struct ib_qp_cap cap;
	struct simib_receive *rq;
	u32 head, count, qkey;
	u16 pkey_index;
	bool signal_all, user;
};

#define TO(type, p) container_of(p, struct type, ib)

extern struct simib_device *simib_devices[SIMIB_DEVICES];
extern spinlock_t simib_lock;

extern const struct ib_device_ops simib_agent_ops, simib_memory_ops, simib_queue_ops,
	simib_cable_ops;

static inline u16 lid_of(struct simib_device *d)
{
	return be16_to_cpu(d->port_info.lid);
}

static inline __be64 port_guid(struct simib_device *d)
{
	return cpu_to_be64(be64_to_cpu(d->ib.node_guid) + 1);
}

static inline void port_gid(struct simib_device *d, union ib_gid *gid)
{
	gid->global.subnet_prefix = d->port_info.gid_prefix;
	gid->global.interface_id = port_guid(d);
}

void *simib_sge_bytes(struct simib_qp *q, const struct ib_sge *s, int access);
void simib_complete(struct ib_cq *cq, const struct ib_wc *wc);
struct simib_receive *simib_take_receive(struct simib_qp *q);
void simib_flush(struct simib_qp *q);
struct simib_group *simib_find_group(struct simib_qp *q, const union ib_gid *mgid, u16 mlid);

#endif
