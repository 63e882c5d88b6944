// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/read_file.h"
#include "ibat/client/registry.h"
#include "ibat/format/table.h"
#include "ibat/ibatctl/command.h"
#include "ibat/ibatctl/output_file.h"
#include "ibat/ibatctl/passive_daemon.h"

struct job {
	const struct invocation *invocation;
	struct channel *channel;
	const char *file; /* NULL for the running ibatd's settings */
	enum registry_operation operation;
	struct registry_arguments arguments;
	char **operands;
};

static const struct field setting_fields[] = {
	{ .key = "name", .label = "NAME" },   { .key = "text", .label = "VALUE" },
	{ .key = "origin", .label = "FROM" }, { .key = "effect", .label = "EFFECT" },
	{ .key = "range", .label = "RANGE" }, { 0 },
};

static void print_reply(const struct job *job, const json_t *reply)
{
	const json_t *notes = json_object_get(reply, "notes");
	const char *text = json_string_value(json_object_get(reply, "text"));

	if (job->operation == OP_SETTINGS_LIST)
		print_table(reply, setting_fields);
	else if (job->operation == OP_SETTING_GET && text)
		puts(text);
	for (size_t i = 0; i < json_array_size(notes); i++)
		fprintf(stderr, "ibatctl: note: %s\n", json_string_value(json_array_get(notes, i)));
}

static int ask(struct job *job)
{
	struct reply reply;
	json_t *json;
	int err = registry_call(job->channel, job->operation, &job->arguments, &reply);

	if (err)
		return err;
	json = json_loadb(reply.body, reply.length, 0, NULL);
	free(reply.body);
	if (!json)
		return failure_set(IBAT_CAUSE_SYSTEM, "the provider's reply is not JSON");
	if (job->invocation->json)
		return print_json(json);
	print_reply(job, json);
	json_decref(json);
	return 0;
}

static int set(struct job *job)
{
	job->arguments.data = job->operands[1];
	job->arguments.data_length = strlen(job->operands[1]);
	return ask(job);
}

static int import(struct job *job)
{
	const char *path = strcmp(job->operands[0], "-") ? job->operands[0] : "/dev/stdin";
	struct bytes file;
	int err = read_file(path, REGISTRY_FILE_MAX, &file);

	if (err)
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot read %s: %s", path, strerror(-err));
	job->arguments.name = path;
	job->arguments.data = file.data;
	job->arguments.data_length = file.size;
	err = ask(job);
	free(file.data);
	return err;
}

static int export(struct job *job)
{
	const char *path = job->operands[0];
	struct reply reply;
	int err = registry_call(job->channel, job->operation, &job->arguments, &reply);

	if (err)
		return err;
	err = write_output(path, &(struct bytes){ reply.body, reply.length });
	if (!err && job->invocation->json && strcmp(path, "-") != 0)
		err = print_json(json_pack("{sI s[]}", "bytes", (json_int_t)reply.length, "notes"));
	free(reply.body);
	return err;
}

/* Only the running ibatd knows which file it reads, and what it would lose by reading it. */
static int check(struct job *job)
{
	json_t *warnings, *warning, *reply;
	size_t i;
	int err = fetch_report(job->channel, "warnings", &warnings);

	if (err)
		return err;
	reply = json_pack("{s[]}", "notes");
	json_array_foreach(warnings, i, warning) {
		const char *found = text_of(warning, "check");

		if (!strcmp(found, "settings-unloadable"))
			err = failure_set(IBAT_CAUSE_INVALID, "ibatd would refuse to reload: %s",
					  text_of(warning, "cause"));
		else if (!strcmp(found, "settings-differ"))
			json_array_append(json_object_get(reply, "notes"),
					  json_object_get(warning, "cause"));
	}
	if (!err && job->invocation->json)
		err = print_json(json_incref(reply));
	else if (!err)
		print_reply(job, reply);
	json_decref(reply);
	json_decref(warnings);
	return err;
}

static const struct action {
	const char *name;
	const char *operands;
	int operand_count;
	enum registry_operation operation;
	int (*run)(struct job *job);
} actions[] = {
	{ "list", "no argument", 0, OP_SETTINGS_LIST, ask },
	{ "get", "a NAME", 1, OP_SETTING_GET, ask },
	{ "set", "a NAME and a VALUE", 2, OP_SETTING_SET, set },
	{ "delete", "a NAME", 1, OP_SETTING_DELETE, ask },
	{ "import", "a FILE", 1, OP_SETTINGS_IMPORT, import },
	{ "export", "a FILE", 1, OP_SETTINGS_EXPORT, export },
	{ .name = "check", .operands = "no argument", .run = check },
};

