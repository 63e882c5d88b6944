/* SPDX-License-Identifier: MIT */
/* A verbs link over the stand-in for libibverbs, driven as a datapath would drive it. */
#ifndef TEST_DOUBLES_VERBS_RIG_H
#define TEST_DOUBLES_VERBS_RIG_H

#include "provider/link/verbs.h"
#include "test/doubles/verbs.h"
#include "test/support/fake_clock.h"
#include "test/support/unit.h"

#define DEPTH 16
#define MTU 4096
#define TIMEOUT_MS 60000

extern struct fake_clock fake_clock;
extern struct link *subject;
extern struct link_binding binding;
extern struct why why;
extern uint32_t next_tag;

int try_open(void);
void rig_prepare(uint8_t link_layer);
int bind_link(void);
void rig_begin(uint8_t link_layer);
void rig_end(void);
struct link_ah *ah_by(const struct link_address *address);

/* The peer's number is its LID, its QPN and the last byte of its GID. */
struct link_ah *ah_to(uint8_t peer);

/* Tags datagrams in order. Returns how many were taken, or why the first was not. */
int send_some(struct link_ah *ah, int count);

bool wakes_within(int timeout_ms);

/* Does what a datapath does until it would sleep, leaves the link armed, and lets it log. */
void settle(void);

void await_sent(unsigned int count);
void check_in_order(unsigned int first, unsigned int count, uint32_t tag);
int64_t counter(const char *name);

#endif
