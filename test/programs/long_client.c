// SPDX-License-Identifier: MIT
/*
 * A client that stays, and answers each line of its input with one of output.
 *
 *   ask CALL A [B]     prints "DLID SL", or "error N"
 *   peek CALL A [B]    the same in a forked child, or "cold" if that makes any system call
 *   submit MS IP N     queues N addresses from IP on, each with that timeout
 *   collect N          polls for N results, and prints them in order as runs of "OUTCOME:COUNT"
 *
 * The calls are: ip IP, gid GID, legacy SOURCE IP, mac PORT-GUID MAC, and forget PORT-GUID MAC.
 */
#define IBAT_IOCTL_VERSION 6
#include <windows.h>

#include <err.h>
#include <errno.h>
#include <iba/ib_at_ioctl.h>
#include <iba/ibat.h>
#include <ibat/ibat.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/address.h"
#include "test/support/unit.h"

struct outcome {
	int error;
	struct ibat_path path;
};

static struct ibat *ibat;
static struct ibat_queue *queue;
static HANDLE device;

static struct sockaddr_storage address_of(const char *text)
{
	struct sockaddr_storage address;

	ibat_address_to_sockaddr(&(struct ibat_address){ .ip = test_ip(text) }, &address);
	return address;
}

/* The requests by MAC have one input. */
static int ask_device(DWORD code, ULONG version, char **words, void *output, DWORD size)
{
	IOCTL_IBAT_MAC_TO_PATH_IN input = { .Version = version,
					    .PortGuid = htobe64(strtoull(words[0], NULL, 0)) };
	struct ibat_mac mac = test_mac(words[1]);
	DWORD returned;

	memcpy(input.DestMac, &mac, sizeof(mac));
	if (DeviceIoControl(device, code, &input, sizeof(input), output, size, &returned, NULL))
		return returned != size;
	return (int)GetLastError();
}

static int call(char **words, struct ibat_path *path)
{
	struct sockaddr_storage first, second;

	if (!strcmp(words[0], "mac"))
		return ask_device(IOCTL_IBAT_MAC_TO_PATH, 5, words + 1, &path->record,
				  sizeof(path->record));
	if (!strcmp(words[0], "forget"))
		return ask_device(IOCTL_IBAT_REMOVE_REMOTE_MAC, 6, words + 1, path,
				  sizeof(IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT));
	if (!strcmp(words[0], "gid"))
		return -ibat_lookup(
			ibat, &(struct ibat_query){ .by = IBAT_BY_GID, .gid = test_gid(words[1]) },
			path);
	first = address_of(words[1]);
	if (!strcmp(words[0], "ip"))
		return -ibat_resolve(ibat, NULL, (struct sockaddr *)&first, path);
	second = address_of(words[2]);
	return IbatResolve((struct sockaddr *)&first, (struct sockaddr *)&second,
			   (IBAT_PATH_BLOB *)&path->record);
}

static void print_outcome(const struct outcome *outcome)
{
	const struct ibat_path_record *record = &outcome->path.record;

	if (outcome->error)
		printf("error %d", outcome->error);
	else
		printf("%u %u", be16toh(record->dlid), ibat_record_sl(record));
}

static void on_system_call(int signal)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): sanitizers wrap _exit() */
	syscall(SYS_exit_group, 1);
}

static void forbid_system_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };

	signal(SIGSYS, on_system_call);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(2, "seccomp");
}

static void peek(char **words)
{
	struct outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = outcome == MAP_FAILED ? -1 : fork();
	int status;

	if (!child) {
		forbid_system_calls();
		outcome->error = call(words, &outcome->path);
		syscall(SYS_exit_group, 0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status) ||
	    WEXITSTATUS(status) > 1)
		errx(1, "the child failed");
	if (WEXITSTATUS(status))
		printf("cold");
	else
		print_outcome(outcome);
	munmap(outcome, sizeof(*outcome));
}

static void submit(char **words)
{
	struct ibat_ip first = test_ip(words[1]);
	uint32_t start = be32toh(ip_to_v4(&first)), count = (uint32_t)strtoul(words[2], NULL, 10);
	struct ibat_query *queries = calloc(count, sizeof(*queries));

	if (!queries || (!queue && ibat_queue_open(ibat, &queue)))
		errx(1, "no queue: %s", ibat_last_error());
	for (uint32_t i = 0; i < count; i++) {
		queries[i].timeout_ms = (uint32_t)strtoul(words[0], NULL, 10);
		queries[i].destination = ip_from_v4(htobe32(start + i));
	}
	printf("%s", ibat_queue_submit(queue, queries, count, start) ? ibat_last_error() : "ok");
	free(queries);
}

/* It trusts the descriptor, and so hangs if that is not readable when it should be. */
static int next_result(uint64_t *tag, struct ibat_path *path)
{
	int result;

	do
		poll(&(struct pollfd){ .fd = ibat_queue_fd(queue), .events = POLLIN }, 1, -1);
	while ((result = ibat_queue_collect(queue, 0, tag, path)) == -EAGAIN);
	return result;
}

static void collect(unsigned long count)
{
	unsigned long run = 0;
	struct ibat_path path;
	int last = 0;
	uint64_t tag;

	for (; count; count--, run++) {
		int result = next_result(&tag, &path);

		/* Host N of a lab has LID 10 + N. */
		if (!result && be16toh(path.record.dlid) != 10 + tag % 256)
			errx(1, "the path is not its tag's");
		if (run && result != last) {
			printf("%s:%lu ", last ? strerrorname_np(-last) : "ok", run);
			run = 0;
		}
		last = result;
	}
	printf("%s:%lu", last ? strerrorname_np(-last) : "ok", run);
}

static void obey(char *line)
{
	struct outcome outcome = { 0 };
	char *words[4];

	line[strcspn(line, "\n")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = line ? strsep(&line, " ") : "";
	if (!strcmp(words[0], "peek")) {
		peek(words + 1);
	} else if (!strcmp(words[0], "submit")) {
		submit(words + 1);
	} else if (!strcmp(words[0], "collect")) {
		collect(strtoul(words[1], NULL, 10));
	} else {
		outcome.error = call(words + 1, &outcome.path);
		print_outcome(&outcome);
	}
	putchar('\n');
	fflush(stdout);
}

int main(void)
{
	char line[256];

	device = CreateFileA("\\\\.\\ibat", GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
	if (ibat_open(NULL, &ibat))
		errx(1, "%s", ibat_last_error());
	while (fgets(line, sizeof(line), stdin))
		obey(line);
	ibat_queue_close(queue);
	ibat_close(ibat);
	return 0;
}
