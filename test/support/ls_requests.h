/* SPDX-License-Identifier: MIT */
/* Path queries as Linux's ib_sa sends them to its local service. */
#ifndef TEST_SUPPORT_LS_REQUESTS_H
#define TEST_SUPPORT_LS_REQUESTS_H

#include "provider/acm/ls_message.h"

union ls_bytes {
	struct nlmsghdr header;
	uint8_t raw[512];
};

/* It has the optional attributes that the query's flags name. */
union ls_bytes ls_request_bytes(const struct ls_request *request);
void ls_bytes_append(union ls_bytes *bytes, uint16_t type, const void *value, size_t size);

#endif
