/* SPDX-License-Identifier: MIT */
/*
 * Asks a whole link, by ARP or ND, who has an address. Linux's neighbour table keeps only one
 * answer, so it cannot show a duplicate.
 */
#ifndef IBAT_IBATCTL_ADDRESS_CENSUS_H
#define IBAT_IBATCTL_ADDRESS_CENSUS_H

#include <ifaddrs.h>

#include "common/address.h"

#define CENSUS_HOLDERS_MAX 2

struct census_question {
	struct ibat_ip ip;
	bool ours;
	/* The first that answered, by MAC or on IPoIB by GID. None is a port of this node. */
	struct address_text holders[CENSUS_HOLDERS_MAX];
	size_t holder_count;

	const struct ifaddrs *link, *source;
};

struct census {
	struct census_question *questions;
	size_t count;

	struct ifaddrs *interfaces;
	int arp_fd, nd_fd, timer_fd;
};

/* -EPERM without CAP_NET_RAW. Close the census after a failure too. */
int census_open(struct census *census);
void census_close(struct census *census);

/* Adds a question, unless the address is in none of the interface's subnets. 0 or -ENOMEM. */
int census_add(struct census *census, const char *interface, const struct ibat_ip *ip);

/* Adds one for each address of the interface, including those that failed IPv6's own test. */
int census_add_own(struct census *census, const char *interface);

/* Whether this namespace has such an interface with that address. */
bool census_interface_has(const struct census *census, const char *interface,
			  const struct ibat_ip *ip);

/* Sends the questions, and collects answers until wait_ms after the last. */
void census_take(struct census *census, unsigned int wait_ms);

#endif
