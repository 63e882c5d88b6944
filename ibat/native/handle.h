/* SPDX-License-Identifier: MIT */
#ifndef IBAT_NATIVE_HANDLE_H
#define IBAT_NATIVE_HANDLE_H

#include "ibat/client/channel.h"

struct ibat {
	struct channel channel;
	char directory[]; /* fixed when opened, whatever the environment says later */
};

#endif
