/* SPDX-License-Identifier: MIT */
/* A shortage of descriptors, memory or disk passes, so nothing may be concluded from it. */
#ifndef PROVIDER_BASE_SHORTAGE_H
#define PROVIDER_BASE_SHORTAGE_H

#include <errno.h>
#include <stdbool.h>

#define SHORTAGE_RETRY_MSEC 1000

static inline bool is_shortage(int err)
{
	return err == -EMFILE || err == -ENFILE || err == -ENOMEM || err == -ENOSPC ||
	       err == -EDQUOT;
}

/*
 * Whether a few more descriptors can be opened now. It is for calls that would hide the lack, or
 * lose something by it: libibverbs then lists no devices, and recvmsg() discards what was passed.
 */
bool descriptors_to_spare(void);

#endif
