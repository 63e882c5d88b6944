// SPDX-License-Identifier: MIT
/*
 * cm_compare FIRST-SEED COUNT INTERFACE...: for each seed, gives the interfaces addresses, routes
 * and ARP settings, and compares ibat's paths with rdma_cm's. For test/guest/kernel_rdma_cm.sh.
 *
 * An interface is named by host, port and partition, as in a1.8001. Host n is this network
 * namespace, and a and b are the namespaces of those names. Starting a program is slow in the
 * guest, so each host keeps its ip(8) for the whole run.
 */
#include <err.h>
#include <stdlib.h>

#include "common/address.h"
#include "common/util.h"
#include "test/programs/cm_compare/answers.h"
#include "test/programs/cm_compare/arrangement.h"

#define LOOKUPS_PER_ARRANGEMENT 4

static struct ibat *ibat;
static unsigned int seed;
static struct {
	unsigned int arrangements, equal, ipv6, with_source, ibat_first, unreachable, gateway,
		limited, foreign_sgid, repeated, different;
} totals;

/* What a path from the broadcast group shares with the SA's. */
static struct text describe_ends(const struct answer *answer)
{
	const struct ibv_sa_path_rec *path = &answer->path;

	if (!answer->found)
		return answer->error;
	return format("%s on %s, %s lid %u to %s lid %u, pkey %04x", answer->source.chars,
		      answer->device.chars, gid_text((const struct ibat_gid *)&path->sgid).chars,
		      be16toh(path->slid), gid_text((const struct ibat_gid *)&path->dgid).chars,
		      be16toh(path->dlid), be16toh(path->pkey));
}

/* Without the preference, in whose place librdmacm puts flags of its own. */
static struct text describe_rest(const struct answer *answer)
{
	const struct ibv_sa_path_rec *path = &answer->path;

	return format("flow %u hops %u tclass %u reversible %d sl %u mtu %u rate %u life %u",
		      be32toh(path->flow_label), path->hop_limit, path->traffic_class,
		      !!path->reversible, path->sl, path->mtu, path->rate, path->packet_life_time);
}

static bool agree(const struct answers *answers)
{
	struct text ends = describe_ends(&answers->cm);

	return answers->cm.found && !strcmp(ends.chars, describe_ends(&answers->sa).chars) &&
	       !strcmp(ends.chars, describe_ends(&answers->broadcast).chars) &&
	       !strcmp(describe_rest(&answers->cm).chars, describe_rest(&answers->sa).chars);
}

static void report_difference(const struct question *question, const struct answers *answers)
{
	fprintf(stderr, "seed %u: %s from '%s', %s first\n", seed, question->destination.chars,
		question->source.chars, question->ibat_first ? "ibat" : "rdma_cm");
	fprintf(stderr, "  rdma_cm:   %s; %s\n", describe_ends(&answers->cm).chars,
		describe_rest(&answers->cm).chars);
	fprintf(stderr, "  SA:        %s; %s\n", describe_ends(&answers->sa).chars,
		describe_rest(&answers->sa).chars);
	fprintf(stderr, "  Broadcast: %s\n", describe_ends(&answers->broadcast).chars);
	if (totals.different++ < 3)
		print_arrangement();
}

/* rdma_cm always sets the bit of a full member. We give what the port's table holds. */
static bool allow_for_limited_membership(struct answers *answers)
{
	if (!answers->cm.found || be16toh(answers->cm.path.pkey) != 0x8123)
		return false;
	answers->cm.path.pkey = htobe16(0x0123);
	return true;
}

/* Given an IPv6 source, rdma_cm takes the device from that, but the SGID from the best route. */
static bool differ_by_foreign_sgid(const struct question *question, const struct answers *answers)
{
	const struct answer *cm = &answers->cm, *sa = &answers->sa;

	if (!cm->foreign_sgid || !strchr(question->source.chars, ':'))
		return false;
	if (!sa->found)
		return sa->cause == IBAT_CAUSE_OFF_LINK &&
		       answers->broadcast.cause == IBAT_CAUSE_OFF_LINK;
	return !strcmp(sa->device.chars, cm->device.chars) &&
	       !memcmp(&sa->path.dgid, &cm->path.dgid, sizeof(cm->path.dgid)) &&
	       !strcmp(describe_ends(sa).chars, describe_ends(&answers->broadcast).chars);
}

