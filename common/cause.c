// SPDX-License-Identifier: MIT
#include "common/cause.h"

#include <errno.h>

#include "common/util.h"

static const struct {
	int number;
	const char *sentence;
} causes[] = {
	[IBAT_OK] = { 0, "success" },
	[IBAT_CAUSE_NO_PROVIDER] = { ECONNREFUSED, "the provider (ibatd) is not running" },
	[IBAT_CAUSE_INVALID] = { EINVAL, "the request is not valid" },
	[IBAT_CAUSE_UNSUPPORTED] = { EOPNOTSUPP, "the provider does not support the request" },
	[IBAT_CAUSE_DENIED] = { EACCES, "only root or the provider's own user may do that" },
	[IBAT_CAUSE_LIMIT] = { ENOBUFS, "a limit of the provider was reached" },
	[IBAT_CAUSE_NOT_FOUND] = { ENOENT, "there is no such key or value" },
	[IBAT_CAUSE_SYSTEM] = { EIO, "a system call failed" },
	[IBAT_CAUSE_UNKNOWN_PORT] = { ENODEV, "there is no such port or adapter" },
	[IBAT_CAUSE_NOT_LOCAL] = { EADDRNOTAVAIL, "no adapter has the source address" },
	[IBAT_CAUSE_OFF_LINK] = { ENETUNREACH, "the destination is not on an adapter's link" },
	[IBAT_CAUSE_LINK_DOWN] = { ENETDOWN, "the adapter's link is down" },
	[IBAT_CAUSE_UNKNOWN_PEER] = { ENXIO, "no known peer has that MAC address or GID" },
	[IBAT_CAUSE_NO_NEIGHBOUR] = { EHOSTDOWN, "the peer did not answer ARP or ND" },
	[IBAT_CAUSE_PENDING] = { EINPROGRESS, "the peer's address is still being resolved" },
	[IBAT_CAUSE_DEADLINE] = { ETIME, "the request's own timeout passed" },
	[IBAT_CAUSE_SA_SILENT] = { ETIMEDOUT, "the subnet administrator did not answer" },
	[IBAT_CAUSE_SA_REFUSED] = { EHOSTUNREACH, "the subnet administrator has no such path" },
	[IBAT_CAUSE_NO_SA] = { ENOLINK, "the link has no subnet administrator to ask" },
	[IBAT_CAUSE_NO_GID] = { ENODATA, "no entry of the port's GID table fits" },
	[IBAT_CAUSE_CANCELLED] = { ECANCELED, "the request was cancelled" },
};

/* A newer provider may send a cause that this client has never heard of. */
static enum ibat_cause known(enum ibat_cause cause)
{
	return (size_t)cause < ARRAY_SIZE(causes) ? cause : IBAT_CAUSE_SYSTEM;
}

int cause_errno(enum ibat_cause cause)
{
	return -causes[known(cause)].number;
}

enum ibat_cause cause_from_errno(int err)
{
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].number == -err)
			return (enum ibat_cause)i;
	return err == -ENOMEM ? IBAT_CAUSE_LIMIT : IBAT_CAUSE_SYSTEM;
}

const char *cause_sentence(enum ibat_cause cause)
{
	return causes[known(cause)].sentence;
}
