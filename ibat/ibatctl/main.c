// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "ibat/ibatctl/command.h"

static const struct command *const commands[] = {
	&command_ports,	      &command_neighbours, &command_groups,   &command_guests,
	&command_stats,	      &command_resolve,	   &command_prefetch, &command_mac_to_gid,
	&command_mac_to_path, &command_reg,	   &command_capture,  &command_doctor,
	&command_audit,	      &command_monitor,	   &command_restart,
};

struct common_options {
	bool json;
	bool help;
	bool version;
};

static void print_overview(void)
{
	puts("Usage: ibatctl [--json] COMMAND [ARGUMENT]...\n"
	     "Look up InfiniBand and RoCE paths; inspect and configure ibatd.\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-13s%s\n", commands[i]->name, commands[i]->summary);
	puts("\nOptions:\n"
	     "  --json       print JSON, for scripts\n"
	     "  --help       print this help or, after a command, its options and examples\n"
	     "  --version    print the version\n\n"
	     "Examples:\n"
	     "  ibatctl ports\n"
	     "  ibatctl resolve 192.0.2.2 --json\n"
	     "  ibatctl reg set PathRecordSource SA\n\n"
	     "ibatctl finds ibatd in $" RUNTIME_DIR_VARIABLE " (default: " RUNTIME_DIR_DEFAULT
	     ").\n"
	     "The exit status is 1 after a failure and 2 after a wrong command line.");
}

static void print_help(const struct command *command)
{
	printf("ibatctl %s: %s\n\nUsage: ibatctl [--json] %s%s%s\n\n%s", command->name,
	       command->summary, command->name, command->arguments ? " " : "",
	       command->arguments ? command->arguments : "", command->help);
}

/* Moves the other arguments to the front of argv, and returns their number. */
static int take_common_options(int argc, char **argv, struct common_options *options)
{
	bool literal = false;
	int kept = 0;

	for (int i = 1; i < argc; i++) {
		literal |= !strcmp(argv[i], "--");
		if (!literal && !strcmp(argv[i], "--json"))
			options->json = true;
		else if (!literal && (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h")))
			options->help = true;
		else if (!literal && !strcmp(argv[i], "--version"))
			options->version = true;
		else
			argv[kept++] = argv[i];
	}
	argv[kept] = NULL;
	return kept;
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	return NULL;
}

static int run(const struct common_options *options, const struct command *command, int argc,
	       char **argv)
{
	if (options->version)
		puts("ibatctl " IBAT_VERSION);
	else if (argc && !command)
		return usage_error("there is no command \"%s\"", argv[0]);
	else if (options->help && command)
		print_help(command);
	else if (options->help)
		print_overview();
	else if (!command)
		return usage_error("a command is needed");
	else
		return command->run(
			&(struct invocation){ &process_channel, options->json, argc, argv });
	return 0;
}

int main(int argc, char **argv)
{
	struct common_options options = { 0 };
	int kept = take_common_options(argc, argv, &options);
	const struct command *command = kept ? find_command(argv[0]) : NULL;
	int result = run(&options, command, kept, argv);

	if ((fflush(stdout) || ferror(stdout)) && !result)
		result = failure_set(IBAT_CAUSE_SYSTEM, "cannot write the output: %m");
	if (!result)
		return EXIT_SUCCESS;

	fprintf(stderr, "ibatctl: %s\n", failure_sentence());
	if (result != BAD_USAGE)
		return result == CANNOT_HAND_OVER ? result : EXIT_FAILURE;
	fprintf(stderr, "Try 'ibatctl %s%s--help'.\n", command ? command->name : "",
		command ? " " : "");
	return BAD_USAGE;
}
