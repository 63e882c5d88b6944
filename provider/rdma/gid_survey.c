// SPDX-License-Identifier: MIT
#include "provider/rdma/gid_survey.h"

#include <stdlib.h>

#include "provider/base/mailbox.h"
#include "provider/base/thread.h"

static void append(void *context, const char *device, const struct gid_entry *entry)
{
	struct gid_table *table = context;
	struct gid_entry *entries = reallocarray(table->entries, table->count + 1, sizeof(*entry));

	if (!entries)
		return;
	entries[table->count++] = *entry;
	table->entries = entries;
}

static void read_all(struct gid_table *table)
{
	struct why ignored;

	gid_table_clear(table);
	gid_tables_visit(append, table, &ignored);
}

static void *run(void *context)
{
	struct gid_survey *survey = context;

	read_all(&survey->next);
	mailbox_post(survey->results, "", 1);
	return NULL;
}

static void take_result(void *context, const void *message)
{
	struct gid_survey *survey = context;

	pthread_join(survey->thread, NULL);
	survey->running = false;
	gid_table_clear(&survey->gids);
	survey->gids = survey->next;
	survey->next = (struct gid_table){ 0 };
	if (survey->outdated)
		gid_survey_renew(survey);
	survey->renewed(survey);
}

const struct gid_table *gid_survey_entries(struct gid_survey *survey)
{
	if (!survey->wanted)
		read_all(&survey->gids);
	survey->wanted = true;
	return &survey->gids;
}

void gid_survey_renew(struct gid_survey *survey)
{
	survey->outdated = survey->running;
	if (survey->running || !survey->wanted)
		return;
	/* Room for two: a message keeps its place while its delivery starts the next thread. */
	if (survey->results ||
	    !mailbox_open(survey->runtime->events, 1, 2, take_result, survey, &survey->results))
		survey->running = !thread_start(&survey->thread, "ibat-gids", run, survey);
	if (survey->running)
		return;
	read_all(&survey->gids);
	survey->renewed(survey);
}

void gid_survey_stop(struct gid_survey *survey)
{
	if (survey->running)
		pthread_join(survey->thread, NULL);
	mailbox_close(survey->results);
	gid_table_clear(&survey->gids);
	gid_table_clear(&survey->next);
	*survey = (struct gid_survey){ .runtime = survey->runtime, .renewed = survey->renewed };
}
