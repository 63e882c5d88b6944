// SPDX-License-Identifier: MIT
/* ibat-bw's receiver tells the bytes that were sent from others, whatever the checksums say. */
#include "test/support/unit.h"
#include "tools/bw/traffic.h"

#define SIZE 2044
#define PAYLOAD (SIZE - 52)

static struct traffic source, sink;
static uint8_t frame[sizeof(struct frame_header) + SIZE], earlier[sizeof(frame)];

static void begin(bool verify_all)
{
	const struct ibat_mac mac = { { 2 } };

	memset(&sink, 0, sizeof(sink));
	sink.verify_all = verify_all;
	traffic_init(&source, ROLE_SOURCE, SIZE, false, &mac, &mac);
	traffic_init(&sink, ROLE_SINK, SIZE, false, &mac, &mac);
}

static void read_frame(void)
{
	CHECK_EQUAL(source.port.read(&source.port, frame, sizeof(frame)), sizeof(frame));
}

static void write_frame(void)
{
	sink.port.write(&sink.port, &(struct iovec){ frame, sizeof(frame) }, 1);
}

static void a_sample_is_compared_and_loss_is_no_fault(void)
{
	begin(false);
	for (int i = 0; i < 2 * VERIFY_INTERVAL; i++) {
		read_frame();
		read_frame();
		write_frame();
	}
	CHECK_EQUAL(sink.bytes, 2 * VERIFY_INTERVAL * PAYLOAD);
	CHECK_EQUAL(sink.verified_bytes, 2 * PAYLOAD);
	CHECK_EQUAL(sink.corrupt_frames, 0);
}

static void changed_and_stale_payloads_are_found(void)
{
	begin(true);
	read_frame();
	memcpy(earlier, frame, sizeof(frame));
	frame[sizeof(frame) - 1] ^= 1;
	write_frame();
	CHECK_EQUAL(sink.corrupt_frames, 1);

	read_frame();
	memcpy(frame + sizeof(frame) - PAYLOAD, earlier + sizeof(frame) - PAYLOAD, PAYLOAD);
	write_frame();
	CHECK_EQUAL(sink.corrupt_frames, 2);

	read_frame();
	frame[offsetof(struct virtio_net_hdr, flags)] = 0;
	write_frame();
	CHECK_EQUAL(sink.corrupt_frames, 3);
	CHECK_EQUAL(sink.verified_bytes, 0);
}

UNIT_MAIN(TEST(a_sample_is_compared_and_loss_is_no_fault),
	  TEST(changed_and_stale_payloads_are_found))
