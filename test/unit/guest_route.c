// SPDX-License-Identifier: MIT
#include "provider/wire/guest_route.h"

#include <errno.h>

#include "test/support/unit.h"

static struct guest_routes routes;

static bool goes_via(const char *destination, const char *gateway)
{
	const struct ibat_ip ip = test_ip(destination);
	const struct guest_route *route = guest_routes_find(&routes, &ip);

	return route ? !strcmp(ip_text(&route->gateway).chars, gateway) : !*gateway;
}

static void the_longest_prefix_of_the_family_wins(void)
{
	REQUIRE(!guest_routes_parse(" 10.0.0.0/9 via 192.0.2.1,10.1.2.3/32  via\t192.0.2.2 , "
				    "::/0 via fe80::1 10.1.0.9/16 via fe80::3,",
				    &routes));
	CU_ASSERT(goes_via("10.127.0.1", "192.0.2.1"));
	CU_ASSERT(goes_via("10.128.0.1", ""));
	CU_ASSERT(goes_via("10.1.2.3", "192.0.2.2"));
	CU_ASSERT(goes_via("10.1.2.4", "fe80::3"));
	CU_ASSERT(goes_via("2001:db8::1", "fe80::1"));
}

static void anything_else_is_refused(void)
{
	static const char *const texts[] = {
		"10.0.0.0/8",
		"10.0.0.0 via 192.0.2.1",
		"10.0.0.0/33 via 192.0.2.1",
		"::/129 via fe80::1",
		"10.0.0.0/-1 via 192.0.2.1",
		"10.0.0.0/8 via 0.0.0.0",
		"10.0.0.0/8 via 224.0.0.1",
		"10.0.0.0/8 via 192.0.2.1 x",
		"10.0.0/8 via 192.0.2.1",
	};
	char many[1024] = "";

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		CHECK_EQUAL(guest_routes_parse(texts[i], &routes), -EINVAL);
	for (int i = 0; i <= GUEST_ROUTES_MAX; i++) {
		CHECK_EQUAL(guest_routes_parse(many, &routes), 0);
		snprintf(many + strlen(many), sizeof(many) - strlen(many), "::/%d via ::9,", i);
	}
	CHECK_EQUAL(guest_routes_parse(many, &routes), -EINVAL);
}

UNIT_MAIN(TEST(the_longest_prefix_of_the_family_wins), TEST(anything_else_is_refused))
