/* SPDX-License-Identifier: MIT */
/* A network that lies behind a guest, as the GuestRoutes setting names it. */
#ifndef PROVIDER_WIRE_GUEST_ROUTE_H
#define PROVIDER_WIRE_GUEST_ROUTE_H

#include "common/address.h"

#define GUEST_ROUTES_MAX 32

struct guest_routes {
	size_t count;
	struct guest_route {
		struct ibat_ip network;
		struct ibat_ip gateway;
		uint8_t bits; /* of all 128, so an IPv4 network has at least 96 */
	} routes[GUEST_ROUTES_MAX];
};

/* Reads "NETWORK/LENGTH via ADDRESS", or several of those between commas. 0 or -EINVAL. */
int guest_routes_parse(const char *text, struct guest_routes *routes);

/* The longest match, or NULL. */
const struct guest_route *guest_routes_find(const struct guest_routes *routes,
					    const struct ibat_ip *ip);

#endif
