// SPDX-License-Identifier: MIT
/*
 * device_lookup [-n THREADS] [-v VERSION] [-i INPUT-SIZE] [-o OUTPUT-SIZE] IP|MAC
 *
 * Asks \\.\ibat for a path by MAC_TO_PATH, after SendARP if given an IP address, from that many
 * threads at once. Each prints pkey, slid, dlid, mtu, rate, life and sl as saquery does. A failure
 * prints the call and its Windows error.
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <windows.h>

#include <iba/ib_at_ioctl.h>
#include <iphlpapi.h>

#include "common/address.h"

#define THREADS_MAX 2000

struct job {
	HANDLE device;
	IOCTL_IBAT_MAC_TO_PATH_IN request;
	IPAddr ip; /* 0 if the request has the MAC */
	DWORD input_size, output_size;
	pthread_barrier_t start;
};

static _Noreturn void fail(const char *call, DWORD error)
{
	fprintf(stderr, "%s: error %u\n", call, (unsigned int)error);
	_exit(1);
}

static void *look_up(void *context)
{
	struct job *job = context;
	/* Twice the size, so that a wrong one can be tried. */
	IOCTL_IBAT_MAC_TO_PATH_IN in[2] = { job->request };
	struct ibat_path_record out[2];
	ULONG mac[2], mac_size = sizeof(mac);
	DWORD result;

	pthread_barrier_wait(&job->start);
	if (job->ip) {
		result = SendARP(job->ip, 0, mac, &mac_size);
		if (result)
			fail("SendARP", result);
		memcpy(in->DestMac, mac, IBAT_MAC_LEN);
	}
	if (!DeviceIoControl(job->device, IOCTL_IBAT_MAC_TO_PATH, in, job->input_size, out,
			     job->output_size, &result, NULL))
		fail("MAC_TO_PATH", GetLastError());
	printf("0x%x\t%u\t%u\t0x%x\t0x%x\t0x%x\t0x%x\n", ntohs(out->pkey), ntohs(out->slid),
	       ntohs(out->dlid), out->mtu, out->rate, out->packet_life, ntohs(out->qos_sl) & 0xf);
	return NULL;
}

static void open_first_port(struct job *job)
{
	IOCTL_IBAT_PORTS_IN in = { .Version = IBAT_IOCTL_VERSION };
	IOCTL_IBAT_PORTS_OUT out;
	DWORD size;

	job->device = CreateFileW(IBAT_WIN32_NAME, GENERIC_READ | GENERIC_WRITE,
				  FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING,
				  FILE_ATTRIBUTE_NORMAL, NULL);
	if (job->device == INVALID_HANDLE_VALUE)
		fail("CreateFileW", GetLastError());
	if (!DeviceIoControl(job->device, IOCTL_IBAT_PORTS, &in, sizeof(in), &out, sizeof(out),
			     &size, NULL))
		fail("PORTS", GetLastError());
	job->request.PortGuid = out.Ports[0].PortGuid;
}

/* Returns the number of threads, or 0 for a wrong command line. */
static unsigned int parse(int argc, char **argv, struct job *job)
{
	unsigned int threads = 1;
	struct ibat_mac mac;
	int option;

	while ((option = getopt(argc, argv, "n:v:i:o:")) != -1) {
		unsigned int value = optarg ? (unsigned int)strtoul(optarg, NULL, 0) : 0;

		if (option == 'n' && value <= THREADS_MAX)
			threads = value;
		else if (option == 'v')
			job->request.Version = value;
		else if (option == 'i' && value <= 2 * sizeof(job->request))
			job->input_size = value;
		else if (option == 'o' && value <= 2 * sizeof(struct ibat_path_record))
			job->output_size = value;
		else
			return 0;
	}
	if (optind != argc - 1)
		return 0;
	if (mac_parse(argv[optind], &mac))
		return inet_pton(AF_INET, argv[optind], &job->ip) == 1 ? threads : 0;
	memcpy(job->request.DestMac, mac.raw, IBAT_MAC_LEN);
	return threads;
}

int main(int argc, char **argv)
{
	struct job job = {
		.request.Version = IBAT_IOCTL_VERSION,
		.input_size = sizeof(IOCTL_IBAT_MAC_TO_PATH_IN),
		.output_size = sizeof(IOCTL_IBAT_MAC_TO_PATH_OUT),
	};
	unsigned int count = parse(argc, argv, &job);
	pthread_t threads[THREADS_MAX];

	if (!count) {
		fputs("usage: device_lookup [-n THREADS] [-v VERSION] [-i SIZE] [-o SIZE] IP|MAC\n",
		      stderr);
		return 2;
	}
	open_first_port(&job);
	pthread_barrier_init(&job.start, NULL, count);
	for (unsigned int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, look_up, &job))
			fail("pthread_create", 0);
	for (unsigned int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return !CloseHandle(job.device);
}
