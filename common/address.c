// SPDX-License-Identifier: MIT
#include "common/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct address_text mac_text(const struct ibat_mac *mac)
{
	const uint8_t *raw = mac->raw;
	struct address_text text;

	snprintf(text.chars, sizeof(text.chars), "%02x:%02x:%02x:%02x:%02x:%02x", raw[0], raw[1],
		 raw[2], raw[3], raw[4], raw[5]);
	return text;
}

struct address_text gid_text(const struct ibat_gid *gid)
{
	struct address_text text;

	inet_ntop(AF_INET6, gid->raw, text.chars, sizeof(text.chars));
	return text;
}

struct address_text ip_text(const struct ibat_ip *ip)
{
	struct address_text text;

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, ip->raw + 12, text.chars, sizeof(text.chars));
	else
		inet_ntop(AF_INET6, ip->raw, text.chars, sizeof(text.chars));
	return text;
}

struct address_text guid_text(ibat_be64 guid)
{
	struct address_text text;

	snprintf(text.chars, sizeof(text.chars), "0x%016" PRIx64, be64toh(guid));
	return text;
}

int mac_parse(const char *text, struct ibat_mac *mac)
{
	for (size_t i = 0; i < sizeof(mac->raw); i++, text += 2) {
		if (i && (*text == ':' || *text == '-'))
			text++;
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
			return -EINVAL;
		mac->raw[i] = (uint8_t)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	}
	return *text ? -EINVAL : 0;
}

int gid_parse(const char *text, struct ibat_gid *gid)
{
	return inet_pton(AF_INET6, text, gid->raw) == 1 ? 0 : -EINVAL;
}

int ip_parse(const char *text, struct ibat_ip *ip)
{
	ibat_be32 v4;

	if (inet_pton(AF_INET, text, &v4) == 1) {
		*ip = ip_from_v4(v4);
		return 0;
	}
	return inet_pton(AF_INET6, text, ip->raw) == 1 ? 0 : -EINVAL;
}
