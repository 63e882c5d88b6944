// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

/* As it would be after exec. */
static int inherited_fd(void)
{
	int fd = open("/dev/null", O_RDONLY); /* NOLINT(android-cloexec-open) */

	REQUIRE(fd >= 0);
	return fd;
}

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

static int written(struct handover_writer *writer)
{
	int fd = handover_write(writer);

	REQUIRE(fd >= 0);
	handover_writer_free(writer);
	return fd;
}

static void another_releases_sections_are_read_as_far_as_they_are_known(void)
{
	const uint32_t longer[] = { 1, 2, 3 }, shorter[] = { 4 };
	struct handover_writer writer = { 0 };
	size_t unknown = handover_begin(&writer, 9999, longer, sizeof(longer));
	struct handover_section rest, section;
	struct handover handover;
	uint32_t known[2];
	struct why why;

	handover_put(&writer, HANDOVER_PORT, shorter, sizeof(shorter));
	handover_end(&writer, unknown);
	handover_put(&writer, HANDOVER_PORT, longer, sizeof(longer));
	handover_put(&writer, HANDOVER_PORT, shorter, sizeof(shorter));
	REQUIRE(!handover_open(&handover, written(&writer), &why));

	rest = handover.top;
	REQUIRE(handover_next(&rest, HANDOVER_PORT, &section));
	handover_read(section, known, sizeof(known));
	CU_ASSERT(known[0] == 1 && known[1] == 2);
	REQUIRE(handover_next(&rest, HANDOVER_PORT, &section));
	handover_read(section, known, sizeof(known));
	CU_ASSERT(known[0] == 4 && known[1] == 0);
	CU_ASSERT(!handover_next(&rest, HANDOVER_PORT, &section));
	handover_close(&handover);
}

static void a_descriptor_is_taken_once_or_else_closed(void)
{
	int wanted = inherited_fd(), unwanted = inherited_fd();
	struct handover_writer writer = { 0 };
	handover_fd_t saved = handover_put_fd(&writer, wanted);
	struct handover handover;
	struct why why;

	handover_put_fd(&writer, unwanted);
	REQUIRE(!handover_open(&handover, written(&writer), &why));
	CHECK_EQUAL(handover_take_fd(handover.top, saved), wanted);
	CHECK_EQUAL(handover_take_fd(handover.top, saved), -1);
	handover_close(&handover);
	CHECK_EQUAL(fcntl(wanted, F_GETFD), FD_CLOEXEC);
	CU_ASSERT(!is_open(unwanted));
	close(wanted);
}

static void an_unknown_version_is_dropped_with_its_descriptors(void)
{
	const uint32_t version = HANDOVER_VERSION + 1;
	struct handover_writer writer = { 0 };
	int inherited = inherited_fd(), fd;
	struct handover handover;
	struct why why;

	handover_put_fd(&writer, inherited);
	handover_put(&writer, HANDOVER_PORT, &version, sizeof(version));
	fd = written(&writer);
	REQUIRE(pwrite(fd, &version, sizeof(version), offsetof(struct handover_header, version)) >
		0);
	CHECK_EQUAL(handover_open(&handover, fd, &why), -EPROTONOSUPPORT);
	CU_ASSERT(!handover_find(handover.top, HANDOVER_PORT).body);
	CU_ASSERT(!is_open(inherited) && !is_open(fd));

	fd = inherited_fd();
	CHECK_EQUAL(handover_open(&handover, fd, &why), -EBADMSG);
	CHECK_EQUAL(close(fd), 0);
}

static struct fake_subnet *with_a_path(enum member_role role)
{
	struct fake_subnet *subnet = fake_subnet_create(1);
	struct ibat_path path;

	subnet->settings.path_source = PATHS_FROM_SA;
	fake_subnet_start(subnet, role);
	REQUIRE(!fake_resolve(subnet, query_for_host(subnet, 2), &path));
	subnet->mads = subnet->path_queries = subnet->solicitations = 0;
	return subnet;
}

static void restart(struct fake_subnet *subnet)
{
	struct handover_writer writer = { 0 };
	struct handover handover;
	struct why why;

	fake_subnet_save(subnet, &writer);
	REQUIRE(!handover_open(&handover, written(&writer), &why));
	fake_subnet_resume(subnet, handover.top);
	handover_close(&handover);
}

static struct ibat_path path_to(struct fake_subnet *subnet, unsigned int host)
{
	struct ibat_path path;

	REQUIRE(!fake_resolve(subnet, query_for_host(subnet, host), &path));
	return path;
}

static void a_restart_sends_nothing_and_paths_keep_their_age(void)
{
	for (enum member_role role = MEMBER_OBSERVER; role <= MEMBER_BROADCAST;
	     role += MEMBER_BROADCAST) {
		struct fake_subnet *subnet = with_a_path(role);
		struct ibat_path before = path_to(subnet, 2), after;

		fake_subnet_run(subnet, 200000);
		subnet->mads = 0;
		restart(subnet);
		CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
		after = path_to(subnet, 2);
		CU_ASSERT(!memcmp(&before.record, &after.record, sizeof(after.record)));
		CU_ASSERT(mac_equal(&before.mac, &after.mac));
		fake_subnet_run(subnet, 10000);
		CHECK_EQUAL(subnet->mads + subnet->solicitations, 0);

		fake_subnet_run(subnet, 100000);
		path_to(subnet, 2);
		CHECK_EQUAL(subnet->path_queries, 1);
		fake_subnet_destroy(subnet);
	}
}

