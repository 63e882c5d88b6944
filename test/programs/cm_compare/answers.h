/* SPDX-License-Identifier: MIT */
/* One question's answers from rdma_cm, and from ibat with each source of paths. */
#ifndef TEST_PROGRAMS_CM_COMPARE_ANSWERS_H
#define TEST_PROGRAMS_CM_COMPARE_ANSWERS_H

#include <ibat/ibat.h>
#include <rdma/rdma_cma.h>

#include "test/programs/cm_compare/question.h"

struct answer {
	bool found;
	bool cut_short;	   /* it ran out of SHORT_WAIT_MS, which proves nothing */
	bool foreign_sgid; /* the path does not start at its device */
	enum ibat_cause cause;
	struct ibv_sa_path_rec path;
	struct text device, source, error;
};

struct answers {
	struct answer cm, sa, broadcast;
};

struct answers ask_all(struct ibat *ibat, const struct question *question, int wait_ms);

#endif
