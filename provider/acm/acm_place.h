/* SPDX-License-Identifier: MIT */
/* ibacm's place in the file system: its lock, its port files and its sockets. */
#ifndef PROVIDER_ACM_ACM_PLACE_H
#define PROVIDER_ACM_ACM_PLACE_H

#include <stdbool.h>

#include "provider/base/why.h"

/* librdmacm uses one, and ib_acme the other. */
#define ACM_SOCKETS 2

struct acm_place {
	int directory, lock;
	int sockets[ACM_SOCKETS]; /* listening, and not blocking */
};

/* -EADDRINUSE, with nothing of its touched, if ibacm is there. Until we leave, it cannot start. */
int acm_place_take(struct acm_place *place, const char *directory, struct why *why);
/* Whether other users can connect. librdmacm takes a failure to as a sign that there is no ibacm.
 */
void acm_place_admit(const struct acm_place *place, bool others);
void acm_place_leave(struct acm_place *place);

#endif