static void what_was_stale_stays_so(void)
{
	for (msec_t since_event = 0; since_event <= 100; since_event += 100) {
		struct fake_subnet *subnet = with_a_path(MEMBER_BROADCAST);

		subnet->hosts[2].lid = 77;
		fake_subnet_event(subnet, true);
		fake_subnet_run(subnet, since_event);
		restart(subnet);
		CHECK_EQUAL(be16toh(path_to(subnet, 2).record.dlid), 77);
		fake_subnet_destroy(subnet);
	}
}

static void a_change_of_the_port_meanwhile_is_an_event(void)
{
	struct fake_subnet *subnet = with_a_path(MEMBER_BROADCAST);

	fake_subnet_restart_sm(subnet);
	subnet->attr.sm_lid++;
	subnet->hosts[2].lid = 77;
	restart(subnet);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CHECK_EQUAL(be16toh(path_to(subnet, 2).record.dlid), 77);
	CHECK_EQUAL(subnet->groups[0].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	fake_subnet_destroy(subnet);
}

static bool has_missed_one(struct port_driver *driver, struct handover_section saved_port)
{
	return true;
}

static void so_is_an_event_that_left_the_port_as_it_was(void)
{
	struct fake_subnet *subnet = with_a_path(MEMBER_BROADCAST);

	fake_subnet_restart_sm(subnet);
	subnet->driver.missed_event = has_missed_one;
	subnet->hosts[2].lid = 77;
	restart(subnet);
	CHECK_EQUAL(be16toh(path_to(subnet, 2).record.dlid), 77);
	CHECK_EQUAL(subnet->groups[0].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	fake_subnet_destroy(subnet);
}

static void ignore(struct membership *membership)
{
}

static void join(struct fake_subnet *subnet, struct membership *membership)
{
	struct umad_sa_mcmember_record template = subnet->partition.group;

	member_set_mgid(&template, test_gid("ff12:401b:ffff::16"));
	*membership = (struct membership){ .role = MEMBER_RECEIVER,
					   .settings = &subnet->settings,
					   .changed = ignore };
	REQUIRE(!groups_join(port_groups(subnet->port), membership, &template));
}

static void a_membership_is_taken_up_or_else_left(void)
{
	struct fake_subnet *subnet = with_a_path(MEMBER_BROADCAST);
	struct membership old, new;

	join(subnet, &old);
	fake_subnet_run(subnet, 10);
	subnet->mads = 0;
	restart(subnet);
	restart(subnet);
	join(subnet, &new);
	CHECK_EQUAL(new.status, 0);
	CHECK_EQUAL(new.record.mlid, subnet->groups[1].record.mlid);
	fake_subnet_run(subnet, 10000);
	CHECK_EQUAL(subnet->mads, 0);

	restart(subnet);
	CU_ASSERT(!groups_leaving(port_groups(subnet->port)));
	fake_subnet_run(subnet, 61000);
	CHECK_EQUAL(subnet->groups[1].join_state, 0);
	CHECK_EQUAL(subnet->groups[0].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	fake_subnet_destroy(subnet);
}

static void the_datapath_keeps_its_last_path_without_an_sa(void)
{
	struct fake_subnet *subnet = with_a_path(MEMBER_BROADCAST);
	struct ibat_mac mac = path_to(subnet, 2).mac;

	REQUIRE(!resolver_need_path(subnet->resolver, &mac));
	subnet->sa_dead = true;
	fake_subnet_run(subnet, 400000);
	subnet->hosts[2].path.dlid = 0;
	restart(subnet);
	CHECK_EQUAL(be16toh(subnet->hosts[2].path.dlid), 2);
	CU_ASSERT(resolver_has_path(subnet->resolver, &mac));
	fake_subnet_destroy(subnet);
}

/* Hosts restart, share ports and take each other's addresses, so that there are aliases too. */
static void any_table_comes_back_as_it_was(void)
{
	for (uint64_t seed = 1; seed <= 50; seed++) {
		struct fake_subnet *subnet = with_a_path(MEMBER_BROADCAST);
		struct handover_writer before = { 0 }, after = { 0 };
		uint64_t random = seed;

		for (int i = 0; i < 60; i++) {
			const struct fake_host *host = &subnet->hosts[2 + unit_random(&random) % 4];
			struct ipoib_address address = ipoib_address_make(
				10 + unit_random(&random) % 3, &host->address.gid);

			resolver_learn(subnet->resolver,
				       &subnet->hosts[2 + unit_random(&random) % 12].ip, &address,
				       (struct peer_origin){ .lid = host->lid }, NULL);
			fake_subnet_run(subnet, unit_random(&random) % 2000);
		}
		fake_subnet_save(subnet, &before);
		restart(subnet);
		fake_subnet_save(subnet, &after);
		REQUIRE(before.length == after.length);
		CU_ASSERT(!memcmp(before.sections, after.sections, after.length));
		handover_writer_free(&before);
		handover_writer_free(&after);
		fake_subnet_destroy(subnet);
	}
}

UNIT_MAIN(TEST(another_releases_sections_are_read_as_far_as_they_are_known),
	  TEST(a_descriptor_is_taken_once_or_else_closed),
	  TEST(an_unknown_version_is_dropped_with_its_descriptors),
	  TEST(a_restart_sends_nothing_and_paths_keep_their_age), TEST(what_was_stale_stays_so),
	  TEST(a_change_of_the_port_meanwhile_is_an_event),
	  TEST(so_is_an_event_that_left_the_port_as_it_was),
	  TEST(a_membership_is_taken_up_or_else_left),
	  TEST(the_datapath_keeps_its_last_path_without_an_sa),
	  TEST(any_table_comes_back_as_it_was))
