// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "ibat/ibatctl/command.h"

static int explain(const struct invocation *invocation, int err)
{
	if (err == -EOPNOTSUPP) {
		failure_set(IBAT_CAUSE_UNSUPPORTED,
			    "the ibatd that is running cannot hand over; stop it and start it, as "
			    "\"systemctl restart ibatd\" does, when no job depends on it");
		return CANNOT_HAND_OVER;
	}
	if (err == -ECONNREFUSED)
		return failure_set(
			IBAT_CAUSE_NO_PROVIDER,
			"ibatd in %.800s has stopped, or could not use the state that was "
			"handed over; its log says which",
			channel_directory(invocation->channel));
	return err;
}

static int run_restart(const struct invocation *invocation)
{
	static const struct option none[] = { { 0 } };
	const struct restart_request request = { 0 };
	struct reply version;
	int err;

	if (next_option(invocation, none) != -1)
		return BAD_USAGE;
	if (optind < invocation->argc)
		return usage_error("restart takes no arguments");
	err = channel_connect(invocation->channel);
	if (err)
		return err;
	err = channel_call(invocation->channel, OP_RESTART, &request, sizeof(request), &version);
	if (err)
		return explain(invocation, err);
	if (invocation->json)
		err = print_json(json_pack("{s:o}", "version", text_json(version.body)));
	else
		printf("ibatd %s has taken over\n", version.body);
	free(version.body);
	return err;
}

const struct command command_restart = {
	.name = "restart",
	.summary = "restart or upgrade ibatd without disturbing running jobs",
	.help = "ibatd replaces itself with the installed program, which keeps the connections,\n"
		"interfaces, group memberships and cached paths, and reads the settings again.\n"
		"The command returns once the new program is serving. If that program cannot run\n"
		"or the settings are not valid, the old ibatd goes on, and the command says "
		"why.\n\n"
		"The exit status is 3 if the running ibatd is too old to restart in this way, as\n"
		"release 1.0.0 is.\n"
		"\nExample:\n"
		"  sudo cmake --install build && sudo ibatctl restart\n",
	.run = run_restart,
};
