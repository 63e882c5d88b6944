// SPDX-License-Identifier: MIT
/*
 * ibat-sa-serial SECONDS GID...: asks the SA for paths one at a time, with nothing but libibumad
 * in the way, and prints how many it got a second.
 */
#include <err.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>

#include "provider/base/event_clock.h"
#include "provider/wire/sa_mad.h"

#define TIMEOUT_MS 5000
#define QP_GSI 1

struct asker {
	umad_port_t port;
	int fd, agent;
	uint32_t queries;
	void *buffer;
};

static void ask(struct asker *asker, const char *gid)
{
	struct ibat_gid sgid = gid_make(asker->port.gid_prefix, asker->port.port_guid);
	struct umad_sa_packet *mad = umad_get_mad(asker->buffer);
	struct path_spec spec = { 0 };
	struct sa_query query;
	struct sa_records records;
	int length = sizeof(*mad);

	if (gid_parse(gid, &spec.dgid))
		errx(2, "\"%s\" is not a GID", gid);
	query = sa_ask_path(&sgid, PKEY_DEFAULT, &spec);
	sa_mad_build(mad, &query, ++asker->queries);
	umad_set_addr(asker->buffer, (int)asker->port.sm_lid, QP_GSI, (int)asker->port.sm_sl,
		      (int)UMAD_QKEY);
	if (umad_send(asker->fd, asker->agent, asker->buffer, length, TIMEOUT_MS, 0) ||
	    umad_recv(asker->fd, asker->buffer, &length, TIMEOUT_MS) < 0 ||
	    sa_mad_read(mad, (size_t)length, &query, &records))
		errx(1, "the SA gave no path to %s", gid);
}

int main(int argc, char **argv)
{
	static struct asker asker;
	msec_t length = argc > 2 ? strtoul(argv[1], NULL, 10) * MSEC_PER_SEC : 0, start;

	if (!length)
		errx(2, "usage: ibat-sa-serial SECONDS GID...");
	asker.fd = umad_get_port(NULL, 0, &asker.port) ? -1 : umad_open_port(NULL, 0);
	if (asker.fd < 0)
		errx(1, "cannot open a port");
	asker.agent = umad_register(asker.fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	asker.buffer = umad_alloc(1, umad_size() + sizeof(struct umad_sa_packet));
	if (asker.agent < 0 || !asker.buffer)
		errx(1, "cannot send to the SA");

	for (start = monotonic_now(); monotonic_now() - start < length;)
		for (int i = 2; i < argc; i++)
			ask(&asker, argv[i]);
	printf("%.0f\n", (double)asker.queries * MSEC_PER_SEC / (double)(monotonic_now() - start));
	return umad_close_port(asker.fd);
}
