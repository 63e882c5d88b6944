// SPDX-License-Identifier: MIT
/*
 * A baseline: the least that a program between two TAPs can do. It copies each frame across as it
 * is, 64 KiB ones included, and neither segments nor checksums.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int open_tap(const char *name)
{
	struct ifreq interface = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	snprintf(interface.ifr_name, sizeof(interface.ifr_name), "%s", name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &interface) ||
	    ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6))
		err(1, "cannot create the TAP interface %s", name);
	return fd;
}

/* Whether there was a frame. EIO means that the other interface is down. */
static int relay(int from, int to)
{
	static char frame[128 * 1024];
	ssize_t length = read(from, frame, sizeof(frame));

	if (length < 0 && errno != EAGAIN)
		err(1, "cannot read a frame");
	if (length > 0 && write(to, frame, (size_t)length) < 0 && errno != EIO)
		warn("cannot write a frame");
	return length > 0;
}

int main(int argc, char **argv)
{
	struct pollfd taps[2];

	if (argc != 3) {
		fputs("usage: ibat-tap-relay INTERFACE INTERFACE\n", stderr);
		return 2;
	}
	for (int i = 0; i < 2; i++)
		taps[i] = (struct pollfd){ .fd = open_tap(argv[i + 1]), .events = POLLIN };
	while (poll(taps, 2, -1) > 0)
		while (relay(taps[0].fd, taps[1].fd) + relay(taps[1].fd, taps[0].fd))
			continue;
	err(1, "cannot wait for frames");
}
