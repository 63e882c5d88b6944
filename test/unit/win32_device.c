// SPDX-License-Identifier: MIT
/* What test/lab/device.sh cannot reach: rare failures, many adapters or none, and misuse. */
#define IBAT_IOCTL_VERSION 6
#include <iba/ib_at_ioctl.h>
#include <iba/ibat.h>
#include <iba/ibat_ex.h>
#include <iphlpapi.h>
#include <pthread.h>

#include "common/address.h"
#include "test/support/fake_provider.h"
#include "test/support/unit.h"

#define MANY 40

static uint32_t adapter_count;
static pid_t provider;
static HANDLE device;

/* A lookup fails with the cause in the last byte of its destination. */
static void serve(const struct fake_request *request)
{
	const struct ibat_query *query = &request->query;
	enum ibat_cause cause = query->mac.raw[5] | query->destination.raw[15];
	struct ibat_path path = { .record.dlid = 0x1212, .mac = { { 2, 0, 0, 0, 0, 9 } } };
	struct ibat_adapter adapters[MANY] = { 0 };
	struct ibat_address addresses[MANY] = { 0 };

	for (uint32_t i = 0; i < MANY; i++) {
		adapters[i] = (struct ibat_adapter){ .number = i, .port_guid = i + 1 };
		addresses[i] = (struct ibat_address){ .adapter = i, .ip = ip_from_v4(i + 1) };
	}
	if (request->header.operation == OP_ADAPTERS)
		fake_reply_list(request, adapters, adapter_count, sizeof(*adapters));
	else if (request->header.operation == OP_ADDRESSES)
		fake_reply_list(request, addresses, adapter_count, sizeof(*addresses));
	else
		fake_reply(request, cause, &path, cause ? 0 : sizeof(path));
}

static HANDLE open_named(LPCWSTR name)
{
	return CreateFileW(name, MAXIMUM_ALLOWED, 0, NULL, OPEN_EXISTING, 0, NULL);
}

static void start(uint32_t adapters)
{
	adapter_count = adapters;
	provider = fake_provider_start(serve);
	device = open_named(IBAT_WIN32_NAME);
	REQUIRE(device != INVALID_HANDLE_VALUE);
}

static void stop(void)
{
	CU_ASSERT(CloseHandle(device));
	fake_provider_kill(provider);
}

/* The number of bytes returned, or the error negated. */
static int control(HANDLE handle, DWORD code, void *input, DWORD input_length, void *output,
		   DWORD output_length)
{
	DWORD returned = 99;

	if (DeviceIoControl(handle, code, input, input_length, output, output_length, &returned,
			    NULL))
		return (int)returned;
	CHECK_EQUAL(returned, 0);
	return -(int)GetLastError();
}

static int ask_for_ports(HANDLE handle)
{
	IOCTL_IBAT_PORTS_OUT ports;

	return control(handle, IOCTL_IBAT_PORTS, &(ULONG){ 5 }, 4, &ports, sizeof(ports));
}

static SOCKADDR_IN ending_in(uint32_t byte)
{
	return (SOCKADDR_IN){ .sin_family = AF_INET, .sin_addr.s_addr = htonl(0xc0000200 | byte) };
}

