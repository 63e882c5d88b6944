/* SPDX-License-Identifier: MIT */
/*
 * The packet thread's part in carrying guests. Nothing on the link says which guest a packet is
 * for, so its destination address decides, by a table that the control thread keeps.
 */
#ifndef PROVIDER_DATAPATH_GUESTS_H
#define PROVIDER_DATAPATH_GUESTS_H

#include "provider/datapath/datapath_private.h"

/* The MAC that a unicast packet from the link is delivered to. */
struct ibat_mac guest_destination(struct datapath *datapath, const struct ibat_ip *ip);

/* Whether the outgoing frame, which is a guest's, may go on. Notes the address that it is from. */
bool guest_frame_admit(struct datapath *datapath);

#endif
