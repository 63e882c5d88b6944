// SPDX-License-Identifier: MIT
/* Waiting without blocking, against a provider that answers when it is told to. */
#define IBAT_IOCTL_VERSION 6
#include <iba/ib_at_ioctl.h>
#include <iba/ibat.h>
#include <iphlpapi.h>
#include <ndstatus.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/address.h"
#include "test/support/fake_provider.h"
#include "test/support/unit.h"

#define TIMEOUT_MS 120000
#define MANY 100
#define IFINDEX 7

/* The last byte of a destination is a cause to fail with, or one of these. */
enum {
	KNOWN = 0,
	HELD = 100, /* its DLID will be the byte before */
	COUNT_HELD, /* fails until as many are held as the byte before says */
	RELEASE,
	NOT_YET_KNOWN,
};

struct request {
	OVERLAPPED overlapped;
	ib_path_rec_t path;
};

static pid_t provider;
static HANDLE device;

static void answer(const struct fake_request *request, enum ibat_cause cause)
{
	struct ibat_path path = { .record.dlid = request->query.destination.raw[14],
				  .mac = { { 2, 0, 0, 0, 0, (uint8_t)request->query.adapter } } };

	fake_reply(request, cause, &path, cause ? 0 : sizeof(path));
}

static void serve(const struct fake_request *request)
{
	static struct fake_request held[MANY];
	static size_t count;
	const struct ibat_query *query = &request->query;
	uint8_t order = query->destination.raw[15];
	struct ibat_adapter adapter = { .number = 3, .ifindex = IFINDEX };
	struct ibat_address address = { .ip = ip_from_v4(htonl(0x7f000001)), .ifindex = IFINDEX };

	if (request->header.operation == OP_ADAPTERS) {
		fake_reply_list(request, &adapter, 1, sizeof(adapter));
	} else if (request->header.operation == OP_ADDRESSES) {
		fake_reply_list(request, &address, 1, sizeof(address));
	} else if (order == HELD) {
		held[count++] = *request;
	} else if (order == COUNT_HELD) {
		answer(request, count == query->destination.raw[14] ? IBAT_OK : IBAT_CAUSE_LIMIT);
	} else if (order == RELEASE) {
		while (count)
			answer(&held[--count], IBAT_OK);
		answer(request, IBAT_OK);
	} else if (order == NOT_YET_KNOWN) {
		answer(request, query->flags & IBAT_QUERY_KNOWN_ONLY ? IBAT_CAUSE_UNKNOWN_PEER : 0);
	} else if (order == IBAT_CAUSE_PENDING && !(query->flags & ~(uint32_t)IBAT_QUERY_ADAPTER)) {
		answer(request, IBAT_OK);
	} else {
		answer(request, query->timeout_ms ? IBAT_CAUSE_DEADLINE : order);
	}
}

static HANDLE open_device(DWORD flags)
{
	return CreateFileW(IBAT_WIN32_NAME, MAXIMUM_ALLOWED, 0, NULL, OPEN_EXISTING, flags, NULL);
}

/* Only the first test forks, since a test's threads may still be ending as the next starts. */
static void start(void)
{
	if (!provider)
		provider = fake_provider_start(serve);
	device = open_device(FILE_FLAG_OVERLAPPED);
	REQUIRE(device != INVALID_HANDLE_VALUE);
}

static void stop(void)
{
	CU_ASSERT(CloseHandle(device));
}

static SOCKADDR_INET address_for(uint32_t order, uint32_t number)
{
	return (SOCKADDR_INET){ .Ipv4 = { .sin_family = AF_INET,
					  .sin_addr.s_addr =
						  htonl(0x7f000000 | number << 8 | order) } };
}

static DWORD error_of(BOOL succeeded)
{
	return succeeded ? NO_ERROR : GetLastError();
}

/* The input does not outlive the call. */
static DWORD ask(HANDLE handle, uint32_t order, uint32_t number, struct request *request)
{
	IOCTL_IBAT_QUERY_PATH_IN input = { 6, address_for(1, 0), address_for(order, number) };

	return error_of(DeviceIoControl(handle, IOCTL_IBAT_QUERY_PATH, &input, sizeof(input),
					&request->path, sizeof(request->path), NULL,
					&request->overlapped));
}

static DWORD result_of(struct request *request, BOOL wait)
{
	DWORD returned = 99;
	DWORD error = error_of(GetOverlappedResult(device, &request->overlapped, &returned, wait));

	CHECK_EQUAL(returned, error ? 0 : sizeof(request->path));
	return error;
}

