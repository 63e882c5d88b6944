// SPDX-License-Identifier: MIT
/* Prometheus' text format, made from samples in the form of the provider's "gauges" report. */
#include "ibat/ibatctl/stats_prometheus.h"

#include <errno.h>
#include <stdio.h>

#include "ibat/ibatctl/command.h"
#include "ibat/ibatctl/output_file.h"

/* An ibatd that hangs must show as down, and a job that runs every minute must not pile up. */
#define ANSWER_WITHIN_MS 20000

/* The format wants all samples of a metric together, so metrics is an object of arrays. */
static bool add_sample(json_t *metrics, json_t *sample)
{
	const char *name = text_of(sample, "metric");

	if (!json_object_get(metrics, name))
		json_object_set_new(metrics, name, json_array());
	return !json_array_append_new(json_object_get(metrics, name), sample);
}

static bool add_counters(json_t *metrics, const json_t *scope)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(scope, "counters"), name, value)
		if (!add_sample(metrics, json_pack("{ss+ ss ss s{ss} sO}", "metric", name, "_total",
						   "type", "counter", "help",
						   text_of(json_object_get(scope, "help"), name),
						   "labels", text_of(scope, "scope"),
						   text_of(scope, "name"), "value", value)))
			return false;
	return true;
}

static void print_label_value(FILE *stream, const char *text)
{
	for (; *text; text++)
		if (*text == '\n')
			fputs("\\n", stream);
		else
			fprintf(stream, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
}

static void print_sample(FILE *stream, const json_t *sample)
{
	const json_t *value = json_object_get(sample, "value");
	json_t *labels = json_object_get(sample, "labels"), *text;
	const char *label, *joint = "";

	fprintf(stream, "ibat_%s%s{", text_of(sample, "metric"), text_of(sample, "suffix"));
	json_object_foreach(labels, label, text) {
		fprintf(stream, "%s%s=\"", joint, label);
		print_label_value(stream, text_of(labels, label));
		fputc('"', stream);
		joint = ",";
	}
	if (json_is_integer(value))
		fprintf(stream, "} %lld\n", json_integer_value(value));
	else
		fprintf(stream, "} %.15g\n", json_real_value(value));
}

static bool format(json_t *metrics, struct bytes *text)
{
	FILE *stream = open_memstream(&text->data, &text->size);
	const json_t *samples, *sample;
	const char *name;
	bool failed;
	size_t i;

	if (!stream)
		return false;
	json_object_foreach(metrics, name, samples) {
		sample = json_array_get(samples, 0);
		fprintf(stream, "# HELP ibat_%s %s\n# TYPE ibat_%s %s\n", name,
			text_of(sample, "help"), name, text_of(sample, "type"));
		json_array_foreach(samples, i, sample)
			print_sample(stream, sample);
	}
	failed = ferror(stream);
	return !fclose(stream) && !failed;
}

static int write_metrics(const char *path, bool up, const json_t *scopes, const json_t *gauges)
{
	json_t *metrics = json_object(), *row;
	struct bytes text = { 0 };
	bool whole = add_sample(metrics, json_pack("{ss ss ss s{ss} si}", "metric", "up", "type",
						   "gauge", "help", "1 if ibatd answered", "labels",
						   "service", "ibatd", "value", up));
	size_t i;
	int err;

	json_array_foreach(gauges, i, row)
		whole &= add_sample(metrics, json_incref(row));
	json_array_foreach(scopes, i, row)
		whole &= add_counters(metrics, row);
	if (whole && format(metrics, &text))
		err = write_output(path, &text);
	else
		err = failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	free(text.data);
	json_decref(metrics);
	return err;
}

int write_prometheus(struct channel *channel, const char *path)
{
	json_t *scopes = NULL, *gauges = NULL;
	int err = fetch_report_within(channel, ANSWER_WITHIN_MS, "stats", &scopes), unwritten;

	if (!err)
		err = fetch_report_within(channel, ANSWER_WITHIN_MS, "gauges", &gauges);
	/* An older ibatd has only counters. */
	if (scopes && err == -EOPNOTSUPP)
		err = 0;
	/* After a failure too: the last file would go on saying that all is well. */
	unwritten = write_metrics(path, !err, scopes, gauges);
	json_decref(scopes);
	json_decref(gauges);
	return unwritten ? unwritten : err;
}
