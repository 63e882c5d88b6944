/* SPDX-License-Identifier: MIT */
/*
 * The control side of the Ethernet view: it runs a datapath, translates ARP, ND and DHCP, holds
 * packets that wait for a path or a join, and follows the host's multicast groups.
 */
#ifndef PROVIDER_IPOIB_NIC_H
#define PROVIDER_IPOIB_NIC_H

#include "provider/ipoib/guest_state.h"
#include "provider/ipoib/nic_config.h"

struct nic;

int nic_open(const struct nic_config *config, struct nic **opened, struct why *why);
void nic_close(struct nic *nic);

/* The resolver is created with this backend, and then given to the NIC. */
struct neighbour_backend *nic_backend(struct nic *nic);
void nic_set_resolver(struct nic *nic, struct resolver *resolver);

/*
 * Call whenever the partition is up and anything may have changed. If something has, it binds the
 * link, attaches to the broadcast group, starts the datapath, and announces the host's addresses.
 */
int nic_up(struct nic *nic, const struct resolver_self *self, uint32_t ip_mtu, struct why *why);
void nic_down(struct nic *nic);

/* The host's interfaces, addresses or groups may have changed. */
void nic_follow_host(struct nic *nic);
/* Tells the peers of all its addresses, as on coming up. */
void nic_announce(struct nic *nic);
/* For a bond's new active member: the guests that another member knows are now behind this one. */
void nic_take_guests(struct nic *nic, const struct guest_state *former);

/* Takes in an ARP, ND or DHCP datagram as if the link had brought it. */
void nic_receive(struct nic *nic, const struct link_datagram *datagram);

const struct guest_state *nic_guests(const struct nic *nic);

/* Its own, the datapath's and the link's. */
void nic_counters(struct nic *nic, struct counter_sink *sink);

#endif
