// SPDX-License-Identifier: MIT
/* ibat-replay: what an adapter would have learned from a capture. */
#include <errno.h>
#include <event2/event.h>
#include <getopt.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "ibat/format/path.h"
#include "provider/base/event_clock.h"
#include "tools/replay/replay.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: ibat-replay [--json] FILE\n"
	"Print the peers and paths that ibat would learn from a packet capture.\n\n"
	"FILE is pcap or pcapng, of link type 197 (ERF) or 242 (IPoIB); - is the standard input.\n"
	"The program needs no fabric, no ibatd and no privileges, and sends nothing.\n\n"
	"Example:\n"
	"  ibatctl capture --count 100 link.pcap && ibat-replay link.pcap\n";

static const struct field endpoint_fields[] = {
	{ .key = "ip", .label = "IP" },
	{ .key = "mac", .label = "MAC" },
	{ .key = "gid", .label = "GID" },
	{ .key = "qpn", .label = "QPN", .notation = NOTATION_HEX },
	{ .key = "lid", .label = "LID" },
	{ .key = "pkey", .label = "P_Key", .notation = NOTATION_HEX },
	{ 0 },
};

struct totals {
	json_int_t packets;
	json_int_t malformed;
};

static int feed(pcap_t *pcap, struct replay *replay, struct totals *totals, struct why *why)
{
	bool erf = pcap_datalink(pcap) == DLT_ERF;
	struct pcap_pkthdr *header;
	const u_char *record;
	int result;

	while ((result = pcap_next_ex(pcap, &header, &record)) == 1) {
		struct ud_packet packet;
		int err = erf ? ud_packet_read_erf(record, header->caplen, &packet)
			      : ud_packet_read_ipoib(record, header->caplen, &packet);

		totals->packets++;
		totals->malformed += err == -EBADMSG;
		err = err ? 0 : replay_packet(replay, &packet, why);
		if (err)
			return err;
	}
	if (result != PCAP_ERROR_BREAK)
		return fail(why, -EBADMSG, "after packet %lld: %s", totals->packets,
			    pcap_geterr(pcap));
	return 0;
}

static void print_section(const json_t *report, const char *key, const struct field *fields)
{
	const json_t *rows = json_object_get(report, key);

	if (json_array_size(rows))
		print_table(rows, fields);
	else
		printf("No %s.\n", key);
	putchar('\n');
}

static void print_report(struct replay *replay, const struct totals *totals, bool json)
{
	json_t *report = json_pack("{sI sI so so}", "packets", totals->packets, "malformed",
				   totals->malformed, "endpoints", replay_endpoints(replay),
				   "paths", replay_paths(replay));

	if (json) {
		json_dumpf(report, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		print_section(report, "endpoints", endpoint_fields);
		print_section(report, "paths", path_fields);
		printf("%lld packets, %lld malformed or cut short\n", totals->packets,
		       totals->malformed);
	}
	json_decref(report);
}

/* What came before the damage in a file is still reported. */
static int replay_pcap(pcap_t *pcap, bool json, struct why *why)
{
	struct event_clock clock;
	struct runtime runtime = { &clock.clock, &(struct logger){ 0 },
				   .events = event_base_new() };
	struct totals totals = { 0 };
	struct replay *replay;
	int err;

	if (!runtime.events)
		return fail(why, -ENOMEM, "cannot make an event loop");
	event_clock_init(&clock, runtime.events);
	err = replay_open(&runtime, &replay, why);
	if (!err) {
		err = feed(pcap, replay, &totals, why);
		print_report(replay, &totals, json);
		replay_close(replay);
	}
	event_base_free(runtime.events);
	return err;
}

static int replay_file(const char *path, bool json, struct why *why)
{
	FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
	char message[PCAP_ERRBUF_SIZE];
	pcap_t *pcap;
	int err;

	if (!file)
		return fail(why, -errno, "%m");
	pcap = pcap_fopen_offline(file, message);
	if (!pcap) {
		fclose(file);
		return fail(why, -EBADMSG, "not a capture: %s", message);
	}
	if (pcap_datalink(pcap) == DLT_ERF || pcap_datalink(pcap) == DLT_IPOIB)
		err = replay_pcap(pcap, json, why);
	else
		err = fail(why, -EPROTONOSUPPORT,
			   "its link type is %s, not ERF (197) or IPoIB (242)",
			   pcap_datalink_val_to_description_or_dlt(pcap_datalink(pcap)));
	pcap_close(pcap);
	if (!err && (fflush(stdout) || ferror(stdout)))
		err = fail(why, -EIO, "cannot write the report: %m");
	return err;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ 0 },
	};
	bool json = false;
	struct why why;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'j')
		json = true;
	if (option == 'h' || option == 'v') {
		fputs(option == 'h' ? usage : "ibat-replay " IBAT_VERSION "\n", stdout);
		return EXIT_SUCCESS;
	}
	if (option != -1 || optind != argc - 1) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	if (!replay_file(argv[optind], json, &why))
		return EXIT_SUCCESS;
	fprintf(stderr, "ibat-replay: %s: %s\n", argv[optind], why.text);
	return EXIT_FAILURE;
}