static HRESULT tell(uint32_t order, uint32_t number)
{
	SOCKADDR_INET source = address_for(1, 0), destination = address_for(order, number);
	IBAT_PATH_BLOB path;

	return IbatQueryPath((SOCKADDR *)&source, (SOCKADDR *)&destination, &path);
}

static void await_held(uint32_t count)
{
	for (int tries = 0; tell(COUNT_HELD, count); tries++) {
		REQUIRE(tries < TIMEOUT_MS);
		Sleep(1);
	}
}

static void release(uint32_t count)
{
	await_held(count);
	CHECK_EQUAL(tell(RELEASE, 0), S_OK);
}

static void a_request_is_pending_until_it_is_answered(void)
{
	HANDLE event = CreateEvent(NULL, TRUE, TRUE, NULL);
	struct request request = { .overlapped.hEvent = event };

	start();
	CHECK_EQUAL(ask(device, HELD, 42, &request), ERROR_IO_PENDING);
	CHECK_EQUAL(WaitForSingleObject(event, 10), WAIT_TIMEOUT);
	CU_ASSERT(!HasOverlappedIoCompleted(&request.overlapped));
	CHECK_EQUAL(result_of(&request, FALSE), ERROR_IO_INCOMPLETE);
	release(1);
	CHECK_EQUAL(WaitForSingleObject(event, TIMEOUT_MS), WAIT_OBJECT_0);
	CHECK_EQUAL(result_of(&request, FALSE), NO_ERROR);
	CHECK_EQUAL(request.path.dlid, 42);

	CHECK_EQUAL(ask(device, IBAT_CAUSE_SA_REFUSED, 0, &request), ERROR_IO_PENDING);
	CHECK_EQUAL(result_of(&request, TRUE), ERROR_HOST_UNREACHABLE);
	CHECK_EQUAL((HRESULT)request.overlapped.Internal, ND_HOST_UNREACHABLE);

	request.overlapped.hEvent = NULL;
	CHECK_EQUAL(ask(device, IBAT_CAUSE_DENIED, 0, &request), ERROR_IO_PENDING);
	CHECK_EQUAL(WaitForSingleObject(device, TIMEOUT_MS), WAIT_OBJECT_0);
	CHECK_EQUAL(result_of(&request, FALSE), ERROR_ACCESS_DENIED);
	CU_ASSERT(CloseHandle(event));
	stop();
}

static void many_requests_each_get_their_own_answer(void)
{
	static struct request requests[MANY];

	start();
	for (uint32_t i = 0; i < MANY; i++)
		CHECK_EQUAL(ask(device, HELD, i, &requests[i]), ERROR_IO_PENDING);
	release(MANY);
	for (uint32_t i = 0; i < MANY; i++) {
		CHECK_EQUAL(result_of(&requests[i], TRUE), NO_ERROR);
		CHECK_EQUAL(requests[i].path.dlid, i);
	}
	stop();
}

static void some_requests_are_complete_at_once(void)
{
	HANDLE event = CreateEvent(NULL, TRUE, FALSE, NULL), plain;
	struct request request = { .overlapped.hEvent = event };
	IOCTL_IBAT_PORTS_OUT ports;

	start();
	plain = open_device(0);
	CHECK_EQUAL(ask(plain, KNOWN, 5, &request), NO_ERROR);
	CHECK_EQUAL(WaitForSingleObject(event, 0), WAIT_OBJECT_0);
	CHECK_EQUAL(result_of(&request, FALSE), NO_ERROR);
	CU_ASSERT(DeviceIoControl(device, IOCTL_IBAT_PORTS, &(ULONG){ 5 }, 4, &ports, sizeof(ports),
				  NULL, &request.overlapped));
	CHECK_EQUAL(error_of(DeviceIoControl(device, IOCTL_IBAT_QUERY_PATH, &(ULONG){ 6 }, 4,
					     &ports, sizeof(ports), NULL, &request.overlapped)),
		    ERROR_INVALID_PARAMETER);
	CHECK_EQUAL(WaitForSingleObject(event, 0), WAIT_TIMEOUT);
	CU_ASSERT(CloseHandle(plain) && CloseHandle(event));
	stop();
}

__typeof__(DeviceIoControl) ibat_DeviceIoControl;

