/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * simib: software InfiniBand adapters on one switch, for tests in a throwaway guest only. It has
 * datagram QPs (QP0, QP1, UD), and enough of a subnet management agent for a real subnet manager
 * to assign the LIDs and to program the switch.
 *
 * It claims the qib driver id with user ABI 1, for which rdma-core's stock ipathverbs provider
 * passes every verb to the kernel, so no provider of our own is needed. simib_lock guards
 * everything.
 */
#ifndef TEST_GUEST_SIMIB_H
#define TEST_GUEST_SIMIB_H

#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#define SIMIB_MAX_PORTS 8
#define SIMIB_MAX_VFS 7
#define SIMIB_GUIDS (1 + SIMIB_MAX_VFS) /* one block of GUIDInfo */
#define SIMIB_PKEYS 32
#define SIMIB_MAX_SGE 4
#define SIMIB_MAX_WR 16384
#define SIMIB_MAX_CQE (1 << 20)
#define SIMIB_MAX_MTU 4096
#define SIMIB_MAX_INLINE 188
#define SIMIB_GUID_BASE 0x0200000000000000ull

#define LID_PERMISSIVE 0xffff
#define LID_MULTICAST_BASE 0xc000

#define TO(type, p) container_of(p, struct type, ib)

/* A physical port, of an adapter or of the switch. */
struct simib_port {
	struct ib_port_info info; /* as last set by the subnet manager */
	enum ib_port_state state;
	enum ib_mtu mtu_cap;
	u32 capabilities;
	u16 pkeys[SIMIB_PKEYS];
	u8 sl_to_vl[8];
	__be64 guids[SIMIB_GUIDS];
	u8 number;
	struct simib_port *peer;
	/* By GUID index: the physical function, then the virtual ones. The switch has none. */
	struct simib_device *functions[SIMIB_GUIDS];
	struct delayed_work register_guids;
};

/* Whose offloads a device has. The first has none. */
enum simib_model {
	MODEL_PLAIN = 0,
	MODEL_MLX4 = 4,
	MODEL_MLX5 = 5,
};

/* A function of an adapter, which Linux sees as a device with one port. */
struct simib_device {
	struct ib_device ib;
	struct simib_port *port;
	__be64 guid;
	unsigned int guid_index;
	u32 next_qpn;
	struct list_head qps, ahs;

	/* What control.c lets a test set and read. */
	bool mcast_proxy, sends_stalled;
	u32 send_delay_us, sends_to_fail, sa_requests, cq_overruns;
	enum simib_model model;
	u32 inline_sends, checksums_filled, checksums_verified, events_moderated;
};

struct simib_pd {
	struct ib_pd ib;
};

struct simib_context {
	struct ib_ucontext ib;
};

struct simib_ah {
	struct ib_ah ib;
	struct list_head node;
	struct rdma_ah_attr attr;
	bool user;
	u64 sends;
};

struct simib_mr {
	struct ib_mr ib;
	struct page **pages;
	long npages;
	u8 *map, *base;
	u64 iova, len;
	int access;
};

struct simib_cqe {
	struct ib_wc wc;
	u64 sends_retired; /* polling it frees the send queue up to here */
};

struct simib_cq {
	struct ib_cq ib;
	struct simib_cqe *entries;
	u32 size, head, count;
	enum ib_cq_notify_flags armed;
	bool overrun;
	struct tasklet_struct notify;
	u16 moderation_count, moderation_us, unreported;
	struct hrtimer moderation_timer;
};

struct simib_receive {
	u64 wr_id;
	int num_sge;
	struct ib_sge sge[SIMIB_MAX_SGE];
};

struct simib_send {
	u64 wr_id;
	int num_sge;
	struct ib_sge sge[SIMIB_MAX_SGE];
	struct rdma_ah_attr address;
	u32 remote_qpn, remote_qkey;
	u16 pkey_index;
	bool signaled, has_immediate, needs_checksum, is_inline;
	__be32 immediate;
	u32 inline_length;
	u8 inline_data[SIMIB_MAX_INLINE];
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
	u32 qkey;
	u16 pkey_index;
	bool signal_all, user;

