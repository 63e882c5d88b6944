// SPDX-License-Identifier: MIT
#include "test/programs/cm_compare/answers.h"

#include <arpa/inet.h>
#include <err.h>
#include <netdb.h>

#include "common/address.h"
#include "common/path_record.h"

static struct sockaddr *parse(const struct text *text, struct sockaddr_storage *storage)
{
	struct addrinfo *found;

	if (!*text->chars)
		return NULL;
	if (getaddrinfo(text->chars, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST },
			&found))
		errx(1, "%s is not an IP address", text->chars);
	memcpy(storage, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return (struct sockaddr *)storage;
}

static struct answer ask_rdma_cm(const struct question *question, int wait_ms)
{
	struct sockaddr_storage source, destination;
	struct answer answer = { 0 };
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		err(1, "rdma_create_id");
	answer.found = !rdma_resolve_addr(id, parse(&question->source, &source),
					  parse(&question->destination, &destination), wait_ms) &&
		       !rdma_resolve_route(id, LONG_WAIT_MS);
	if (answer.found) {
		const struct rdma_addr *ends = &id->route.addr;
		bool v6 = ends->src_addr.sa_family == AF_INET6;
		union ibv_gid gid;

		if (ibv_query_gid(id->verbs, id->port_num, 0, &gid))
			err(1, "ibv_query_gid");
		answer.path = *id->route.path_rec;
		answer.foreign_sgid = !!memcmp(&gid, &answer.path.sgid, sizeof(gid));
		answer.device = format("%s/%u", id->verbs->device->name, id->port_num);
		inet_ntop(ends->src_addr.sa_family,
			  v6 ? (const void *)&ends->src_sin6.sin6_addr : &ends->src_sin.sin_addr,
			  answer.source.chars, sizeof(answer.source.chars));
	} else {
		answer.cut_short = wait_ms == SHORT_WAIT_MS && errno == ETIMEDOUT;
		answer.error = format("%s", strerror(errno));
	}
	rdma_destroy_id(id);
	return answer;
}

static struct ibv_sa_path_rec unpack(const struct ibat_path_record *record)
{
	struct ibv_sa_path_rec path = {
		.dlid = record->dlid,
		.slid = record->slid,
		.flow_label = htobe32(be32toh(record->flow_hop) >> 8 & 0xfffff),
		.hop_limit = (uint8_t)be32toh(record->flow_hop),
		.traffic_class = record->traffic_class,
		.reversible = record->reversible_paths >> 7,
		.pkey = record->pkey,
		.sl = ibat_record_sl(record),
		.mtu = record->mtu & 0x3f,
		.rate = record->rate & 0x3f,
		.packet_life_time = record->packet_life & 0x3f,
	};

	memcpy(&path.dgid, &record->dgid, sizeof(path.dgid));
	memcpy(&path.sgid, &record->sgid, sizeof(path.sgid));
	return path;
}

static struct answer ask_ibat(struct ibat *ibat, const struct question *question, uint32_t flags,
			      int wait_ms)
{
	struct ibat_query query = { .flags = flags, .timeout_ms = (uint32_t)wait_ms };
	struct sockaddr_storage source, destination;
	struct ibat_path path;

	if (ibat_query_set_addresses(&query, parse(&question->source, &source),
				     parse(&question->destination, &destination)) ||
	    ibat_lookup(ibat, &query, &path))
		return (struct answer){ .cause = ibat_last_cause(),
					.cut_short = wait_ms == SHORT_WAIT_MS &&
						     ibat_last_cause() == IBAT_CAUSE_DEADLINE,
					.error = format("%s", ibat_last_error()) };
	return (struct answer){ .found = true,
				.path = unpack(&path.record),
				.device = format("%s/%u", path.device, path.port_number),
				.source = format("%s", ip_text(&path.local).chars) };
}

/* Once anybody has an answer the address is reachable, so the others get as long as they need. */
struct answers ask_all(struct ibat *ibat, const struct question *question, int wait_ms)
{
	struct answers answers = { 0 };

	if (!question->ibat_first) {
		answers.cm = ask_rdma_cm(question, wait_ms);
		wait_ms = answers.cm.found ? LONG_WAIT_MS : wait_ms;
	}
	for (int turn = 0; turn < 2; turn++) {
		bool sa = question->sa_first == !turn;
		struct answer *answer = sa ? &answers.sa : &answers.broadcast;

		*answer = ask_ibat(ibat, question,
				   sa ? IBAT_QUERY_FROM_SA : IBAT_QUERY_FROM_BROADCAST, wait_ms);
		wait_ms = answer->found ? LONG_WAIT_MS : wait_ms;
	}
	if (question->ibat_first)
		answers.cm = ask_rdma_cm(question, wait_ms);
	return answers;
}
