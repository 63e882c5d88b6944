/* SPDX-License-Identifier: MIT */
/* Recognises packets that only WinOFED's IPoIB driver sends. */
#ifndef PROVIDER_IPOIB_NIC_WINOFED_H
#define PROVIDER_IPOIB_NIC_WINOFED_H

#include "provider/ipoib/nic_config.h"

/* Tells config's listener, if it has one, when the datagram is such a packet. */
void nic_winofed_inspect(const struct nic_config *config, const struct link_datagram *datagram);

#endif
