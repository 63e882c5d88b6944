// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/host_lookup.h"

#include <errno.h>
#include <stdio.h>

#include "common/address.h"
#include "ibat/client/queue.h"
#include "ibat/ibatctl/host_file.h"
#include "ibat/ibatctl/host_names.h"
#include "ibat/ibatctl/progress.h"

#define ERRORS_SHOWN 20

struct batch {
	struct host_set *set;
	const struct host_observer *observer;
	struct ibat_queue *queue;
	size_t under_way, ended;
};

int hosts_gather(const struct invocation *invocation, const struct query_options *options,
		 struct host_set *set)
{
	int result;

	set->suffix = options->suffix;
	result = host_set_add_arguments(set, invocation->argc - optind, invocation->argv + optind);
	if (!result && options->host_file)
		result = host_file_read(set, options->host_file);
	if (result)
		return result;
	if (options->host_file && !set->count)
		return failure_set(IBAT_CAUSE_INVALID, "the host file names no host");
	if (set->ambiguous_line)
		fprintf(stderr,
			"ibatctl: %s, line %zu: a number after a comma is taken for a count of "
			"processes; for several hosts write node[1,2]\n",
			set->file_name, set->ambiguous_line);
	if (set->count <= 1)
		return host_names_look_up(set);
	progress_show("Looking up names");
	result = host_names_look_up(set);
	progress_clear();
	return result;
}

int host_explain(const struct host_set *set, const struct host *host, int err)
{
	char sentence[FAILURE_SENTENCE_SIZE];
	bool may_lack_suffix = err == -ENETUNREACH && !(set->suffix && *set->suffix);

	if (!host->is_name || err == -ECONNREFUSED)
		return err;
	snprintf(sentence, sizeof(sentence), "%s", failure_sentence());
	failure_set(failure_cause(), "%s: %s%s", host->text, sentence,
		    may_lack_suffix ? "; if the host has another name on the fabric, use --suffix"
				    : "");
	return err;
}

static int submit(struct batch *batch, size_t index)
{
	const struct host *host = &batch->set->hosts[index];

	if (host->error || host->done) {
		batch->ended++;
		return 0;
	}
	batch->under_way++;
	return queue_submit(batch->queue, &host->query, 1, index);
}

/* ibacm believes its hosts file, so one that is out of date is worth knowing of. */
static int check_gid(const struct host *host, const struct ibat_gid *found)
{
	const struct ibat_gid *stated = &host->origin.gid;

	if (gid_is_zero(stated) || gid_equal(stated, found))
		return 0;
	return failure_set(
		IBAT_CAUSE_INVALID,
		"%s has the GID %s, not %s; if that is another host, put a comma before it",
		host->text, gid_text(found).chars, gid_text(stated).chars);
}

static int collect(struct batch *batch)
{
	const struct host_observer *observer = batch->observer;
	struct ibat_path path;
	uint64_t tag = 0;
	int err = queue_collect(batch->queue, -1, &tag, &path);
	size_t index = (size_t)tag;
	struct host *host = &batch->set->hosts[index];

	batch->under_way--;
	if (err == -ENETUNREACH && host_take_next_address(host))
		return submit(batch, index);
	progress_count(observer->activity, ++batch->ended, batch->set->count);
	if (err && observer->failed)
		observer->failed(observer->context, index, err);
	if (err ? host_explain(batch->set, host, err) : check_gid(host, &path.record.dgid))
		return host_set_reject(batch->set, host);
	if (observer->found)
		observer->found(observer->context, index, &path);
	return 0;
}

int hosts_resolve(struct channel *channel, struct host_set *set,
		  const struct host_observer *observer)
{
	struct batch batch = { .set = set, .observer = observer };
	int err = queue_open(channel, &batch.queue);
	size_t started = 0;

	if (err)
		return err;
	progress_count(observer->activity, 0, set->count);
	while (!err && (started < set->count || batch.under_way))
		err = started < set->count && batch.under_way < IBAT_QUEUE_MAX
			      ? submit(&batch, started++)
			      : collect(&batch);
	progress_clear();
	queue_close(batch.queue);
	return err;
}

int hosts_report_errors(const struct host_set *set, bool json)
{
	size_t failed = 0;

	for (size_t i = 0; i < set->count; i++) {
		json_t *error;

		if (!set->hosts[i].error || failed++ >= ERRORS_SHOWN)
			continue;
		error = text_json(set->hosts[i].error);
		if (error)
			fprintf(stderr, "ibatctl: %s\n", json_string_value(error));
		json_decref(error);
	}
	if (!failed)
		return 0;
	return failure_set(IBAT_CAUSE_NO_NEIGHBOUR, "%zu of %zu destinations have no path%s",
			   failed, set->count,
			   failed > ERRORS_SHOWN && !json ? "; --json gives every cause" : "");
}
