// SPDX-License-Identifier: MIT
/* ibatctl doctor: examines the running ibatd, or else a passive one of its own. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "ibat/ibatctl/doctor_checks.h"
#include "ibat/ibatctl/doctor_duplicates.h"
#include "ibat/ibatctl/doctor_hosts.h"
#include "ibat/ibatctl/host_lookup.h"
#include "ibat/ibatctl/passive_daemon.h"

struct doctor_request {
	const char *config_file;
	struct host_set hosts;
	bool duplicates; /* takes ARP from 0.0.0.0, which is never sent unasked */
};

static int examine_without_daemon(const char *config_file, json_t *findings, size_t *adapters)
{
	struct passive_daemon passive;
	int err = passive_daemon_start(&passive, config_file);

	if (err == -EINVAL) {
		add_finding(findings, NULL, "bad-settings", failure_json());
		err = 0;
	} else if (!err) {
		err = examine_provider(&passive.channel, findings, adapters);
	}
	passive_daemon_stop(&passive);
	return err;
}

static int ask_for_duplicates(struct channel *channel, const struct host_set *hosts,
			      json_t *duplicates)
{
	json_t *ports;
	int err = fetch_report(channel, "ports", &ports);

	if (err)
		return err;
	err = find_duplicates(ports, hosts, duplicates);
	json_decref(ports);
	if (err == -EPERM)
		return failure_set(IBAT_CAUSE_DENIED, "only root can use --duplicates");
	return err ? failure_set(IBAT_CAUSE_SYSTEM, "cannot look for duplicate addresses: %s",
				 strerror(-err))
		   : 0;
}

/* ibatd may have overheard the same rival. */
static void add_duplicate(json_t *findings, json_t *duplicate)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding)
		if (!strcmp(text_of(finding, "ip"), text_of(duplicate, "ip")) &&
		    !strcmp(text_of(finding, "interface"), text_of(duplicate, "interface")))
			return;
	json_object_update(add_finding(findings, NULL, "duplicate-address", json_string("")),
			   duplicate);
}

/* The hosts are asked first, since their answers may show a duplicate, but are reported last. */
static int examine_with_daemon(struct channel *channel, struct doctor_request *request,
			       json_t *findings, size_t *adapters)
{
	struct host_set *hosts = &request->hosts;
	json_t *of_hosts = json_array(), *duplicates = json_array();
	int err = hosts->count ? examine_hosts(channel, hosts, of_hosts) : 0;

	if (!err && request->duplicates)
		err = ask_for_duplicates(channel, hosts, duplicates);
	if (!err)
		err = examine_provider(channel, findings, adapters);
	for (size_t i = 0; i < json_array_size(duplicates); i++)
		add_duplicate(findings, json_array_get(duplicates, i));
	json_decref(duplicates);
	escalate_duplicates(hosts, findings);
	json_array_extend(findings, of_hosts);
	json_decref(of_hosts);
	return err;
}

static int examine(struct channel *channel, struct doctor_request *request, json_t *findings,
		   size_t *adapters)
{
	if (!request->config_file) {
		int err = channel_connect(channel);

		if (err != -ECONNREFUSED)
			return err ? err
				   : examine_with_daemon(channel, request, findings, adapters);
		add_finding(findings, NULL, "not-running", failure_json());
	}
	return examine_without_daemon(request->config_file, findings, adapters);
}

static size_t count_errors(const json_t *findings)
{
	const json_t *finding;
	size_t i, errors = 0;

	json_array_foreach(findings, i, finding)
		errors += finding_is_error(finding);
	return errors;
}

static void print_findings(const json_t *findings, size_t adapters, size_t hosts)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		const char *subject =
			text_of(finding, *text_of(finding, "host") ? "host" : "interface");

		printf("%s%s%s (%s)\n  Cause:  %s\n  Remedy: %s\n\n", subject, *subject ? ": " : "",
		       text_of(finding, "check"), text_of(finding, "severity"),
		       text_of(finding, "cause"), text_of(finding, "remedy"));
	}
	if (count_errors(findings))
		return;
	printf("Nothing is wrong with %zu adapter%s.\n", adapters, adapters == 1 ? "" : "s");
	json_array_foreach(findings, i, finding)
		hosts -= !strcmp(text_of(finding, "check"), "host-untested");
	if (hosts)
		printf("Every step works for %zu host%s.\n", hosts, hosts == 1 ? "" : "s");
}

static int examine_and_print(const struct invocation *invocation, struct doctor_request *request)
{
	json_t *findings = json_array();
	size_t adapters = 0, count;
	int err;

	err = examine(invocation->channel, request, findings, &adapters);
	count = count_errors(findings);
	if (!err && invocation->json)
		err = print_json(json_incref(findings));
	else if (!err)
		print_findings(findings, adapters, request->hosts.count);
	json_decref(findings);
	if (err || !count)
		return err;
	return failure_set(IBAT_CAUSE_LINK_DOWN, "%zu finding%s", count,
			   count == 1 ? " is an error" : "s are errors");
}

static int run_doctor(const struct invocation *invocation)
{
	static const struct option options[] = { { "config", required_argument, NULL, 'c' },
						 { "duplicates", no_argument, NULL, 'd' },
						 { "hosts", required_argument, NULL, 'H' },
						 { "suffix", required_argument, NULL, 's' },
						 { 0 } };
	struct doctor_request request = { .hosts = { .model.by = IBAT_BY_IP,
						     .limit = HOST_SET_MAX } };
	struct query_options given = { 0 };
	int option, result;

	while ((option = next_option(invocation, options)) != -1) {
		if (option == 'c')
			request.config_file = optarg;
		else if (option == 'd')
			request.duplicates = true;
		else if (option == 's')
			given.suffix = optarg;
		else if (option != 'H')
			return BAD_USAGE;
		else if (given.host_file)
			return usage_error("--hosts may be given once");
		else
			given.host_file = optarg;
	}
	if (request.config_file && request.duplicates)
		return usage_error("--duplicates needs the running ibatd, so leave out --config");
	if (request.config_file && (given.host_file || optind < invocation->argc))
		return usage_error("only the running ibatd can test hosts, so leave out --config");

	result = hosts_gather(invocation, &given, &request.hosts);
	if (!result)
		result = examine_and_print(invocation, &request);
	host_set_free(&request.hosts);
	return result;
}

const struct command command_doctor = {
	.name = "doctor",
	.arguments = "[OPTION]... [HOST]...",
	.summary = "check this node and its paths to other hosts, and give remedies",
	.help = "For each HOST, the doctor tests the route, ARP or ND, and the SA's path, without\n"
		"using a cache, and names the first step that fails.\n"
		"If ibatd is not running, the doctor examines the ports with your permissions,\n"
		"and changes nothing.\n"
		"The exit status is 1 if any finding is an error, and 0 if there is only "
		"advice.\n\n"
		"Options:\n"
		"  --config FILE        examine these settings instead of the running ibatd\n"
		"  --duplicates         also ask who else has this node's or a HOST's "
		"address\n" HOST_OPTIONS_HELP "\nExamples:\n"
		"  ibatctl doctor\n"
		"  ibatctl doctor --suffix -ib 'node[01-16]'\n"
		"  ibatctl doctor --config new.reg\n"
		"  ibatctl doctor --json | jq -r '.[].check'\n",
	.run = run_doctor,
};
