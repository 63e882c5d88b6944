// SPDX-License-Identifier: MIT
#include "provider/port/port_capture.h"

#include <infiniband/umad_sa.h>
#include <sys/param.h>

#include "provider/capture/capture.h"

void port_capture_mad(struct capture *capture, const struct port_identity *identity,
		      const struct port_attr *attr, const struct umad_sa_packet *mad, size_t length)
{
	/* On the wire a MAD is always whole, however little of it the kernel hands over. */
	struct umad_sa_packet whole = { 0 };
	int pkey_index;
	bool reply;

	if (!capture || !capture_on(capture))
		return;
	memcpy(&whole, mad, MIN(length, sizeof(whole)));
	reply = whole.mad_hdr.method & UMAD_METHOD_RESP_MASK;
	pkey_index = port_attr_find_pkey(attr, PKEY_DEFAULT);
	capture_mad(capture, identity->port_guid,
		    &(struct ud_packet){
			    .sl = attr->sm_sl,
			    .slid = reply ? attr->sm_lid : attr->lid,
			    .dlid = reply ? attr->lid : attr->sm_lid,
			    .pkey = pkey_index < 0 ? PKEY_DEFAULT : attr->pkeys[pkey_index],
			    .qkey = UMAD_QKEY,
			    .source_qpn = QPN_GSI,
			    .destination_qpn = QPN_GSI,
			    .payload = (const uint8_t *)&whole,
			    .length = sizeof(whole),
		    });
}
