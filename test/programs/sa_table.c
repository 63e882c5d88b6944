// SPDX-License-Identifier: MIT
/* Fetches the default partition's paths through the SA client, and prints each SLID and DLID. */
#include <err.h>
#include <event2/event.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/path_record.h"
#include "provider/base/event_clock.h"
#include "provider/capture/capture.h"
#include "provider/port/drivers.h"
#include "provider/registry/settings.h"
#include "provider/sa/client.h"

#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4d

static int result;

static void on_table(struct sa_request *request, int error, const union sa_record *first)
{
	for (size_t i = 0; i < request->records.count; i++) {
		union sa_record record = sa_record_at(&request->records, i);

		printf("%u %u\n", be16toh(record.path.slid), be16toh(record.path.dlid));
	}
	result = error;
}

static struct port *open_port(const struct runtime *runtime, const char *device)
{
	bool ibsim = !strcmp(device, "ibsim");
	struct port_identity identity;
	struct port *port;
	struct why why;

	if (ibsim ? smp_port_find("", SETTING_UNSET, &identity, &why)
		  : verbs_port_find(device, SETTING_UNSET, &identity, &why))
		errx(1, "%s", why.text);
	if ((ibsim ? smp_port_open : verbs_port_open)(runtime, &identity, &port, &why))
		errx(1, "%s", why.text);
	while (port_attr(port)->state == PORT_UNKNOWN)
		event_base_loop(runtime->events, EVLOOP_ONCE);
	return port;
}

/* Returns the size of the record. */
static size_t write_record(FILE *file, const uint8_t *bytes)
{
	struct capture_record record;
	uint32_t header[4];

	memcpy(&record, bytes, sizeof(record));
	header[0] = (uint32_t)record.seconds;
	header[1] = record.nanoseconds;
	header[2] = header[3] = record.length;
	fwrite(header, sizeof(header), 1, file);
	fwrite(bytes + sizeof(record), record.length, 1, file);
	return sizeof(record) + record.length;
}

static void save(struct capture *capture, struct capture_reader *reader, const char *path)
{
	const struct pcap_file_header header = { .magic = PCAP_MAGIC_NANOSECONDS,
						 .version_major = PCAP_VERSION_MAJOR,
						 .version_minor = PCAP_VERSION_MINOR,
						 .snaplen = UINT16_MAX,
						 .linktype = reader->format };
	size_t length;
	struct capture_reply *reply = capture_take(capture, reader, &length);
	FILE *file = fopen(path, "w");

	if (!reply || !file)
		err(1, "cannot write %s", path);
	fwrite(&header, sizeof(header), 1, file);
	for (size_t offset = sizeof(*reply); offset < length;)
		offset += write_record(file, (const uint8_t *)reply + offset);
	if (fclose(file))
		err(1, "cannot write %s", path);
	free(reply);
}

int main(int argc, char **argv)
{
	struct event_clock clock;
	struct runtime runtime = { &clock.clock, &(struct logger){ 0 },
				   .events = event_base_new() };
	struct capture_reader reader = { .format = CAPTURE_ERF };
	struct sa_request request = { .done = on_table };
	struct capture capture;
	struct sa_query query;
	struct port *port;

	if (argc != 3 && argc != 4)
		errx(2, "usage: sa_table DEVICE|ibsim PATHS-TO-EACH-PORT [CAPTURE-FILE]");
	capture_init(&capture);
	if (!runtime.events || capture_start(&capture, &reader))
		errx(1, "out of memory");
	event_clock_init(&clock, runtime.events);
	port = open_port(&runtime, argv[1]);
	port_set_capture(port, &capture);

	query = sa_ask_all_paths(&port_attr(port)->gid, PKEY_DEFAULT, &(struct path_spec){ 0 });
	query.record.path.reversible_paths = PATH_REVERSIBLE | (uint8_t)strtoul(argv[2], NULL, 10);
	result = sa_submit(port_sa(port), &request, &query, (struct sa_retry_policy){ 20000, 2 });
	while (request.transaction)
		event_base_loop(runtime.events, EVLOOP_ONCE);

	if (argc == 4)
		save(&capture, &reader, argv[3]);
	port_destroy(port);
	capture_stop(&capture, &reader);
	event_base_free(runtime.events);
	if (result)
		errx(1, "no table: %s", strerror(-result));
	return 0;
}
