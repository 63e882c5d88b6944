/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_REGISTRY_DISK_H
#define PROVIDER_REGISTRY_DISK_H

#include "common/recode.h"
#include "provider/base/why.h"

/*
 * Replaces the file, or the one it links to, whole or not at all, keeping its mode and owner.
 * Refuses if it exists and no longer holds what was expected. Waits for the disk.
 */
int disk_replace(const char *path, const struct bytes *expected, const struct bytes *bytes,
		 struct why *why);

#endif
