// SPDX-License-Identifier: MIT
/*
 * steady_lookups PAUSE-MS IP GID DLID: until SIGTERM, resolves IP by each way in turn, with handles
 * that it opens once. A lookup may fail, but a wrong record or a hang ends the program. After
 * SIGTERM each way must succeed again. A DLID of 0 accepts any. SIGPIPE is left fatal.
 */
#include <windows.h>

#include <err.h>
#include <iba/ib_at_ioctl.h>
#include <ibat/ibat.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/address.h"
#include "test/support/unit.h"

#define HANG_SECONDS 90
#define WRONG_RECORD 3

static volatile sig_atomic_t stopping;
static struct ibat *ibat;
static struct ibat_queue *queue;
static HANDLE device;
static struct ibat_query query;
static struct ibat_path first;
static struct ibat_gid gid;
static unsigned long dlid;

static bool checked(const struct ibat_path_record *record)
{
	if (!gid_equal(&record->dgid, &gid) || !gid_equal(&record->sgid, &first.record.sgid) ||
	    !record->dlid || (dlid && be16toh(record->dlid) != dlid))
		errx(WRONG_RECORD, "a wrong record: to %s at LID %u", gid_text(&record->dgid).chars,
		     be16toh(record->dlid));
	return true;
}

static bool by_handle(void)
{
	struct ibat_path path;

	return !ibat_lookup(ibat, &query, &path) && checked(&path.record);
}

static bool by_queue(void)
{
	struct ibat_path path;
	uint64_t tag;

	return !ibat_queue_submit(queue, &query, 1, 0) &&
	       !ibat_queue_collect(queue, -1, &tag, &path) && checked(&path.record);
}

static bool by_device(void)
{
	IOCTL_IBAT_MAC_TO_PATH_IN input = { .Version = 5, .PortGuid = first.port_guid };
	struct ibat_path_record record;
	DWORD returned;

	memcpy(input.DestMac, &first.mac, sizeof(first.mac));
	return DeviceIoControl(device, IOCTL_IBAT_MAC_TO_PATH, &input, sizeof(input), &record,
			       sizeof(record), &returned, NULL) &&
	       checked(&record);
}

static bool by_child(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(HANG_SECONDS);
		_exit(!by_handle());
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status) ||
	    WEXITSTATUS(status) > 1)
		errx(1, "the child crashed, hung or got a wrong record");
	return !WEXITSTATUS(status);
}

static void stop(int signal)
{
	stopping = true;
}

int main(int argc, char **argv)
{
	static bool (*const ways[])(void) = { by_handle, by_queue, by_device, by_child };
	unsigned long outcomes[2] = { 0 };
	useconds_t pause;

	if (argc != 5)
		errx(2, "usage: steady_lookups PAUSE-MS IP GID DLID");
	pause = (useconds_t)strtoul(argv[1], NULL, 10) * 1000;
	query.destination = test_ip(argv[2]);
	gid = test_gid(argv[3]);
	dlid = strtoul(argv[4], NULL, 10);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGTERM, stop);
	device = CreateFileA("\\\\.\\ibat", GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
	if (ibat_open(NULL, &ibat) || ibat_queue_open(ibat, &queue) ||
	    ibat_lookup(ibat, &query, &first))
		errx(1, "%s", ibat_last_error());
	puts("ready");
	fflush(stdout);

	for (size_t i = 0; !stopping; i++) {
		alarm(HANG_SECONDS);
		outcomes[ways[i % ARRAY_SIZE(ways)]()]++;
		usleep(pause);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		while (!ways[i]())
			usleep(pause);
	printf("%lu right, %lu failed\n", outcomes[true], outcomes[false]);
	ibat_queue_close(queue);
	ibat_close(ibat);
	CloseHandle(device);
	return 0;
}
