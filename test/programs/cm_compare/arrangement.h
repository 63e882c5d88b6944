/* SPDX-License-Identifier: MIT */
/* The addresses, routes and ARP settings of three hosts, and lookups that suit them. */
#ifndef TEST_PROGRAMS_CM_COMPARE_ARRANGEMENT_H
#define TEST_PROGRAMS_CM_COMPARE_ARRANGEMENT_H

#include <ibat/ibat.h>

#include "test/programs/cm_compare/question.h"

void open_hosts(char *const names[], size_t count);
/* Exits unless every command so far has worked. */
void await_hosts(void);

void arrange_at_random(unsigned int seed);
void arrange_two_rails(unsigned int seed);
void await_arrangement(struct ibat *ibat);
void print_arrangement(void);
void flush_neighbours(void);
void clear_arrangement(void);

/* These go on with the random numbers of the arrangement's seed. */
bool one_in(unsigned int count);
struct question random_question(void);
struct question question_behind_gateway(void);

struct text address(bool v6, unsigned int subnet, unsigned int number);

#endif
