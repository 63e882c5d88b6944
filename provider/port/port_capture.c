// SPDX-License-Identifier: MIT
#include "provider/port/port_capture.h"

#include "provider/capture/capture.h"
#include "provider/wire/sa_mad.h"

void port_capture_mad(struct capture *capture, const struct port_identity *identity,
		      const struct port_attr *attr, const struct umad_sa_packet *mad, size_t length)
{
	struct umad_sa_packet segment;
	int pkey_index;

	if (!capture || !capture_on(capture))
		return;
	pkey_index = port_attr_find_pkey(attr, PKEY_DEFAULT);
	for (size_t i = 0; i < sa_mad_segment_count(length); i++) {
		bool reply;

		sa_mad_segment(mad, length, i, &segment);
		reply = segment.mad_hdr.method & UMAD_METHOD_RESP_MASK;
		capture_mad(capture, identity->port_guid,
			    &(struct ud_packet){
				    .sl = attr->sm_sl,
				    .slid = reply ? attr->sm_lid : attr->lid,
				    .dlid = reply ? attr->lid : attr->sm_lid,
				    .pkey = pkey_index < 0 ? PKEY_DEFAULT : attr->pkeys[pkey_index],
				    .qkey = UMAD_QKEY,
				    .source_qpn = QPN_GSI,
				    .destination_qpn = QPN_GSI,
				    .payload = (const uint8_t *)&segment,
				    .length = sizeof(segment),
			    });
	}
}
