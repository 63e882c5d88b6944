// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/doctor_duplicates.h"

#include <stdio.h>

#include "ibat/ibatctl/address_census.h"
#include "ibat/ibatctl/command.h"

/* On InfiniBand, a host asks the SA for a path before it can answer. */
#define ANSWER_WAIT_MS 500

/* In another network namespace, the same name may belong to an unrelated interface. */
static bool is_here(const struct census *census, const json_t *port)
{
	const char *first =
		json_string_value(json_array_get(json_object_get(port, "addresses"), 0));
	struct address_text text;
	struct ibat_ip ip;

	if (!first)
		return false;
	snprintf(text.chars, sizeof(text.chars), "%.*s", (int)strcspn(first, "/"), first);
	return !ip_parse(text.chars, &ip) &&
	       census_interface_has(census, text_of(port, "interface"), &ip);
}

static bool is_kernel(const json_t *port)
{
	return !strcmp(text_of(port, "link"), "kernel");
}

/* On its own interfaces, ibatd has just asked for the hosts and seen every answer. */
static int add_questions(struct census *census, const json_t *port, const struct host_set *hosts)
{
	const char *interface = text_of(port, "interface");
	int err;

	if (strcmp(text_of(port, "state"), "up") != 0 || !is_here(census, port))
		return 0;
	err = census_add_own(census, interface);
	for (size_t i = 0; is_kernel(port) && i < hosts->count && !err; i++)
		if (!hosts->hosts[i].error)
			err = census_add(census, interface, &hosts->hosts[i].query.destination);
	return err;
}

static void judge(const struct census_question *question, json_t *duplicates)
{
	const struct address_text *holders = question->holders;
	struct address_text ip = ip_text(&question->ip);

	if (question->holder_count + question->ours < 2)
		return;
	json_array_append_new(
		duplicates,
		json_pack("{ss ss so}", "interface", question->link->ifa_name, "ip", ip.chars,
			  "cause",
			  question->ours
				  ? json_sprintf("the port %s also has this interface's address %s",
						 holders[0].chars, ip.chars)
				  : json_sprintf("the ports %s and %s both answered for %s",
						 holders[0].chars, holders[1].chars, ip.chars)));
}

/* Behind its own interfaces, only ibatd knows which port a MAC stands for, so it reports those. */
static void judge_all(const struct census *census, const json_t *port, json_t *duplicates)
{
	for (size_t i = 0; is_kernel(port) && i < census->count; i++)
		if (!strcmp(census->questions[i].link->ifa_name, text_of(port, "interface")))
			judge(&census->questions[i], duplicates);
}

int find_duplicates(const json_t *ports, const struct host_set *hosts, json_t *duplicates)
{
	struct census census;
	int err = census_open(&census);

	for (size_t i = 0; i < json_array_size(ports) && !err; i++)
		err = add_questions(&census, json_array_get(ports, i), hosts);
	if (!err)
		census_take(&census, ANSWER_WAIT_MS);
	for (size_t i = 0; i < json_array_size(ports) && !err; i++)
		judge_all(&census, json_array_get(ports, i), duplicates);
	census_close(&census);
	return err;
}
