// SPDX-License-Identifier: MIT
#include "test/support/own_netns.h"

#include <event2/event.h>
#include <net/if.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "test/support/unit.h"

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	REQUIRE(file);
	fputs(text, file);
	REQUIRE(!fclose(file));
}

void write_sysctl(const char *name, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/sys/net/%s", name);
	write_file(path, value);
}

static void become_root(void)
{
	char uid_map[32];

	snprintf(uid_map, sizeof(uid_map), "0 %u 1", getuid());
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
		unit_skip("neither root nor user namespaces are available");
	write_file("/proc/self/uid_map", uid_map);
}

void run_ip(const char *format, ...)
{
	/* NOLINTNEXTLINE(cert-env33-c): the command is a constant. */
	FILE *ip = popen("PATH=$PATH:/usr/sbin:/sbin ip -batch -", "we");
	va_list arguments;

	REQUIRE(ip);
	va_start(arguments, format);
	vfprintf(ip, format, arguments);
	va_end(arguments);
	fputc('\n', ip);
	REQUIRE(!pclose(ip));
}

void own_netns_enter(struct own_netns *own)
{
	struct why why;

	if (unshare(CLONE_NEWNET))
		become_root();
	write_sysctl("ipv6/conf/default/accept_dad", "0");
	write_sysctl("ipv6/conf/default/addr_gen_mode", "1");
	run_ip("link set lo up\n"
	       "link add name near address 02:00:00:00:00:01 type veth"
	       " peer name far address 02:00:00:00:00:02\n"
	       "link set near up\n"
	       "link set far up");

	*own = (struct own_netns){ 0 };
	own->runtime = (struct runtime){ &own->clock.clock, &own->log, .events = event_base_new() };
	REQUIRE(own->runtime.events);
	event_clock_init(&own->clock, own->runtime.events);
	REQUIRE(!netns_open(&own->runtime, "", &own->netns, &why));
	RUN_UNTIL(own, netns_interface_named(own->netns, "near")->flags & IFF_RUNNING &&
			       netns_interface_named(own->netns, "far")->flags & IFF_RUNNING);
}

void own_netns_leave(struct own_netns *own)
{
	netns_close(own->netns);
	event_base_free(own->runtime.events);
}

void own_netns_settle(struct own_netns *own)
{
	event_base_loop(own->runtime.events, EVLOOP_NONBLOCK);
}

void own_netns_wait(struct own_netns *own)
{
	REQUIRE(!event_base_loop(own->runtime.events, EVLOOP_ONCE));
}

uint32_t ifindex_of(const char *name)
{
	uint32_t ifindex = if_nametoindex(name);

	REQUIRE(ifindex);
	return ifindex;
}