	struct simib_receive *receives;
	u32 receive_head, receive_count;

	struct simib_send *sends;
	u64 sends_posted, sends_executed, sends_retired;
	struct hrtimer send_timer;
};

struct simib_packet {
	u16 slid, dlid, pkey;
	u8 sl;
	bool global, has_immediate;
	__be32 immediate;
	u32 source_qpn, destination_qpn, qkey;
	u32 length; /* of the payload */
	struct ib_grh grh;
	u8 payload[];
};

static inline u16 port_lid(const struct simib_port *port)
{
	return be16_to_cpu(port->info.lid);
}

static inline u8 port_lmc(const struct simib_port *port)
{
	return port->info.mkeyprot_resv_lmc & 7;
}

static inline u16 port_path_mask(const struct simib_port *port)
{
	return BIT(port_lmc(port)) - 1;
}

static inline enum ib_mtu port_active_mtu(const struct simib_port *port)
{
	return port->info.neighbormtu_mastersmsl >> 4;
}

static inline bool lid_is_multicast(u16 lid)
{
	return lid >= LID_MULTICAST_BASE && lid != LID_PERMISSIVE;
}

static inline void device_gid(const struct simib_device *device, union ib_gid *gid)
{
	gid->global.subnet_prefix = device->port->info.gid_prefix;
	gid->global.interface_id = device->guid;
}

/* A virtual function is down until the subnet manager has accepted its GUID. */
static inline enum ib_port_state device_state(const struct simib_device *device)
{
	const struct simib_port *port = device->port;

	return port->guids[device->guid_index] == device->guid ? port->state : IB_PORT_DOWN;
}

/* agent.c */
extern const struct ib_device_ops simib_agent_ops;
void simib_port_init(struct simib_port *port, u8 number, __be64 guid, enum ib_mtu mtu_cap);
void simib_smp_begin_response(struct ib_smp *smp);
void simib_smp_fail(struct ib_smp *smp, u16 status);
void simib_port_attribute(struct simib_port *port, u8 local_port, bool set, struct ib_smp *smp);

/* alias_guid.c */
void simib_alias_guids_init(struct simib_port *port);
void simib_alias_guids_register(struct simib_port *port);
void simib_alias_guids_stop(struct simib_port *port);

/* control.c */
void simib_control_init(void);
void simib_control_add(struct simib_device *device);
void simib_control_exit(void);

/* cq.c */
extern const struct ib_device_ops simib_cq_ops;
bool simib_cq_add(struct ib_cq *cq, const struct simib_cqe *entry);
void simib_cq_purge(struct ib_cq *cq, const struct ib_qp *qp);

/* device.c */
extern spinlock_t simib_lock;

/* memory.c */
extern const struct ib_device_ops simib_memory_ops;
void *simib_sge_bytes(struct simib_qp *qp, const struct ib_sge *sge, int access);

/* model.c */
void simib_model_describe(const struct simib_device *device, struct ib_device_attr *attr);
void simib_fill_checksums(struct simib_device *device, struct simib_packet *packet);
bool simib_checksums_good(struct simib_device *device, const struct simib_packet *packet);

/* port.c */
void simib_port_send(struct simib_port *port, struct simib_packet *packet);

/* qp.c */
extern const struct ib_device_ops simib_qp_ops;
void simib_qp_fail(struct simib_qp *qp);
void simib_qp_receive(struct simib_qp *qp, const struct simib_packet *packet);

/* sa.c */
extern u32 simib_sa_delay_ms;
extern bool simib_sa_sets_hop_limit;
void simib_sa_send(struct simib_device *device, struct simib_packet *packet);
void simib_sa_exit(void);

/* send.c */
extern const struct ib_device_ops simib_send_ops;
void simib_sends_init(struct simib_qp *qp);
void simib_sends_schedule(struct simib_qp *qp);
void simib_sends_flush(struct simib_qp *qp);

/* switch.c */
void simib_switch_connect(struct simib_port *adapters, unsigned int count, enum ib_mtu mtu);
unsigned long simib_switch_forward(struct simib_port *in, struct simib_packet *packet);
struct simib_port *simib_switch_peer(unsigned int number);

#endif
