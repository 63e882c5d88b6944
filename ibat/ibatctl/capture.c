// SPDX-License-Identifier: MIT
/* The provider makes the records, and the file is written here, with the user's own rights. */
#include <errno.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ibat/ibatctl/query.h"

#define SNAPSHOT_LENGTH 65535

struct recording {
	struct channel *channel;
	struct capture_request request;
	const char *path;
	pcap_dumper_t *file;
	uint64_t wanted;
	uint64_t written;
	uint64_t dropped;
	off_t whole_size; /* of the file, after the last batch that it took in full */
	bool file_failed;
	bool reader_gone;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
	interrupted = true;
}

static bool to_standard_output(const struct recording *recording)
{
	return !strcmp(recording->path, "-");
}

static int parse_option(int option, struct recording *recording)
{
	struct capture_request *request = &recording->request;
	int result;

	switch (option) {
	case 'a':
		request->flags |= CAPTURE_ONE_ADAPTER;
		return query_parse_adapter(recording->channel, optarg, &request->adapter);
	case 'c':
		result = parse_number("--count", optarg, UINT64_MAX, &recording->wanted);
		return result || recording->wanted ? result : usage_error("--count cannot be 0");
	case 'f':
		if (!strcmp(optarg, "erf") || !strcmp(optarg, "197"))
			request->format = CAPTURE_ERF;
		else if (!strcmp(optarg, "ipoib") || !strcmp(optarg, "242"))
			request->format = CAPTURE_IPOIB;
		else
			return usage_error("--format is erf or ipoib, not \"%s\"", optarg);
		return 0;
	default:
		return BAD_USAGE;
	}
}

