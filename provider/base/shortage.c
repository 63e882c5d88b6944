// SPDX-License-Identifier: MIT
#include "provider/base/shortage.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define SPARE 4

bool descriptors_to_spare(void)
{
	int fds[SPARE], count = 0;

	while (count < SPARE && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;
	for (int i = 0; i < count; i++)
		close(fds[i]);
	return count == SPARE;
}
