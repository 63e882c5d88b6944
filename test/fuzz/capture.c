// SPDX-License-Identifier: MIT
/* The records of a capture file, as ibat-replay takes them from libpcap. */
#include <event2/event.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "test/fuzz/support/fuzz.h"
#include "test/support/fake_clock.h"
#include "tools/replay/replay.h"

#define RECORDS_PER_SEED 3
/* Each may name a new partition, and so start an adapter. */
#define RECORDS_MAX 16

static struct event_base *events;

static void print(json_t *rows)
{
	char *text = json_dumps(rows, 0);

	INSIST(text);
	free(text);
	json_decref(rows);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct fake_clock time;
	struct replay *replay;
	struct step step;
	struct why why;

	fake_clock_init(&time, 1);
	time.runtime.events = events;
	INSIST(!replay_open(&time.runtime, &replay, &why));
	for (int i = 0; i < RECORDS_MAX && next_step(&data, &size, &step); i++) {
		uint8_t *record = exact_copy(step.data, step.size);
		struct ud_packet packet;

		if (!(step.kind == DLT_IPOIB ? ud_packet_read_ipoib(record, step.size, &packet)
					     : ud_packet_read_erf(record, step.size, &packet)))
			INSIST(!replay_packet(replay, &packet, &why));
		free(record);
	}
	print(replay_endpoints(replay));
	print(replay_paths(replay));
	replay_close(replay);
}

static void seed_from(const char *path)
{
	char message[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_open_offline(path, message);
	struct pcap_pkthdr *header;
	const u_char *record;

	INSIST(pcap);
	for (int count = 1; pcap_next_ex(pcap, &header, &record) == 1; count++) {
		seed_step((unsigned int)pcap_datalink(pcap), record, header->caplen);
		if (count % RECORDS_PER_SEED == 0)
			seed_end();
	}
	seed_step(0, "", 0);
	seed_end();
	pcap_close(pcap);
}

void fuzz_start(void)
{
	events = event_base_new();
	seed_from("data/erf.pcap");
	seed_from("data/ipoib.pcap");
}