static int parse_arguments(const struct invocation *invocation, struct recording *recording)
{
	static const struct option options[] = {
		{ "adapter", required_argument, NULL, 'a' },
		{ "count", required_argument, NULL, 'c' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	int option;

	while ((option = next_option(invocation, options)) != -1) {
		int result = parse_option(option, recording);

		if (result)
			return result;
	}
	if (optind != invocation->argc - 1)
		return usage_error("capture takes one file, or - for the standard output");
	recording->path = invocation->argv[optind];
	if (to_standard_output(recording) && invocation->json)
		return usage_error("--json and the capture cannot share the standard output");
	if (to_standard_output(recording) && isatty(STDOUT_FILENO))
		return usage_error("a capture is not text: name a file, or pipe it into a program");
	return 0;
}

static int flush_file(struct recording *recording)
{
	if (!pcap_dump_flush(recording->file) && !ferror(pcap_dump_file(recording->file))) {
		recording->whole_size = pcap_dump_ftell64(recording->file);
		return 0;
	}
	/* Closing Wireshark is how a live capture ends. */
	recording->reader_gone = errno == EPIPE;
	return recording->reader_gone
		       ? 0
		       : failure_set(IBAT_CAUSE_SYSTEM, "cannot write %s: %m", recording->path);
}

static int open_file(struct recording *recording)
{
	pcap_t *pcap = pcap_open_dead_with_tstamp_precision(
		(int)recording->request.format, SNAPSHOT_LENGTH, PCAP_TSTAMP_PRECISION_NANO);
	/* libpcap closes its stream, and main() still has a use for stdout. */
	FILE *stream = to_standard_output(recording) ? fdopen(dup(STDOUT_FILENO), "w")
						     : fopen(recording->path, "we");
	int result = 0;

	recording->file = pcap && stream ? pcap_dump_fopen(pcap, stream) : NULL;
	if (!recording->file)
		result = failure_set(IBAT_CAUSE_SYSTEM, "cannot write %s: %m", recording->path);
	if (pcap)
		pcap_close(pcap);
	return result ? result : flush_file(recording);
}

static int write_records(struct recording *recording, const char *at, const char *end)
{
	struct capture_record record;

	while (recording->written < recording->wanted && (size_t)(end - at) >= sizeof(record)) {
		struct pcap_pkthdr header;

		memcpy(&record, at, sizeof(record));
		at += sizeof(record);
		if (record.length > (size_t)(end - at))
			return failure_set(IBAT_CAUSE_SYSTEM, "ibatd sent an incomplete record");
		header = (struct pcap_pkthdr){
			.ts = { (time_t)record.seconds, (suseconds_t)record.nanoseconds },
			.caplen = record.length,
			.len = record.length,
		};
		pcap_dump((u_char *)recording->file, &header, (const u_char *)at);
		at += record.length;
		recording->written++;
	}
	return flush_file(recording);
}

/* The file is opened only once there is a capture, so that a refusal leaves an old one alone. */
static int fetch(struct recording *recording)
{
	struct capture_reply header;
	struct reply reply;
	int result = channel_call(recording->channel, OP_CAPTURE, &recording->request,
				  sizeof(recording->request), &reply);

	if (result)
		return result;
	copy_growable(&header, sizeof(header), reply.body, reply.length);
	recording->request.session = header.session;
	recording->dropped = header.dropped;
	if (!recording->file)
		result = open_file(recording);
	if (!result && header.size <= reply.length)
		result = write_records(recording, reply.body + header.size,
				       reply.body + reply.length);
	recording->file_failed = result != 0;
	free(reply.body);
	return result;
}

static int record(struct recording *recording)
{
	int result = fetch(recording);

	if (!result)
		fputs("ibatctl: capturing; interrupt to stop\n", stderr);
	while (!result && !interrupted && !recording->reader_gone &&
	       recording->written < recording->wanted)
		result = fetch(recording);

	recording->request.flags |= CAPTURE_LAST;
	if (!result && !recording->reader_gone)
		return fetch(recording);
	if (recording->file_failed || recording->reader_gone)
		channel_call(recording->channel, OP_CAPTURE, &recording->request,
			     sizeof(recording->request), NULL);
	return result;
}

/* Readers call a file that ends within a record damaged. */
static void drop_partial_record(const struct recording *recording)
{
	if (recording->whole_size > 0 && !to_standard_output(recording) &&
	    !truncate(recording->path, recording->whole_size))
		fprintf(stderr, "ibatctl: %s holds the packets from before the failure\n",
			recording->path);
}

static int run_capture(const struct invocation *invocation)
{
	struct sigaction stop = { .sa_handler = interrupt,
				  .sa_flags = (int)(SA_RESTART | SA_RESETHAND) };
	struct recording recording = {
		.channel = invocation->channel,
		.request.format = CAPTURE_ERF,
		.wanted = UINT64_MAX,
	};
	int result = parse_arguments(invocation, &recording);

	if (result)
		return result;
	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	result = record(&recording);
	if (recording.file)
		pcap_dump_close(recording.file);
	if (recording.file_failed)
		drop_partial_record(&recording);
	if (result)
		return result;

	if (invocation->json)
		return print_json(json_pack("{sIsI}", "packets", (json_int_t)recording.written,
					    "dropped", (json_int_t)recording.dropped));
	fprintf(stderr, "ibatctl: %" PRIu64 " packets captured, %" PRIu64 " dropped\n",
		recording.written, recording.dropped);
	return 0;
}

const struct command command_capture = {
	.name = "capture",
	.arguments = "[OPTION]... FILE",
	.summary = "record IPoIB and SA packets, for Wireshark or tcpdump",
	.help = "If FILE is -, the packets go to standard output. Only root and ibatd's own user\n"
		"may capture.\n\n"
		"Options:\n"
		"  --count N            stop after N packets\n"
		"  --adapter ADAPTER    record only this adapter, given by number or interface\n"
		"  --format erf         include InfiniBand headers and SA messages (the default)\n"
		"  --format ipoib       write only IPoIB packets, which tcpdump can read\n"
		"\nExamples:\n"
		"  ibatctl capture --count 100 link.pcap\n"
		"  ibatctl capture - | wireshark -k -i -\n"
		"  ibatctl capture --format ipoib - | tcpdump -n -r -\n",
	.run = run_capture,
};