static void every_cause_has_its_documented_error(void)
{
	static const struct {
		enum ibat_cause cause;
		int by_mac, query_path;
		HRESULT resolve;
	} rows[] = {
		{ IBAT_CAUSE_INVALID, 87, 87, E_INVALIDARG },
		{ IBAT_CAUSE_UNSUPPORTED, 1, 1, (HRESULT)0x80070001 },
		{ IBAT_CAUSE_DENIED, 5, 5, (HRESULT)0x80070005 },
		{ IBAT_CAUSE_LIMIT, 1450, 1450, (HRESULT)0x800705aa },
		{ IBAT_CAUSE_SYSTEM, 31, 31, (HRESULT)0x8007001f },
		{ IBAT_CAUSE_NOT_LOCAL, 1168, 59, (HRESULT)0x80070490 },
		{ IBAT_CAUSE_LINK_DOWN, 87, 1231, (HRESULT)0x800704cf },
		{ IBAT_CAUSE_UNKNOWN_PEER, 87, 1232, (HRESULT)0x800704d0 },
		{ IBAT_CAUSE_NO_NEIGHBOUR, 67, 67, (HRESULT)0x80070043 },
		{ IBAT_CAUSE_SA_SILENT, 121, 121, (HRESULT)0x80070079 },
		{ IBAT_CAUSE_SA_REFUSED, 1232, 1232, (HRESULT)0x800704d0 },
		{ IBAT_CAUSE_NO_SA, 1232, 1232, (HRESULT)0x800704d0 },
		{ IBAT_CAUSE_NO_GID, 1232, 1232, (HRESULT)0x800704d0 },
		{ IBAT_CAUSE_CANCELLED, 1231, 1231, (HRESULT)0x800704cf },
	};
	IOCTL_IBAT_MAC_TO_PATH_IN input = { .Version = 5, .PortGuid = 1 };
	SOCKADDR_IN source = ending_in(1), destination;
	IBAT_PATH_BLOB path;

	start(1);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		input.DestMac[5] = (UCHAR)rows[i].cause;
		destination = ending_in(rows[i].cause);
		CHECK_EQUAL(control(device, IOCTL_IBAT_MAC_TO_PATH, &input, 24, &path, 64),
			    -rows[i].by_mac);
		CHECK_EQUAL(IbatQueryPath((SOCKADDR *)&source, (SOCKADDR *)&destination, &path),
			    HRESULT_FROM_WIN32(rows[i].query_path));
		CHECK_EQUAL(IbatResolve((SOCKADDR *)&source, (SOCKADDR *)&destination, &path),
			    rows[i].resolve);
	}
	input.Version = 6;
	input.DestMac[5] = IBAT_CAUSE_DENIED;
	CHECK_EQUAL(control(device, IOCTL_IBAT_REMOVE_REMOTE_MAC, &input, 24, &path, 4), -5);
	stop();
}

static void with_no_adapter_ports_gives_one_zeroed_record(void)
{
	IOCTL_IBAT_PORTS_OUT ports[2];
	const ULONG expected[8] = { 32 };

	start(0);
	memset(ports, 0xff, sizeof(ports));
	CHECK_EQUAL(control(device, IOCTL_IBAT_PORTS, &(ULONG){ 5 }, 4, ports, sizeof(ports)), 32);
	CU_ASSERT(!memcmp((void *)ports, expected, sizeof(expected)));
	stop();
}

static void check_list(DWORD code, ULONG version, DWORD shortest, DWORD overhead, DWORD item)
{
	IOCTL_IBAT_IP_ADDRESSES_IN input = { .Version = version };

	for (DWORD length = shortest; length < overhead + item * (MANY + 2); length += 3) {
		DWORD fitting = min(1 + (length - shortest) / item, MANY);
		ULONG *output = malloc(length);

		REQUIRE(output);
		CHECK_EQUAL(control(device, code, &input, code == IOCTL_IBAT_PORTS ? 4 : 16, output,
				    length),
			    overhead + item * fitting);
		CHECK_EQUAL(output[0], overhead + item * MANY);
		CHECK_EQUAL(output[1], fitting);
		free(output);
	}
}

static void lists_are_cut_short_at_any_length(void)
{
	start(MANY);
	check_list(IOCTL_IBAT_PORTS, 5, 32, 8, 24);
	check_list(IOCTL_IBAT_IP_ADDRESSES, 5, 28, 11, 17);
	check_list(IOCTL_IBAT_IP_ADDRESSES, 6, 36, 8, 28);
	stop();
}

static void input_and_output_may_be_one_unaligned_buffer(void)
{
	IOCTL_IBAT_IP_ADDRESSES_IN port = { .Version = 6, .PortGuid = 3 };
	IOCTL_IBAT_MAC_TO_PATH_IN peer = { .Version = 5, .PortGuid = 1 };
	UCHAR storage[101] IBAT_ALIGN8, *buffer = storage + 1;

	start(MANY);
	memcpy(buffer, &port, sizeof(port));
	CHECK_EQUAL(control(device, IOCTL_IBAT_IP_ADDRESSES, buffer, 16, buffer, 100), 36);
	CU_ASSERT(!memcmp(buffer + 12, &(uint32_t){ 3 }, 4));
	memcpy(buffer, &peer, sizeof(peer));
	CHECK_EQUAL(control(device, IOCTL_IBAT_MAC_TO_PATH, buffer, 24, buffer, 64), 64);
	CHECK_EQUAL(buffer[40], 0x12);
	CHECK_EQUAL(control(device, IOCTL_IBAT_MAC_TO_PATH, NULL, 24, buffer, 64), -87);
	CHECK_EQUAL(control(device, IOCTL_IBAT_MAC_TO_PATH, &peer, 24, NULL, 64), -87);
	stop();
}