static void a_program_built_before_events_never_sees_a_pending_request(void)
{
	IOCTL_IBAT_QUERY_PATH_IN input = { 6, address_for(1, 0), address_for(KNOWN, 9) };
	struct request request = { 0 };

	start();
	CU_ASSERT(ibat_DeviceIoControl(device, IOCTL_IBAT_QUERY_PATH, &input, sizeof(input),
				       &request.path, sizeof(request.path), NULL,
				       &request.overlapped));
	CHECK_EQUAL(request.overlapped.InternalHigh, sizeof(request.path));
	CHECK_EQUAL(request.path.dlid, 9);
	stop();
}

static void *cancel_own(void *unused)
{
	return (void *)(intptr_t)CancelIo(device);
}

static void a_cancelled_request_leaves_its_buffers_alone(void)
{
	HANDLE event = CreateEvent(NULL, FALSE, FALSE, NULL), other;
	struct request first = { .overlapped.hEvent = event }, second = { 0 }, third = { 0 };
	pthread_t thread;

	start();
	other = open_device(FILE_FLAG_OVERLAPPED);
	CHECK_EQUAL(ask(device, HELD, 1, &first), ERROR_IO_PENDING);
	CHECK_EQUAL(ask(device, HELD, 2, &second), ERROR_IO_PENDING);
	CHECK_EQUAL(ask(other, HELD, 3, &third), ERROR_IO_PENDING);
	REQUIRE(!pthread_create(&thread, NULL, cancel_own, NULL) && !pthread_join(thread, NULL));

	CU_ASSERT(CancelIoEx(device, &first.overlapped));
	CHECK_EQUAL(WaitForSingleObject(event, 0), WAIT_OBJECT_0);
	CHECK_EQUAL(result_of(&first, FALSE), ERROR_OPERATION_ABORTED);
	CHECK_EQUAL(error_of(CancelIoEx(device, &first.overlapped)), ERROR_NOT_FOUND);
	CHECK_EQUAL(result_of(&second, FALSE), ERROR_IO_INCOMPLETE);
	CU_ASSERT(CancelIo(device));
	CHECK_EQUAL(result_of(&second, FALSE), ERROR_OPERATION_ABORTED);
	CHECK_EQUAL(result_of(&third, FALSE), ERROR_IO_INCOMPLETE);
	CU_ASSERT(CloseHandle(other));
	CHECK_EQUAL(result_of(&third, FALSE), ERROR_OPERATION_ABORTED);
	CHECK_EQUAL(error_of(CancelIoEx(other, NULL)), ERROR_INVALID_HANDLE);

	CHECK_EQUAL(ask(device, HELD, 4, &first), ERROR_IO_PENDING);
	release(4);
	CHECK_EQUAL(result_of(&first, TRUE), NO_ERROR);
	CHECK_EQUAL(first.path.dlid, 4);
	CHECK_EQUAL(second.path.dlid | third.path.dlid, 0);
	CU_ASSERT(CloseHandle(event));
	stop();
}

static void a_child_finds_its_parents_requests_aborted(void)
{
	struct request request = { 0 };
	DWORD returned;
	pid_t child;
	int status;

	start();
	CHECK_EQUAL(ask(device, HELD, 1, &request), ERROR_IO_PENDING);
	await_held(1);
	child = fork();
	REQUIRE(child >= 0);
	if (!child)
		_exit(error_of(GetOverlappedResult(device, &request.overlapped, &returned, TRUE)) !=
		      ERROR_OPERATION_ABORTED);
	CU_ASSERT(waitpid(child, &status, 0) == child && !status);
	release(1);
	CHECK_EQUAL(result_of(&request, TRUE), NO_ERROR);
	stop();
}

static void *wait_for_both(void *events)
{
	return (void *)(uintptr_t)WaitForMultipleObjects(2, events, TRUE, TIMEOUT_MS);
}

