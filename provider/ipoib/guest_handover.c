// SPDX-License-Identifier: MIT
#include "provider/ipoib/guest_handover.h"

#include <sys/param.h>

#include "provider/ipoib/nic_guest_learn.h"

struct saved_claim {
	struct ibat_ip ip; /* an address, or a group */
	struct ibat_mac mac;
	uint16_t evidence;
};

void guests_save(const struct nic *nic, struct handover_writer *writer)
{
	for (size_t kind = 0; kind < CLAIM_KINDS; kind++) {
		const struct guest_claim *claim = nic->guests.table.claims[kind];

		for (; claim; claim = claim->hh.next) {
			struct saved_claim saved = { claim->key.ip, claim->guest->mac,
						     (uint16_t)claim->evidence };

			handover_put(writer, HANDOVER_GUEST_CLAIM, &saved, sizeof(saved));
		}
	}
}

void guests_restore(struct nic *nic, struct handover_section adapter)
{
	HANDOVER_FOREACH(section, adapter, HANDOVER_GUEST_CLAIM) {
		struct saved_claim saved;

		handover_read(section, &saved, sizeof(saved));
		if (ip_is_multicast(&saved.ip))
			guest_take_group(nic, &saved.mac, &saved.ip);
		else
			guest_take_address(nic, &saved.mac, &saved.ip,
					   MIN(saved.evidence, EVIDENCE_NEIGHBOUR));
	}
}
