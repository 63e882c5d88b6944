// SPDX-License-Identifier: MIT
#include "test/fuzz/support/live.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <ibat/provider.h>

#include "ibat/client/lookup.h"
#include "provider/base/thread.h"
#include "provider/datapath/datapath.h"
#include "provider/datapath/datapath_private.h"
#include "provider/registry/config.h"
#include "provider/registry/keys.h"
#include "test/support/own_netns.h"
#include "test/support/unit.h"

/* How long a request that is answered later may take before we hang up on it. */
#define QUIET_MSEC 1
/* Timers run this much faster, so that a lookup of an absent neighbour does not take seconds. */
#define HASTE 200

static const char settings_text[] = REG_HEADER_5
	"\n[" CLASS_PATH "\\0000]\n\"Link\"=\"soft\"\n\"SoftLid\"=\"11\"\n\"Interface\"=\"ibe0\"\n"
	"[" CLASS_PATH "\\0001]\n\"Link\"=\"soft\"\n\"SoftLid\"=\"12\"\n\"Interface\"=\"ibe1\"\n";

static char directory[80], settings_file[PATH_MAX];
static struct ibat_provider *provider;
static struct stat written;
static pthread_t thread;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(config_settings) __real_config_settings, __wrap_config_settings;
__typeof__(datapath_open) __real_datapath_open, __wrap_datapath_open;
__typeof__(event_clock_init) __real_event_clock_init, __wrap_event_clock_init;
__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);

/* The search for leaks does not look in mapped memory unless it is told to. */
int __wrap_datapath_open(const struct runtime *runtime, struct link *link, struct frame_port *host,
			 const struct datapath_config *config, const struct datapath_events *events,
			 void *context, struct datapath **datapath, struct why *why)
{
	int err = __real_datapath_open(runtime, link, host, config, events, context, datapath, why);

	if (!err && __lsan_register_root_region)
		__lsan_register_root_region(*datapath, sizeof(**datapath));
	return err;
}

static void (*arm_in_real_time)(struct clock *clock, struct timer *timer, msec_t delay);

static void arm_early(struct clock *clock, struct timer *timer, msec_t delay)
{
	arm_in_real_time(clock, timer, delay / HASTE);
}

void __wrap_event_clock_init(struct event_clock *clock, struct event_base *events)
{
	__real_event_clock_init(clock, events);
	arm_in_real_time = clock->clock.arm;
	clock->clock.arm = arm_early;
}

/* Whatever an input sets, no adapter may reach a device, namespace or directory of the machine. */
void __wrap_config_settings(const struct config *config, uint32_t adapter,
			    struct settings *settings)
{
	__real_config_settings(config, adapter, settings);
	settings->discover = false;
	settings->link = IBAT_LINK_SOFT;
	*settings->net_namespace = *settings->soft_fabric = '\0';
	settings->serve_ibacm = true;
	settings->serve_kernel = false;
	settings->ibacm_path_source = PATHS_FROM_BROADCAST; /* there is no SA */
	snprintf(settings->ibacm_directory, sizeof(settings->ibacm_directory), "%s", directory);
	if (settings->soft_lid == SETTING_UNSET)
		settings->soft_lid = 13;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void write_settings(void)
{
	FILE *file = fopen(settings_file, "we");

	INSIST(file && fputs(settings_text, file) >= 0 && !fclose(file));
	INSIST(!stat(settings_file, &written));
}

void live_restore(void)
{
	struct stat now;

	if (!stat(settings_file, &now) && now.st_ino == written.st_ino &&
	    now.st_size == written.st_size)
		return;
	write_settings();
	ibat_provider_reload(provider);
}

static void *run(void *context)
{
	INSIST(!ibat_provider_run(provider));
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void stop(void)
{
	ibat_provider_stop(provider);
	pthread_join(thread, NULL);
	ibat_provider_close(provider);
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

struct ibat_path live_start(void)
{
	struct ibat_provider_options options = { .size = sizeof(options),
						 .config_file = settings_file,
						 .runtime_dir = directory };
	struct ibat_query query = { .source = test_ip("192.0.2.1"),
				    .destination = test_ip("192.0.2.2") };
	const char *parent = getenv("TMPDIR");
	struct own_netns own;
	struct ibat_path path;

	own_netns_enter(&own);
	own_netns_leave(&own);
	if (access("/dev/net/tun", R_OK | W_OK))
		unit_skip("/dev/net/tun cannot be opened");
	snprintf(directory, sizeof(directory), "%s/ibat-XXXXXX", parent ? parent : "/dev/shm");
	INSIST(mkdtemp(directory) && !setenv(RUNTIME_DIR_VARIABLE, directory, 1));
	snprintf(settings_file, sizeof(settings_file), "%s/ibat.reg", directory);
	write_settings();
	INSIST(!ibat_provider_open(&options, &provider));
	INSIST(!thread_start(&thread, "provider", run, NULL));
	atexit(stop);

	write_sysctl("ipv4/conf/all/accept_local", "1");
	run_ip("address add 192.0.2.1/30 dev ibe0\n"
	       "address add 192.0.2.2/30 dev ibe1\n"
	       "address add 2001:db8::1/128 dev ibe0");
	for (int tries = 0; lookup_path(&process_channel, &query, &path); tries++) {
		if (tries == 1000)
			fuzz_abort(failure_sentence(), __FILE__, __LINE__);
		usleep(10000);
	}
	return path;
}

size_t live_exchange(const char *socket_name, const uint8_t *data, size_t size, uint8_t *replies,
		     size_t capacity)
{
	struct pollfd socket_fd = { socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), POLLIN, 0 };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t received = 0;
	ssize_t length;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", directory, socket_name);
	INSIST(!connect(socket_fd.fd, (struct sockaddr *)&address, sizeof(address)));
	send(socket_fd.fd, data, size, MSG_NOSIGNAL);
	do {
		/* libFuzzer's own timer interrupts both calls. */
		if (poll(&socket_fd, 1, QUIET_MSEC) <= 0)
			shutdown(socket_fd.fd, SHUT_WR);
		length = TEMP_FAILURE_RETRY(
			recv(socket_fd.fd, replies + received, capacity - received, 0));
		received += length > 0 ? (size_t)length : 0;
	} while (length > 0 && received < capacity);
	close(socket_fd.fd);
	return received;
}
