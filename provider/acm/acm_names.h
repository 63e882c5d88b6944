/* SPDX-License-Identifier: MIT */
/* Turns the host names in a request into addresses, without holding up the control thread. */
#ifndef PROVIDER_ACM_ACM_NAMES_H
#define PROVIDER_ACM_ACM_NAMES_H

#include "provider/acm/acm_message.h"
#include "provider/adapter/adapter_set.h"

#define ACM_NAME_LOOKUPS_MAX 64
#define ACM_NAME_LOOKUPS_PER_USER_MAX 32

struct name_lookup;

/* Embedded, zeroed, by its owner, who sets the first field. */
struct acm_names {
	struct adapter_set *set;
	struct name_lookup *lookups; /* cancelled ones too, until their threads are done */
};

typedef void name_callback(void *context, enum acm_status status);

/*
 * Fills in the question's addresses, with those of its names that an endpoint can use. done is
 * never called from here. NULL past the limit.
 */
struct name_lookup *acm_names_look_up(struct acm_names *names, uid_t user,
				      struct acm_question *question, name_callback *done,
				      void *context);
void name_lookup_cancel(struct name_lookup *lookup);

/* Does not wait for a slow name server. */
void acm_names_clear(struct acm_names *names);

#endif
