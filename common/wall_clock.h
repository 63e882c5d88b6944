/* SPDX-License-Identifier: MIT */
#ifndef COMMON_WALL_CLOCK_H
#define COMMON_WALL_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Since 1970. For people to read, not for measuring. */
static inline uint64_t wall_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

#endif
