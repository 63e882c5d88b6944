// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The files in /sys/kernel/debug/simib, by which a test makes faults and looks inside. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "simib.h"

static struct dentry *control_root;

/* The kernel's own QPs are spared, so that the subnet and Linux's IPoIB go on working. */
static int for_each_user_qp(struct simib_device *device, void (*action)(struct simib_qp *qp))
{
	struct simib_qp *qp;

	spin_lock_irq(&simib_lock);
	list_for_each_entry(qp, &device->qps, node)
		if (qp->user && qp->state != IB_QPS_RESET)
			action(qp);
	spin_unlock_irq(&simib_lock);
	return 0;
}

static int stall_sends(void *context, u64 value)
{
	struct simib_device *device = context;

	device->sends_stalled = value;
	return for_each_user_qp(device, simib_sends_schedule);
}
DEFINE_DEBUGFS_ATTRIBUTE(stall_sends_fops, NULL, stall_sends, "%llu\n");

static int fail_qps(void *device, u64 value)
{
	return for_each_user_qp(device, simib_qp_fail);
}
DEFINE_DEBUGFS_ATTRIBUTE(fail_qps_fops, NULL, fail_qps, "%llu\n");

/* Linux's IPoIB has looked at the device already, so only programs see the change. */
static int set_model(void *context, u64 value)
{
	struct simib_device *device = context;

	if (value != MODEL_MLX4 && value != MODEL_MLX5)
		return -EINVAL;
	device->model = value;
	simib_model_describe(device, &device->ib.attrs);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(model_fops, NULL, set_model, "%llu\n");

static int count_receives(void *context, u64 *value)
{
	struct simib_device *device = context;
	struct simib_qp *qp;

	*value = 0;
	spin_lock_irq(&simib_lock);
	list_for_each_entry(qp, &device->qps, node)
		*value += qp->user ? qp->receive_count : 0;
	spin_unlock_irq(&simib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(receives_posted_fops, count_receives, NULL, "%llu\n");

static void show_ah(struct seq_file *file, const struct simib_ah *ah)
{
	const struct rdma_ah_attr *attr = &ah->attr;

	seq_printf(file, "%s dlid=%u sl=%u rate_mbps=%d path_bits=%u sends=%llu",
		   ah->user ? "user" : "kernel", attr->ib.dlid, attr->sl,
		   attr->static_rate ? ib_rate_to_mbps(attr->static_rate) : 0,
		   attr->ib.src_path_bits, ah->sends);
	if (attr->ah_flags & IB_AH_GRH)
		seq_printf(file, " dgid=%pI6c hop_limit=%u tclass=%u", attr->grh.dgid.raw,
			   attr->grh.hop_limit, attr->grh.traffic_class);
	seq_putc(file, '\n');
}

static int address_handles_show(struct seq_file *file, void *unused)
{
	struct simib_device *device = file->private;
	struct simib_ah *ah;

	spin_lock_irq(&simib_lock);
	list_for_each_entry(ah, &device->ahs, node)
		show_ah(file, ah);
	spin_unlock_irq(&simib_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(address_handles);

void simib_control_init(void)
{
	control_root = debugfs_create_dir("simib", NULL);
	debugfs_create_u32("sa_delay_ms", 0600, control_root, &simib_sa_delay_ms);
	debugfs_create_bool("sa_sets_hop_limit", 0600, control_root, &simib_sa_sets_hop_limit);
}

void simib_control_add(struct simib_device *device)
{
	struct dentry *directory = debugfs_create_dir(dev_name(&device->ib.dev), control_root);

	debugfs_create_bool("mcast_proxy", 0600, directory, &device->mcast_proxy);
	debugfs_create_u32("send_delay_us", 0600, directory, &device->send_delay_us);
	debugfs_create_u32("sends_to_fail", 0600, directory, &device->sends_to_fail);
	debugfs_create_u32("sa_requests", 0400, directory, &device->sa_requests);
	debugfs_create_u32("cq_overruns", 0400, directory, &device->cq_overruns);
	debugfs_create_u32("inline_sends", 0400, directory, &device->inline_sends);
	debugfs_create_u32("checksums_filled", 0400, directory, &device->checksums_filled);
	debugfs_create_u32("checksums_verified", 0400, directory, &device->checksums_verified);
	debugfs_create_u32("events_moderated", 0400, directory, &device->events_moderated);
	debugfs_create_file_unsafe("receives_posted", 0400, directory, device,
				   &receives_posted_fops);
	debugfs_create_file_unsafe("model", 0200, directory, device, &model_fops);
	debugfs_create_file_unsafe("stall_sends", 0200, directory, device, &stall_sends_fops);
	debugfs_create_file_unsafe("fail_qps", 0200, directory, device, &fail_qps_fops);
	debugfs_create_file("address_handles", 0400, directory, device, &address_handles_fops);
}

void simib_control_exit(void)
{
	debugfs_remove(control_root);
}
