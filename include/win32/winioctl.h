/* SPDX-License-Identifier: MIT */
#ifndef IBAT_WIN32_WINIOCTL_H
#define IBAT_WIN32_WINIOCTL_H

#define FILE_DEVICE_UNKNOWN 0x22
#define METHOD_BUFFERED 0
#define FILE_ANY_ACCESS 0

#define CTL_CODE(type, function, method, access) \
	((type) << 16 | (access) << 14 | (function) << 2 | (method))

#endif
