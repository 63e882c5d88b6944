// SPDX-License-Identifier: MIT
#include "provider/host/tap.h"

#include "provider/host/netns_run.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <linux/virtio_net.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#define TUN_DEVICE "/dev/net/tun"

struct tap_request {
	struct tap *tap;
	const char *name;
	struct why *why;
};

static ssize_t tap_read(struct frame_port *port, void *buffer, size_t size)
{
	ssize_t length = read(port->fd, buffer, size);

	return length < 0 ? -errno : length;
}

static ssize_t tap_write(struct frame_port *port, const struct iovec *parts, int count)
{
	ssize_t length = writev(port->fd, parts, count);

	return length < 0 ? -errno : length;
}

static const char *attach_remedy(int err)
{
	switch (err) {
	case EPERM:
		return "; that takes CAP_NET_ADMIN";
	case EBUSY:
		return "; another program, perhaps another ibatd, has it open";
	case EINVAL:
		return "; the name is not valid, or belongs to another kind of interface";
	default:
		return "";
	}
}

/* The interface appears in the namespace where the device is opened. */
static int attach(void *context)
{
	const struct tap_request *request = context;
	struct ifreq interface = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	struct tap *tap = request->tap;

	/* The kernel would read a percent sign as a pattern, and make a new interface each time. */
	if (!request->name[0] || strlen(request->name) >= IFNAMSIZ || strchr(request->name, '%'))
		return fail(request->why, -EINVAL,
			    "\"%s\" cannot name an interface: use 1 to %d characters, and no %%",
			    request->name, IFNAMSIZ - 1);
	snprintf(interface.ifr_name, sizeof(interface.ifr_name), "%s", request->name);

	tap->frames.fd = open(TUN_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (tap->frames.fd < 0)
		return fail(request->why, -errno, "cannot open " TUN_DEVICE ": %m");
	if (ioctl(tap->frames.fd, TUNSETIFF, &interface))
		return fail(request->why, -errno, "cannot create the TAP interface %s: %m%s",
			    request->name, attach_remedy(errno));
	tap->ifindex = if_nametoindex(interface.ifr_name);
	return 0;
}

/* As on Windows, a card that does not compute checksums cannot segment either. */
static unsigned long offloads(const struct tap_config *config)
{
	unsigned long segmentation = 0;

	if (!config->checksum)
		return 0;
	if (config->tso_ipv4)
		segmentation |= TUN_F_TSO4 | TUN_F_TSO_ECN;
	if (config->tso_ipv6)
		segmentation |= TUN_F_TSO6 | TUN_F_TSO_ECN;
	return TUN_F_CSUM | segmentation;
}

/*
 * An older kernel drops such frames without a word, so there is nothing to try. Linux 6.6 takes
 * them, but until 6.6.9 it forwards them uncut to cards that are made for 64 KiB.
 */
void tap_offer_big_tcp(struct frame_port *frames, const char *kernel_release)
{
	frames->big_tcp_ipv4 = strverscmp(kernel_release, "6.6.9") >= 0;
	frames->big_tcp_ipv6 = strverscmp(kernel_release, "7.0") >= 0;
}

static int configure(struct tap *tap, const struct tap_config *config)
{
	int header_size = sizeof(struct virtio_net_hdr), little_endian = 1;
	int fd = tap->frames.fd;
	struct utsname kernel;

	if (config->big_tcp && !uname(&kernel))
		tap_offer_big_tcp(&tap->frames, kernel.release);
	if (ioctl(fd, TUNSETVNETHDRSZ, &header_size) || ioctl(fd, TUNSETVNETLE, &little_endian) ||
	    ioctl(fd, TUNSETOFFLOAD, offloads(config)) || ioctl(fd, TUNSETPERSIST, 1UL))
		return -errno;
	return 0;
}

int tap_open(struct tap *tap, struct netns *netns, const char *name,
	     const struct tap_config *config, struct why *why)
{
	struct tap_request request = { tap, name, why };
	int err;

	*tap = (struct tap){ .frames = { .read = tap_read, .write = tap_write, .fd = -1 } };
	why_set(why, "cannot enter the network namespace of %s", name);
	err = netns_run(netns, attach, &request);
	if (!err) {
		err = tap_set_carrier(tap, false);
		if (!err)
			err = configure(tap, config);
		if (err)
			why_set(why, "cannot set up the TAP interface %s: %s", name,
				strerror(-err));
	}
	if (err)
		tap_close(tap, false);
	return err;
}

int tap_adopt(struct tap *tap, int fd, uint32_t ifindex, const struct tap_config *config)
{
	int err;

	*tap = (struct tap){ .frames = { .read = tap_read, .write = tap_write, .fd = fd },
			     .ifindex = ifindex };
	err = configure(tap, config);
	if (err)
		tap_close(tap, false);
	return err;
}

int tap_set_carrier(struct tap *tap, bool carrier)
{
	int on = carrier;

	return ioctl(tap->frames.fd, TUNSETCARRIER, &on) ? -errno : 0;
}

int tap_identify(const struct tap *tap, char name[IBAT_INTERFACE_NAME_SIZE], struct ibat_mac *mac)
{
	struct ifreq named = { 0 }, addressed = { 0 };

	if (ioctl(tap->frames.fd, TUNGETIFF, &named) ||
	    ioctl(tap->frames.fd, SIOCGIFHWADDR, &addressed))
		return -errno;
	snprintf(name, IBAT_INTERFACE_NAME_SIZE, "%s", named.ifr_name);
	memcpy(mac, addressed.ifr_hwaddr.sa_data, sizeof(*mac));
	return 0;
}

void tap_close(struct tap *tap, bool remove)
{
	if (tap->frames.fd < 0)
		return;
	if (remove)
		ioctl(tap->frames.fd, TUNSETPERSIST, 0UL);
	close(tap->frames.fd);
	tap->frames.fd = -1;
}
