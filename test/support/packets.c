// SPDX-License-Identifier: MIT
#include "test/support/packets.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "common/address.h"

struct bytes hex(const char *digits)
{
	struct bytes bytes = { .length = 0 };

	while (*(digits += strspn(digits, " "))) {
		char pair[] = { digits[0], digits[1], 0 }, *end;

		bytes.data[bytes.length++] = (uint8_t)strtoul(pair, &end, 16);
		REQUIRE(end == pair + 2);
		digits += 2;
	}
	return bytes;
}

struct bytes joined(struct bytes head, struct bytes tail)
{
	REQUIRE(head.length + tail.length <= sizeof(head.data));
	memcpy(head.data + head.length, tail.data, tail.length);
	head.length += tail.length;
	return head;
}

struct bytes random_bytes(uint64_t *seed, size_t length)
{
	struct bytes bytes = { .length = length };

	for (size_t i = 0; i < length; i++)
		bytes.data[i] = (uint8_t)unit_random(seed);
	return bytes;
}

static void put16(uint8_t *field, size_t value)
{
	field[0] = (uint8_t)(value >> 8);
	field[1] = (uint8_t)value;
}

/* RFC 1071, the slow way. */
static size_t checksum(size_t sum, const uint8_t *data, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? data[i] : (size_t)data[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return ~sum & 0xffff;
}

struct bytes icmp6_packet(const char *source, const char *destination, struct bytes message)
{
	struct bytes packet = hex("60000000 0000 3a ff");

	put16(packet.data + 4, message.length);
	memcpy(packet.data + 8, test_ip(source).raw, 16);
	memcpy(packet.data + 24, test_ip(destination).raw, 16);
	packet.length = 40;
	packet = joined(packet, message);
	put16(packet.data + 42,
	      checksum(IPPROTO_ICMPV6 + message.length, packet.data + 8, packet.length - 8));
	return packet;
}

struct bytes udp4_packet(const char *source, const char *destination, uint16_t source_port,
			 uint16_t destination_port, struct bytes payload)
{
	struct bytes packet = hex("4500 0000 0001 0000 40 11 0000");
	size_t sum;

	packet.length = 28;
	packet = joined(packet, payload);
	put16(packet.data + 2, packet.length);
	memcpy(packet.data + 12, test_ip(source).raw + 12, 4);
	memcpy(packet.data + 16, test_ip(destination).raw + 12, 4);
	put16(packet.data + 10, checksum(0, packet.data, 20));
	put16(packet.data + 20, source_port);
	put16(packet.data + 22, destination_port);
	put16(packet.data + 24, packet.length - 20);
	sum = checksum(IPPROTO_UDP + packet.length - 20, packet.data + 12, packet.length - 12);
	put16(packet.data + 26, sum ? sum : 0xffff);
	return packet;
}

struct bytes dhcp_packet(const char *start, const char *chaddr, const char *options)
{
	struct bytes message = hex(start);

	message.length = 28;
	message = joined(message, hex(chaddr));
	message.length = 236;
	message = joined(joined(message, hex("63825363")), hex(options));
	if (message.length < 300)
		message.length = 300;
	if (message.data[0] == 1)
		return udp4_packet("0.0.0.0", "255.255.255.255", 68, 67, message);
	return udp4_packet("192.0.2.9", "255.255.255.255", 67, 68, message);
}

void packets_check(const uint8_t *actual, size_t length, struct bytes expected, const char *file,
		   unsigned int line)
{
	size_t same = 0;
	char what[32];

	unit_check_equal((intmax_t)length, (intmax_t)expected.length, "the length", file, line);
	if (length != expected.length)
		return;
	while (same < length && actual[same] == expected.data[same])
		same++;
	snprintf(what, sizeof(what), "byte %zu", same);
	if (same < length)
		unit_check_equal(actual[same], expected.data[same], what, file, line);
}
