// SPDX-License-Identifier: MIT
/* A full soft fabric. Its rings take address space but no memory, so the cap is on private data. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "provider/link/soft_fabric.h"
#include "test/support/cable.h"
#include "test/support/unit.h"

static struct cable cable;
static int directory, members[SOFT_PEERS_MAX + 1];
static struct why last_message;

static void remember(void *context, int level, const char *message)
{
	why_set(&last_message, "%s", message);
}

static struct sockaddr_un place_of(int member)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/qp-%06x", directory,
		 0x100 + member);
	return address;
}

/* These only listen: as many real links would need a ring for each pair. */
static void add_members(int count)
{
	if (sizeof(void *) < 8)
		unit_skip("that many rings need a 64-bit address space");
	unit_cap_memory(RLIMIT_DATA);
	cable_open(&cable);
	cable.log.write = remember;
	REQUIRE(!mkdir(cable.directory, 0700));
	directory = open(cable.directory, O_PATH);
	for (int i = 0; i < count; i++) {
		struct sockaddr_un address = place_of(i);

		members[i] = socket(AF_UNIX, SOCK_SEQPACKET, 0);
		REQUIRE(!bind(members[i], (struct sockaddr *)&address, sizeof(address)));
		REQUIRE(!listen(members[i], 1));
	}
}

static void hide_members(int count)
{
	for (int i = 0; i < count; i++)
		REQUIRE(!unlink(place_of(i).sun_path));
}

static void finish(int count)
{
	while (count--)
		close(members[count]);
	close(directory);
	cable_close(&cable);
}

static void one_link_too_many_is_refused(void)
{
	struct link *link;
	struct why why;

	add_members(SOFT_PEERS_MAX + 1);
	CHECK_EQUAL(soft_link_open(&cable.runtime, cable.directory, &cable.config, &link, &why),
		    -EUSERS);
	CHECK_CONTAINS(why.text, "is full: it takes 128 links");
	hide_members(SOFT_PEERS_MAX + 1);
	finish(SOFT_PEERS_MAX + 1);
}

static void a_link_with_all_its_peers_turns_another_away(void)
{
	struct link *full, *late;

	add_members(SOFT_PEERS_MAX);
	full = cable_plug(&cable, cable_binding(1));
	hide_members(SOFT_PEERS_MAX);
	late = cable_plug(&cable, cable_binding(2));
	CHECK_TEXT(last_message.text,
		   "cannot accept another peer on the soft link: the limit is 127 peers");
	late->ops->close(late);
	full->ops->close(full);
	finish(SOFT_PEERS_MAX);
}

UNIT_MAIN(TEST(one_link_too_many_is_refused), TEST(a_link_with_all_its_peers_turns_another_away))