static void handles_survive_misuse(void)
{
	HANDLE closed, reopened;

	start(1);
	closed = CreateFileA("\\\\.\\IBAT", 0, 0, NULL, OPEN_EXISTING, 0, NULL);
	CHECK_EQUAL(ask_for_ports(closed), 32);
	CU_ASSERT(CloseHandle(closed));
	reopened = open_named(IBAT_WIN32_NAME);

	const HANDLE wrong[] = { closed, NULL, INVALID_HANDLE_VALUE, (char *)device + 1, &closed };

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		CHECK_EQUAL(ask_for_ports(wrong[i]), -ERROR_INVALID_HANDLE);
		SetLastError(0);
		CU_ASSERT(!CloseHandle(wrong[i]));
		CHECK_EQUAL(GetLastError(), ERROR_INVALID_HANDLE);
	}
	CU_ASSERT(CloseHandle(reopened));
	CU_ASSERT(open_named(L"\\\\.\\ibat\x20ac") == INVALID_HANDLE_VALUE);
	CHECK_EQUAL(GetLastError(), ERROR_FILE_NOT_FOUND);
	CU_ASSERT(open_named(NULL) == INVALID_HANDLE_VALUE);
	stop();
}

static void handles_run_out_and_come_back(void)
{
	static HANDLE handles[65536];
	size_t count = 0;

	start(1);
	while (count < ARRAY_SIZE(handles) &&
	       (handles[count] = open_named(IBAT_WIN32_NAME)) != INVALID_HANDLE_VALUE)
		count++;
	CHECK_EQUAL(count + 1, 65536);
	CHECK_EQUAL(GetLastError(), ERROR_NO_SYSTEM_RESOURCES);
	CU_ASSERT(CloseHandle(handles[0]));
	handles[count] = open_named(IBAT_WIN32_NAME);
	CHECK_EQUAL(ask_for_ports(handles[count]), 32);
	CHECK_EQUAL(ask_for_ports(handles[0]), -ERROR_INVALID_HANDLE);
	while (count)
		REQUIRE(CloseHandle(handles[count--]));
	stop();
}

static void the_device_comes_and_goes_with_the_provider(void)
{
	start(1);
	fake_provider_kill(provider);
	CU_ASSERT(open_named(IBAT_WIN32_NAME) == INVALID_HANDLE_VALUE);
	CHECK_EQUAL(GetLastError(), ERROR_FILE_NOT_FOUND);
	CHECK_EQUAL(ask_for_ports(device), -ERROR_FILE_NOT_FOUND);
	provider = fake_provider_start(serve);
	CHECK_EQUAL(ask_for_ports(device), 32);
	stop();
}

static void *swap_last_error(void *unused)
{
	uintptr_t before = GetLastError();

	SetLastError(2);
	return (void *)before;
}

static void each_thread_has_its_own_last_error(void)
{
	pthread_t thread;
	void *seen;

	SetLastError(1);
	REQUIRE(!pthread_create(&thread, NULL, swap_last_error, NULL));
	pthread_join(thread, &seen);
	CU_ASSERT_PTR_NULL(seen);
	CHECK_EQUAL(GetLastError(), 1);
}

static void send_arp_minds_its_buffer(void)
{
	UCHAR mac[8] = { 0 };
	ULONG length = 5;

	start(1);
	CHECK_EQUAL(SendARP(ending_in(0).sin_addr.s_addr, 0, mac, &length), ERROR_BUFFER_OVERFLOW);
	length = sizeof(mac);
	CHECK_EQUAL(SendARP(ending_in(0).sin_addr.s_addr, 0, mac, &length), NO_ERROR);
	CHECK_EQUAL(length, 6);
	CHECK_EQUAL(mac[5], 9);
	CHECK_EQUAL(SendARP(ending_in(IBAT_CAUSE_NO_NEIGHBOUR).sin_addr.s_addr, 0, mac, &length),
		    67);
	CHECK_EQUAL(length, 0);
	CHECK_EQUAL(SendARP(0, 0, NULL, &length), ERROR_INVALID_PARAMETER);
	stop();
}

UNIT_MAIN(TEST(every_cause_has_its_documented_error),
	  TEST(with_no_adapter_ports_gives_one_zeroed_record),
	  TEST(lists_are_cut_short_at_any_length),
	  TEST(input_and_output_may_be_one_unaligned_buffer), TEST(handles_survive_misuse),
	  TEST(handles_run_out_and_come_back), TEST(the_device_comes_and_goes_with_the_provider),
	  TEST(each_thread_has_its_own_last_error), TEST(send_arp_minds_its_buffer))
