// SPDX-License-Identifier: MIT
/*
 * record_use path LOCAL REMOTE: what ibat_path_from_record() finds for IbatQueryPath's record. It
 *	fails unless that is what a native lookup gives, and a record of another port is refused.
 * record_use route LOCAL REMOTE: the route of an rdma_cm_id with an event channel, given that
 *record.
 */
#include <iba/ibat.h>

#include <err.h>

#include <ibat/ibat.h>
#include <ibat/rdmacm.h>

#define MUST(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

static struct sockaddr *parse(const char *ip, struct sockaddr_storage *address)
{
	struct addrinfo *found;

	MUST(!getaddrinfo(ip, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found));
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return (struct sockaddr *)address;
}

static void show_path(struct sockaddr *local, struct sockaddr *remote,
		      struct ibat_path_record record)
{
	struct ibat_path path, native;
	struct ibat *ibat;

	if (ibat_open(NULL, &ibat) || ibat_path_from_record(ibat, &record, &path) ||
	    ibat_resolve(ibat, local, remote, &native))
		errx(1, "%s", ibat_last_error());
	MUST(!memcmp(&path.record, &record, sizeof(record)) && !path.qpn);
	MUST(path.adapter == native.adapter && path.port_guid == native.port_guid);
	MUST(path.gid_index == native.gid_index && path.pkey_index == native.pkey_index);
	MUST(path.flags == native.flags && path.vlan == native.vlan && path.pcp == native.pcp);
	MUST((path.source == IBAT_SOURCE_ROCE) == (native.source == IBAT_SOURCE_ROCE));
	printf("%s port %u, P_Key index %u\n", path.device, path.port_number, path.pkey_index);

	record.sgid.raw[15] ^= 0x80;
	MUST(ibat_path_from_record(ibat, &record, &path) == -EADDRNOTAVAIL);
	record.pkey = 0;
	MUST(ibat_path_from_record(ibat, &record, &path) == -EINVAL);
	ibat_close(ibat);
}

static void expect_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	MUST(!rdma_get_cm_event(channel, &event) && event->event == type);
	rdma_ack_cm_event(event);
}

static void show_route(struct sockaddr *local, struct sockaddr *remote,
		       struct ibat_path_record record)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct ibat_path_record foreign = record;
	struct rdma_cm_id *id;

	MUST(channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_UDP));
	MUST(ibat_rdma_set_path(id, &record) == -EINVAL);
	MUST(!rdma_resolve_addr(id, local, remote, 30000));
	expect_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	foreign.sgid.raw[15] ^= 0x80;
	MUST(ibat_rdma_set_path(id, &foreign) == -EADDRNOTAVAIL);
	MUST(!ibat_rdma_set_path(id, &record));
	expect_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	MUST(ibat_rdma_set_path(id, &record) == -EINVAL);

	/* On RoCE the kernel keeps a MAC where the LIDs would be. */
	MUST(id->route.num_paths == 1 && (!record.dlid || id->route.path_rec->dlid == record.dlid));
	MUST(!memcmp(&id->route.path_rec->dgid, &record.dgid, sizeof(record.dgid)));
	printf("SL %u, rate code %u\n", id->route.path_rec->sl, id->route.path_rec->rate);
	rdma_destroy_id(id);
	rdma_destroy_event_channel(channel);
}

int main(int argc, char **argv)
{
	struct sockaddr_storage addresses[2];
	struct sockaddr *local, *remote;
	struct ibat_path_record record;

	MUST(argc == 4);
	local = parse(argv[2], &addresses[0]);
	remote = parse(argv[3], &addresses[1]);
	MUST(IbatQueryPath(local, remote, (IBAT_PATH_BLOB *)&record) == S_OK);
	(strcmp(argv[1], "path") ? show_route : show_path)(local, remote, record);
	return 0;
}
