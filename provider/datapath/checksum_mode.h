/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_DATAPATH_CHECKSUM_MODE_H
#define PROVIDER_DATAPATH_CHECKSUM_MODE_H

/* The values of SendChksum and RecvChksum. */
enum checksum_mode {
	CHECKSUM_BY_HOST = 0,
	CHECKSUM_OFFLOADED = 1,
	CHECKSUM_BYPASSED = 2,
};

#endif
