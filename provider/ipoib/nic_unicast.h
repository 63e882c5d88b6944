/* SPDX-License-Identifier: MIT */
/* Keeps the datapath's transmit entries and senders in step with the resolver's peers. */
#ifndef PROVIDER_IPOIB_NIC_UNICAST_H
#define PROVIDER_IPOIB_NIC_UNICAST_H

#include "provider/ipoib/nic_state.h"

void unicast_init(struct nic *nic);
/* Sends the frame, or holds it and looks for its path. */
void unicast_transmit(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		      size_t length);
void unicast_tx_entry_used(struct nic *nic, const struct tx_key *key);
void unicast_tx_entry_bulk(struct nic *nic, const struct tx_key *key);
/* That peer has broadcast a request for one of the host's addresses. */
void unicast_asked_by(struct nic *nic, const struct ibat_ip *ip,
		      const struct ipoib_address *address);
/* resolver_learn(), and then the frames that waited for this peer's MAC get their path. */
int unicast_learn(struct nic *nic, const struct ibat_ip *ip, const struct ipoib_address *address,
		  struct peer_origin origin, struct ibat_mac *mac);

#endif
