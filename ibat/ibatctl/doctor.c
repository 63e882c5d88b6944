// SPDX-License-Identifier: MIT
/* ibatctl doctor: examines the running ibatd, or else a passive one of its own. */
#include <errno.h>
#include <stdio.h>

#include "ibat/ibatctl/doctor_checks.h"
#include "ibat/ibatctl/passive_daemon.h"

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

static int examine(struct channel *channel, const char *config_file, json_t *findings,
		   size_t *adapters)
{
	if (!config_file) {
		int err = channel_connect(channel);

		if (err != -ECONNREFUSED)
			return err ? err : examine_provider(channel, findings, adapters);
		add_finding(findings, NULL, "not-running", failure_json());
	}
	return examine_without_daemon(config_file, findings, adapters);
}

static size_t count_errors(const json_t *findings)
{
	const json_t *finding;
	size_t i, errors = 0;

	json_array_foreach(findings, i, finding)
		errors += finding_is_error(finding);
	return errors;
}

static void print_findings(const json_t *findings, size_t adapters)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		const char *interface = text_of(finding, "interface");

		printf("%s%s%s (%s)\n  Cause:  %s\n  Remedy: %s\n\n", interface,
		       *interface ? ": " : "", text_of(finding, "check"),
		       text_of(finding, "severity"), text_of(finding, "cause"),
		       text_of(finding, "remedy"));
	}
	if (!count_errors(findings))
		printf("Nothing is wrong with %zu adapter%s.\n", adapters,
		       adapters == 1 ? "" : "s");
}

static int run_doctor(const struct invocation *invocation)
{
	static const struct option options[] = { { "config", required_argument, NULL, 'c' },
						 { 0 } };
	const char *config_file = NULL;
	size_t adapters = 0, count;
	json_t *findings;
	int option, err;

	while ((option = next_option(invocation, options)) != -1) {
		if (option != 'c')
			return BAD_USAGE;
		config_file = optarg;
	}
	if (optind < invocation->argc)
		return usage_error("doctor takes no arguments");

	findings = json_array();
	err = examine(invocation->channel, config_file, findings, &adapters);
	count = count_errors(findings);
	if (!err && invocation->json)
		err = print_json(json_incref(findings));
	else if (!err)
		print_findings(findings, adapters);
	json_decref(findings);
	if (err || !count)
		return err;
	return failure_set(IBAT_CAUSE_LINK_DOWN, "%zu finding%s", count,
			   count == 1 ? " is an error" : "s are errors");
}

const struct command command_doctor = {
	.name = "doctor",
	.arguments = "[--config FILE]",
	.summary = "check each adapter from device to path, and say how to mend it",
	.help = "If ibatd is not running, it examines the ports itself, as you, and changes "
		"nothing.\n"
		"The exit status is 1 if any finding is an error. Advice alone leaves it at 0.\n\n"
		"Options:\n"
		"  --config FILE        examine these settings, rather than the running ibatd\n\n"
		"Examples:\n"
		"  ibatctl doctor\n"
		"  ibatctl doctor --config new.reg\n"
		"  ibatctl doctor --json | jq -r '.[].check'\n",
	.run = run_doctor,
};