/* Any other failure beside a path is a difference. */
static bool is_inconclusive(const struct answers *answers)
{
	const struct answer *all[] = { &answers->cm, &answers->sa, &answers->broadcast };
	bool cut_short = false;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (!all[i]->found && !all[i]->cut_short)
			return false;
		cut_short |= all[i]->cut_short;
	}
	return cut_short;
}

/* Whether the paths were found, and equal. */
static bool compare(const struct question *question, int wait_ms)
{
	struct answers answers = ask_all(ibat, question, wait_ms);

	if (!answers.cm.found && !answers.sa.found && !answers.broadcast.found) {
		if (question->behind_gateway && answers.sa.cause == IBAT_CAUSE_OFF_LINK)
			totals.gateway++;
		else
			totals.unreachable++;
		return false;
	}
	/* One that was cut short must not profit from what the others found. */
	if (is_inconclusive(&answers)) {
		totals.repeated++;
		flush_neighbours();
		answers = ask_all(ibat, question, LONG_WAIT_MS);
	}
	if (differ_by_foreign_sgid(question, &answers)) {
		totals.foreign_sgid++;
		return false;
	}
	totals.limited += allow_for_limited_membership(&answers);
	if (!agree(&answers)) {
		report_difference(question, &answers);
		return false;
	}
	totals.equal++;
	totals.ipv6 += !!strchr(question->destination.chars, ':');
	totals.with_source += !!*question->source.chars;
	totals.ibat_first += question->ibat_first;
	return true;
}

static void try_random_arrangement(void)
{
	bool compared = false;

	arrange_at_random(seed);
	await_arrangement(ibat);
	for (int i = 0; i < LOOKUPS_PER_ARRANGEMENT; i++) {
		struct question question = random_question();

		compared |= compare(&question, SHORT_WAIT_MS);
	}
	if (one_in(8)) {
		struct question question = question_behind_gateway();

		compare(&question, SHORT_WAIT_MS);
	}
	totals.arrangements += compared;
}

static void try_two_rails(void)
{
	arrange_two_rails(seed);
	await_arrangement(ibat);
	for (unsigned int i = 0; i < 4; i++) {
		struct question question = { .destination = address(i / 2, 0, 2 + i % 2),
					     .ibat_first = true };

		if (!compare(&question, LONG_WAIT_MS))
			errx(1, "no equal paths to the rail %s", question.destination.chars);
	}
}

int main(int argc, char **argv)
{
	unsigned int end;

	if (argc < 4)
		errx(2, "usage: cm_compare FIRST-SEED COUNT INTERFACE...");
	open_hosts(argv + 3, (size_t)argc - 3);
	if (ibat_open(NULL, &ibat))
		errx(1, "%s", ibat_last_error());

	seed = (unsigned int)strtoul(argv[1], NULL, 0);
	end = seed + (unsigned int)strtoul(argv[2], NULL, 0);
	try_two_rails();
	clear_arrangement();
	while (seed++ < end) {
		try_random_arrangement();
		clear_arrangement();
	}
	await_hosts();
	ibat_close(ibat);
	printf("{\"arrangements\": %u, \"equal\": %u, \"ipv6\": %u, \"with_source\": %u, "
	       "\"ibat_first\": %u, \"unreachable\": %u, \"gateway\": %u, \"limited\": %u, "
	       "\"foreign_sgid\": %u, \"repeated\": %u, \"different\": %u}\n",
	       totals.arrangements, totals.equal, totals.ipv6, totals.with_source,
	       totals.ibat_first, totals.unreachable, totals.gateway, totals.limited,
	       totals.foreign_sgid, totals.repeated, totals.different);
	return 0;
}
