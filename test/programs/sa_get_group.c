// SPDX-License-Identifier: MIT
/* sa_get_group DEVICE MGID: prints a group's MLID. It asks with Get, for which saquery has no
 * option. */
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_MS 3000

int main(int argc, char **argv)
{
	struct umad_sa_mcmember_record record = { 0 };
	int port, agent, length = sizeof(struct umad_sa_packet);
	struct umad_sa_packet *mad;
	umad_port_t attr;
	void *umad;

	if (argc != 3 || inet_pton(AF_INET6, argv[2], record.mgid) != 1)
		errx(2, "usage: sa_get_group DEVICE MGID");
	port = umad_open_port(argv[1], 1);
	agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	umad = calloc(1, umad_size() + sizeof(*mad));
	if (agent < 0 || !umad || umad_get_port(argv[1], 1, &attr))
		errx(1, "cannot open %s", argv[1]);

	mad = umad_get_mad(umad);
	mad->mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION,
		.method = UMAD_METHOD_GET,
		.attr_id = htobe16(UMAD_SA_ATTR_MCMEMBER_REC),
	};
	mad->comp_mask = htobe64(UMAD_SA_MCM_COMP_MASK_MGID);
	memcpy(mad->data, &record, sizeof(record));
	umad_set_addr(umad, (int)attr.sm_lid, 1, (int)attr.sm_sl, (int)UMAD_QKEY);
	if (umad_send(port, agent, umad, length, TIMEOUT_MS, 0) ||
	    umad_recv(port, umad, &length, -1) < 0)
		err(1, "cannot ask the SA");
	if (umad_status(umad))
		errx(1, "%s", strerror(umad_status(umad)));
	if (mad->mad_hdr.status)
		errx(1, "the SA's status is %#x", be16toh(mad->mad_hdr.status));

	memcpy(&record, mad->data, sizeof(record));
	printf("MLID %u\n", be16toh(record.mlid));
	free(umad);
	return 0;
}
