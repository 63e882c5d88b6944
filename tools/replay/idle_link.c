// SPDX-License-Identifier: MIT
#include "tools/replay/idle_link.h"

#include <errno.h>

#define IDLE_QPN 2

static void do_nothing(struct link *link)
{
}

static int idle_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	return 0;
}

static int idle_create_ah(struct link *link, const struct link_address *address,
			  struct link_ah **ah)
{
	*ah = (struct link_ah *)link;
	return 0;
}

static void idle_destroy_ah(struct link *link, struct link_ah *ah)
{
}

static int idle_attach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	return 0;
}

static void idle_detach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
}

static int idle_reserve(struct link *link, struct link_ah *ah, struct link_buffer *buffers,
			unsigned int count)
{
	return -ENOBUFS;
}

static unsigned int idle_receive(struct link *link, struct link_datagram *datagrams,
				 unsigned int count)
{
	return 0;
}

static bool idle_arm(struct link *link)
{
	return true;
}

static void idle_disarm(struct link *link, bool readable)
{
}

struct link idle_link(void)
{
	static const struct link_ops ops = {
		.bind = idle_bind,
		.unbind = do_nothing,
		.create_ah = idle_create_ah,
		.destroy_ah = idle_destroy_ah,
		.attach = idle_attach,
		.detach = idle_detach,
		.close = do_nothing,
		.reserve = idle_reserve,
		.flush = do_nothing,
		.receive = idle_receive,
		.release = do_nothing,
		.arm = idle_arm,
		.disarm = idle_disarm,
	};

	return (struct link){ .ops = &ops, .qpn = IDLE_QPN, .fd = -1 };
}

static ssize_t read_nothing(struct frame_port *port, void *buffer, size_t size)
{
	return -EAGAIN;
}

static ssize_t write_nothing(struct frame_port *port, const struct iovec *parts, int count)
{
	return -EAGAIN;
}

struct frame_port idle_host(void)
{
	return (struct frame_port){ .read = read_nothing, .write = write_nothing, .fd = -1 };
}
