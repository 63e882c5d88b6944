/* SPDX-License-Identifier: MIT */
/* The writing side of common/answer_table.h. Only a put that grows the table takes long. */
#ifndef PROVIDER_ANSWERS_ANSWER_WRITER_H
#define PROVIDER_ANSWERS_ANSWER_WRITER_H

#include "common/answer_table.h"
#include "provider/base/clock.h"
#include "provider/base/why.h"

/* Readers use the coarse clock, which lags by a tick. Their times end this much sooner. */
#define COARSE_CLOCK_LAG 50

/* NULL, or a writer with no table yet, holds nothing, and clients use the socket. */
struct answer_writer;

/* If only the table cannot be made, this fails but still gives a writer. */
int answer_writer_open(struct answer_writer **writer, struct why *why);
/* Harmless if it has its table already. */
int answer_writer_make_table(struct answer_writer *writer);
/* Readers stop trusting the table at once. */
void answer_writer_close(struct answer_writer *writer);

/* Whoever gets this descriptor can map it for reading, and do nothing else. */
int answer_writer_fd(const struct answer_writer *writer);
const struct answer_table *answer_writer_table(const struct answer_writer *writer);

void answer_writer_lease(struct answer_writer *writer, msec_t until);

/* The provider's own way to a warm answer. */
bool answer_writer_find(const struct answer_writer *writer, const struct ibat_query *query,
			msec_t now, struct ibat_path *path);

/* Replaces the earlier answer to that query. One that is not worth keeping is left out. */
void answer_writer_put(struct answer_writer *writer, const struct ibat_query *query,
		       const struct ibat_path *path, msec_t valid_until, msec_t now);

/* Answers for a GID that is no known peer's have no MAC, and are invalidated under this one. */
static inline struct ibat_mac stranger_mac(const struct ibat_gid *gid)
{
	struct ibat_mac mac = { { 0 } };

	for (unsigned int i = 0; i < sizeof(gid->raw); i++)
		mac.raw[i % sizeof(mac.raw)] ^= gid->raw[i];
	return mac;
}

void answer_writer_invalidate(struct answer_writer *writer, const struct ibat_mac *mac);
void answer_writer_invalidate_all(struct answer_writer *writer);

/* For those who follow answers, in the table or not. They are called in mid-change. */
struct answer_listener {
	/* With a NULL mac, any answer may have changed. */
	void (*invalidated)(struct answer_listener *listener, const struct ibat_mac *mac);
	/* Lookups of this peer that failed may now succeed. ip may be NULL. */
	void (*heard)(struct answer_listener *listener, const struct ibat_mac *mac,
		      const struct ibat_gid *gid, const struct ibat_ip *ip);
};

/* There is one listener, or with NULL none. */
void answer_writer_listen(struct answer_writer *writer, struct answer_listener *listener);
void answer_writer_peer_heard(struct answer_writer *writer, const struct ibat_mac *mac,
			      const struct ibat_gid *gid, const struct ibat_ip *ip);

#endif
