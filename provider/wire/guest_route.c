// SPDX-License-Identifier: MIT
#include "provider/wire/guest_route.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define ADDRESS_BITS 128
#define IPV4_MAPPED_BITS 96
#define SEPARATORS " \t,"

/* Returns how many characters the route took, or 0 if they are not one. */
static int parse_route(const char *text, struct guest_route *route)
{
	struct address_text network, gateway;
	unsigned long bits;
	char length[4];
	int used = 0;

	if (sscanf(text, "%47[^/ ]/%3[0-9] via %47[^" SEPARATORS "]%n", network.chars, length,
		   gateway.chars, &used) != 3 ||
	    ip_parse(network.chars, &route->network) || ip_parse(gateway.chars, &route->gateway) ||
	    ip_is_unspecified(&route->gateway) || ip_is_multicast(&route->gateway))
		return 0;
	bits = strtoul(length, NULL, 10) + (ip_is_v4(&route->network) ? IPV4_MAPPED_BITS : 0);
	route->bits = (uint8_t)bits;
	return bits <= ADDRESS_BITS ? used : 0;
}

int guest_routes_parse(const char *text, struct guest_routes *routes)
{
	routes->count = 0;
	while (*(text += strspn(text, SEPARATORS))) {
		int used = routes->count < GUEST_ROUTES_MAX
				   ? parse_route(text, &routes->routes[routes->count])
				   : 0;

		if (!used)
			return -EINVAL;
		routes->count++;
		text += used;
	}
	return 0;
}

static bool covers(const struct guest_route *route, const struct ibat_ip *ip)
{
	unsigned int whole = route->bits / 8, rest = route->bits % 8;

	return !memcmp(&route->network, ip, whole) && ip_is_v4(&route->network) == ip_is_v4(ip) &&
	       (!rest || !((route->network.raw[whole] ^ ip->raw[whole]) >> (8 - rest)));
}

const struct guest_route *guest_routes_find(const struct guest_routes *routes,
					    const struct ibat_ip *ip)
{
	const struct guest_route *best = NULL;

	for (const struct guest_route *route = routes->routes;
	     route < routes->routes + routes->count; route++)
		if ((!best || route->bits > best->bits) && covers(route, ip))
			best = route;
	return best;
}