static int parse_options(struct job *job)
{
	static const struct option options[] = {
		{ "adapter", required_argument, NULL, 'a' },
		{ "encoding", required_argument, NULL, 'e' },
		{ "file", required_argument, NULL, 'f' },
		{ 0 },
	};

	for (int option; (option = next_option(job->invocation, options)) != -1;) {
		if (option == 'a' && !*optarg)
			return usage_error("--adapter needs a number or an interface");
		if (option == 'f' && (!*optarg || !strcmp(optarg, "-")))
			return usage_error("--file needs the name of a file");
		if (option == 'a')
			job->arguments.scope = optarg;
		else if (option == 'e')
			job->arguments.encoding = optarg;
		else if (option == 'f')
			job->file = optarg;
		else if (optopt >= '0' && optopt <= '9')
			return usage_error(
				"no setting is negative; 'ibatctl reg list' has the ranges");
		else
			return BAD_USAGE;
	}
	return 0;
}

/* An ibatd of our own does the work, so that a file is edited exactly as a running one's is. */
static int run_on_file(struct job *job, const struct action *action)
{
	bool creates = job->operation == OP_SETTING_SET || job->operation == OP_SETTINGS_IMPORT;
	struct passive_daemon editor;
	int err;

	if (!creates && access(job->file, F_OK))
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot read %s: %m", job->file);
	err = passive_daemon_start_editor(&editor, job->file);
	job->channel = &editor.channel;
	if (!err)
		err = action->run(job);
	job->channel = NULL;
	passive_daemon_stop(&editor);
	return err;
}

static int run_action(struct job *job, const struct action *action)
{
	const struct invocation *invocation = job->invocation;

	if (invocation->argc - optind - 1 != action->operand_count)
		return usage_error("reg %s takes %s", action->name, action->operands);
	if (job->arguments.encoding && action->operation != OP_SETTINGS_IMPORT)
		return usage_error("--encoding is only for reg import");
	if (job->file && action->run == check)
		return usage_error("reg check asks the running ibatd; to check another file, run "
				   "\"ibatd --check --strict --config FILE\"");
	job->operation = action->operation;
	job->operands = invocation->argv + optind + 1;
	job->arguments.name = job->operands[0];
	return job->file ? run_on_file(job, action) : action->run(job);
}

static int run(const struct invocation *invocation)
{
	struct job job = { .invocation = invocation, .channel = invocation->channel };

	if (parse_options(&job))
		return BAD_USAGE;
	for (size_t i = 0; optind < invocation->argc && i < ARRAY_SIZE(actions); i++)
		if (!strcmp(invocation->argv[optind], actions[i].name))
			return run_action(&job, &actions[i]);
	return usage_error("reg takes list, get, set, delete, import, export or check");
}

const struct command command_reg = {
	.name = "reg",
	.arguments = "ACTION [OPTION]...",
	.summary = "read and change the settings",
	.help = "Actions:\n"
		"  list                 print every setting, with its value and range\n"
		"  get NAME             print the value that is in effect\n"
		"  set NAME VALUE       save a value and put it into effect\n"
		"  delete NAME          go back to the value for all adapters, or to the default\n"
		"  import FILE          merge a .reg file into the settings (- is standard input)\n"
		"  export FILE          write the settings to a .reg file (- is standard output)\n"
		"  check                fail if the running ibatd would refuse to reload its "
		"file\n\n"
		"Options:\n"
		"  --adapter ADAPTER    work on one adapter, given by number or interface\n"
		"  --encoding NAME      read an imported file in this code page, not in Unicode\n"
		"  --file FILE          edit or read this settings file, without asking ibatd\n"
		"\nExamples:\n"
		"  ibatctl reg set PathRecordSource SA\n"
		"  ibatctl reg --file image/etc/ibat/ibat.reg set PathRecordSource SA\n"
		"  ibatctl reg get PayloadMtu --adapter ibe0\n"
		"  ibatctl reg import old-server.reg --adapter ib0\n"
		"  ibatctl reg import --encoding CP1252 old-server.reg\n",
	.run = run,
};
