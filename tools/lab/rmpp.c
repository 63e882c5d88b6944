// SPDX-License-Identifier: MIT
/*
 * Preloaded before libumad2sim, this does the kernel's part of RMPP: it cuts the SA's tables into
 * segments and joins them again. ibsim alone would deliver the first packet of each.
 *
 * There are no acknowledgements, so a table that loses a segment never arrives.
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define HEADER_SIZE offsetof(struct umad_sa_packet, data)
/* The part of it that RMPP counts as payload. */
#define CLASS_HEADER_SIZE (UMAD_LEN_RMPP_DATA - UMAD_LEN_SA_DATA)
/* A real segment has 200 bytes, but libumad2sim delivers only 224 of a packet's 256. */
#define SEGMENT_DATA (224 - HEADER_SIZE)

#define RMPP_TYPE_DATA 1
#define RMPP_FLAG_FIRST 2
#define RMPP_FLAG_LAST 4

/* A message after libibumad's header, as umad_recv() gives it. */
struct table {
	uint8_t *umad; /* NULL if there is none */
	size_t length, capacity;
	uint32_t segments;
	int fd, agent;
	bool whole;
};

static typeof(umad_register) *next_register;
static typeof(umad_send) *next_send;
static typeof(umad_recv) *next_recv;

/* The SA sends one table at a time, so a client has only one to join. */
static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;

static pthread_mutex_t joining = PTHREAD_MUTEX_INITIALIZER;
static struct table table;
static bool takes_segments[UMAD_CA_MAX_AGENTS];

__attribute__((constructor)) static void find_libibumad(void)
{
	next_register = dlsym(RTLD_NEXT, "umad_register");
	next_send = dlsym(RTLD_NEXT, "umad_send");
	next_recv = dlsym(RTLD_NEXT, "umad_recv");
}

static bool is_agent(int agent)
{
	return agent >= 0 && agent < UMAD_CA_MAX_AGENTS;
}

/* The kernel joins segments only for an agent that has an RMPP version. */
int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	int agent = next_register(portid, mgmt_class, mgmt_version, rmpp_version, method_mask);

	pthread_mutex_lock(&joining);
	if (is_agent(agent))
		takes_segments[agent] = !rmpp_version;
	pthread_mutex_unlock(&joining);
	return agent;
}

static bool is_rmpp_reply(void *umad, int length)
{
	const struct umad_sa_packet *mad = umad_get_mad(umad);

	return length >= (int)HEADER_SIZE && mad->mad_hdr.mgmt_class == UMAD_CLASS_SUBN_ADM &&
	       mad->mad_hdr.method & UMAD_METHOD_RESP_MASK &&
	       mad->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE;
}

/* The first segment gives the length of all the payloads, and the last its own. */
static struct umad_rmpp_hdr segment_header(size_t index, size_t count, size_t size)
{
	struct umad_rmpp_hdr header = { .rmpp_version = UMAD_RMPP_VERSION,
					.rmpp_type = RMPP_TYPE_DATA,
					.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE,
					.seg_num = htobe32((uint32_t)index + 1) };

	if (!index)
		header.rmpp_rtime_flags |= RMPP_FLAG_FIRST;
	if (index == count - 1)
		header.rmpp_rtime_flags |= RMPP_FLAG_LAST;
	if (!index || index == count - 1)
		header.paylen_newwin = htobe32((uint32_t)((count - index) * CLASS_HEADER_SIZE +
							  size - index * SEGMENT_DATA));
	return header;
}

static int send_segments(int fd, int agent, void *umad, size_t size)
{
	_Alignas(struct umad_sa_packet)
		uint8_t buffer[sizeof(struct ib_user_mad) + sizeof(struct umad_sa_packet)] = { 0 };
	const uint8_t *data = (uint8_t *)umad_get_mad(umad) + HEADER_SIZE;
	struct umad_sa_packet *segment = umad_get_mad(buffer);
	size_t count = MAX(howmany(size, SEGMENT_DATA), 1);
	int err = 0;

	memcpy(buffer, umad, umad_size() + HEADER_SIZE);
	for (size_t i = 0; i < count && !err; i++) {
		size_t part = MIN(size - i * SEGMENT_DATA, SEGMENT_DATA);

		segment->rmpp_hdr = segment_header(i, count, size);
		memcpy(segment->data, data + i * SEGMENT_DATA, part);
		err = next_send(fd, agent, buffer, (int)(HEADER_SIZE + part), 0, 0);
	}
	return err;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	int err;

	if (!is_rmpp_reply(umad, length))
		return next_send(portid, agentid, umad, length, timeout_ms, retries);
	pthread_mutex_lock(&sending);
	err = send_segments(portid, agentid, umad, (size_t)length - HEADER_SIZE);
	pthread_mutex_unlock(&sending);
	return err;
}

static void forget_table(void)
{
	free(table.umad);
	table = (struct table){ 0 };
}

static void start_table(int fd, int agent, void *umad)
{
	const struct umad_sa_packet *first = umad_get_mad(umad);
	size_t capacity = HEADER_SIZE + be32toh(first->rmpp_hdr.paylen_newwin);

	forget_table();
	table = (struct table){ .umad = malloc(umad_size() + capacity),
				.length = HEADER_SIZE,
				.capacity = capacity,
				.fd = fd,
				.agent = agent };
	if (table.umad)
		memcpy(table.umad, umad, umad_size() + HEADER_SIZE);
}

static bool continues_table(const struct umad_sa_packet *segment, size_t part)
{
	const struct umad_sa_packet *first = umad_get_mad(table.umad);

	return segment->mad_hdr.tid == first->mad_hdr.tid &&
	       be32toh(segment->rmpp_hdr.seg_num) == table.segments + 1 &&
	       part <= table.capacity - table.length;
}

/* False if the packet is for the caller as it is. With a status it is a send that failed. */
static bool join(int fd, int agent, void *umad, int length)
{
	const struct umad_sa_packet *segment = umad_get_mad(umad);
	size_t part = (size_t)length - HEADER_SIZE;

	if (!is_agent(agent) || takes_segments[agent] || umad_status(umad) ||
	    !is_rmpp_reply(umad, length))
		return false;
	if (segment->rmpp_hdr.rmpp_rtime_flags & RMPP_FLAG_FIRST)
		start_table(fd, agent, umad);
	if (!table.umad || !continues_table(segment, part)) {
		forget_table();
		return true;
	}
	memcpy((uint8_t *)umad_get_mad(table.umad) + table.length, segment->data, part);
	table.length += part;
	table.segments++;
	table.whole = segment->rmpp_hdr.rmpp_rtime_flags & RMPP_FLAG_LAST;
	return true;
}

/* As in the kernel, a table that does not fit stays for the next call, and shows its length. */
static int hand_over(void *umad, int *length)
{
	size_t room = (size_t)*length;
	int agent = table.agent;

	*length = (int)table.length;
	memcpy(umad, table.umad, umad_size() + MIN(room, table.length));
	((struct ib_user_mad *)umad)->length = (uint32_t)(umad_size() + table.length);
	if (room < table.length) {
		errno = ENOSPC;
		return -ENOSPC;
	}
	forget_table();
	return agent;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int room = *length, result;

	pthread_mutex_lock(&joining);
	do {
		*length = room;
		if (table.whole && table.fd == portid) {
			result = hand_over(umad, length);
			break;
		}
		pthread_mutex_unlock(&joining);
		result = next_recv(portid, umad, length, timeout_ms);
		pthread_mutex_lock(&joining);
	} while (join(portid, result, umad, *length));
	pthread_mutex_unlock(&joining);
	return result;
}