static void events_behave_as_on_windows(void)
{
	HANDLE events[] = { CreateEventA(NULL, FALSE, FALSE, NULL),
			    CreateEventW(NULL, TRUE, TRUE, NULL) };
	pthread_t thread;
	void *result;

	CHECK_EQUAL(WaitForMultipleObjects(2, events, FALSE, 0), WAIT_OBJECT_0 + 1);
	CHECK_EQUAL(WaitForMultipleObjects(2, events, TRUE, 1), WAIT_TIMEOUT);
	REQUIRE(!pthread_create(&thread, NULL, wait_for_both, events));
	CU_ASSERT(SetEvent(events[0]));
	pthread_join(thread, &result);
	CHECK_EQUAL((uintptr_t)result, WAIT_OBJECT_0);
	CHECK_EQUAL(WaitForSingleObject(events[0], 0), WAIT_TIMEOUT);
	CHECK_EQUAL(WaitForSingleObject(events[1], 0), WAIT_OBJECT_0);
	CU_ASSERT(ResetEvent(events[1]));
	CHECK_EQUAL(WaitForSingleObject(events[1], 0), WAIT_TIMEOUT);

	REQUIRE(!pthread_create(&thread, NULL, wait_for_both, events));
	CU_ASSERT(CloseHandle(events[0]));
	pthread_join(thread, &result);
	CHECK_EQUAL((uintptr_t)result, WAIT_FAILED);
	CHECK_EQUAL(error_of(SetEvent(events[0])), ERROR_INVALID_HANDLE);
	CHECK_EQUAL(WaitForMultipleObjects(0, events, TRUE, 0), WAIT_FAILED);
	CHECK_EQUAL(error_of(CreateEventA(NULL, TRUE, TRUE, "name") != NULL), ERROR_NOT_SUPPORTED);
	CU_ASSERT(CloseHandle(events[1]));
}

static void the_neighbour_table_is_read_without_asking(void)
{
	SOCKADDR_INET remote = address_for(NOT_YET_KNOWN, 0);
	MIB_IPNET_ROW2 row = { .Address = remote };

	start();
	CHECK_EQUAL(GetIpNetEntry2(&row), ERROR_INVALID_PARAMETER);
	CHECK_EQUAL(GetBestInterfaceEx((SOCKADDR *)&remote, &row.InterfaceIndex), NO_ERROR);
	CHECK_EQUAL(row.InterfaceIndex, IFINDEX);
	CHECK_EQUAL(GetIpNetEntry2(&row), ERROR_NOT_FOUND);
	CHECK_EQUAL(ResolveIpNetEntry2(&row, NULL), NO_ERROR);
	CU_ASSERT(row.State == NlnsReachable && row.PhysicalAddressLength == 6);
	CHECK_EQUAL(row.PhysicalAddress[5], 3);

	row.Address = address_for(IBAT_CAUSE_PENDING, 0);
	CHECK_EQUAL(GetIpNetEntry2(&row), NO_ERROR);
	CU_ASSERT(row.State == NlnsIncomplete && !row.PhysicalAddressLength);
	row.Address = address_for(IBAT_CAUSE_NO_NEIGHBOUR, 0);
	CHECK_EQUAL(ResolveIpNetEntry2(&row, NULL), ERROR_BAD_NET_NAME);
	CU_ASSERT(row.State == NlnsUnreachable && row.IsUnreachable);

	CHECK_EQUAL(ConvertInterfaceIndexToLuid(IFINDEX + 1, &row.InterfaceLuid), NO_ERROR);
	CHECK_EQUAL(GetIpNetEntry2(&row), ERROR_FILE_NOT_FOUND);
	CHECK_EQUAL(ResolveIpNetEntry2(&row, NULL), ERROR_NOT_FOUND);
	stop();
}

static HRESULT resolve_path(uint32_t order, DWORD timeout_ms)
{
	SOCKADDR_INET source = address_for(1, 0), destination = address_for(order, 0);
	IBAT_PATH_BLOB path;

	return IbatResolvePath((SOCKADDR *)&source, (SOCKADDR *)&destination, &path, timeout_ms);
}

static void a_timeout_of_zero_is_one_whole_attempt(void)
{
	start();
	CHECK_EQUAL(resolve_path(IBAT_CAUSE_NO_NEIGHBOUR, 0),
		    HRESULT_FROM_WIN32(ERROR_BAD_NET_NAME));
	CHECK_EQUAL(resolve_path(IBAT_CAUSE_PENDING, 0), E_PENDING);
	CHECK_EQUAL(resolve_path(IBAT_CAUSE_PENDING, INFINITE), S_OK);
	CHECK_EQUAL(resolve_path(IBAT_CAUSE_NO_NEIGHBOUR, TIMEOUT_MS), E_PENDING);
	stop();
}

UNIT_MAIN(TEST(a_child_finds_its_parents_requests_aborted),
	  TEST(a_request_is_pending_until_it_is_answered),
	  TEST(many_requests_each_get_their_own_answer), TEST(some_requests_are_complete_at_once),
	  TEST(a_program_built_before_events_never_sees_a_pending_request),
	  TEST(a_cancelled_request_leaves_its_buffers_alone), TEST(events_behave_as_on_windows),
	  TEST(the_neighbour_table_is_read_without_asking),
	  TEST(a_timeout_of_zero_is_one_whole_attempt))
