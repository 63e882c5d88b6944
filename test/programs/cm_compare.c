// SPDX-License-Identifier: MIT
/*
 * cm_compare FIRST-SEED COUNT INTERFACE...: for each seed, gives the interfaces addresses, routes
 * and ARP settings, and compares ibat's paths with rdma_cm's. For test/guest/kernel_rdma_cm.sh.
 *
 * An interface is named by host, port and partition, as in a1.8001. Host n is this network
 * namespace, and a and b are the namespaces of those names. Starting a program is slow in the
 * guest, so each host keeps its ip(8) for the whole run.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <ibat/ibat.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/address.h"
#include "common/path_record.h"
#include "common/util.h"

#define INTERFACES_MAX 32
#define COMMANDS_MAX 256
#define SUBNETS 3
#define HOSTS_PER_SUBNET 12
#define LOOKUPS_PER_ARRANGEMENT 4
/* Some arrangements leave an address unreachable, and only a timeout shows it. */
#define SHORT_WAIT_MS 300
#define LONG_WAIT_MS 20000

static const char host_names[] = "nab";
static const struct {
	const char *name;
	unsigned int values;
} sysctls[] = {
	{ "arp_filter", 2 }, { "arp_ignore", 3 }, { "arp_announce", 3 }, { "rp_filter", 3 }
};

struct ip_process {
	FILE *input, *output;
};

struct host {
	char name;
	struct ip_process ip[2]; /* for IPv4 and IPv6: a batch cannot have rules of both */
	int sysctl_fds[ARRAY_SIZE(sysctls)];
};

struct interface {
	const char *name;
	struct host *host;
	unsigned int subnet, number; /* number is 0 while it has no address */
	bool has_routed_address;
};

struct text {
	char chars[256];
};

struct question {
	struct text source, destination;
	bool ibat_first, sa_first, behind_gateway;
};

struct answer {
	bool found;
	bool foreign_sgid; /* the path does not start at its device */
	enum ibat_cause cause;
	struct ibv_sa_path_rec path;
	struct text device, source, error;
};

struct answers {
	struct answer cm, sa, broadcast;
};

static struct host hosts[sizeof(host_names) - 1];
static struct host *const node = &hosts[0];
static struct interface interfaces[INTERFACES_MAX];
static size_t interface_count;
static struct ibat *ibat;
static unsigned short random_state[3];

/* The arrangement in force. */
static unsigned int seed;
static struct command {
	struct host *host;
	const char *object; /* as ip names it; NULL for a sysctl */
	struct text arguments;
} commands[COMMANDS_MAX];
static size_t command_count;

static struct {
	unsigned int arrangements, equal, ipv6, with_source, ibat_first, unreachable, gateway,
		limited, foreign_sgid, repeated, different;
} totals;

static unsigned int below(size_t limit)
{
	return (unsigned int)((size_t)nrand48(random_state) / 256 % limit);
}

static bool one_in(unsigned int count)
{
	return !below(count);
}

__attribute__((format(printf, 1, 2))) static struct text format(const char *pattern, ...)
{
	struct text text;
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(text.chars, sizeof(text.chars), pattern, arguments);
	va_end(arguments);
	return text;
}

static int open_or_exit(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void enter_namespace(int fd)
{
	if (setns(fd, CLONE_NEWNET))
		err(1, "setns");
	close(fd);
}

static struct ip_process start_ip(bool v6)
{
	int input[2], output[2];
	pid_t pid;

	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
		err(1, "pipe");
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execlp("ip", "ip", "-oneline", v6 ? "-6" : "-4", "-batch", "-", NULL);
		err(1, "ip");
	}
	close(input[0]);
	close(output[1]);
	return (struct ip_process){ fdopen(input[1], "w"), fdopen(output[0], "r") };
}

static void open_host(struct host *host, char name)
{
	int home = open_or_exit("/proc/self/ns/net", O_RDONLY);

	host->name = name;
	if (host != node)
		enter_namespace(open_or_exit(format("/run/netns/%c", name).chars, O_RDONLY));
	for (size_t i = 0; i < ARRAY_SIZE(sysctls); i++)
		host->sysctl_fds[i] = open_or_exit(
			format("/proc/sys/net/ipv4/conf/all/%s", sysctls[i].name).chars, O_WRONLY);
	for (int v6 = 0; v6 < 2; v6++)
		host->ip[v6] = start_ip(v6);
	enter_namespace(home);
}

static void print_arrangement(void)
{
	for (const struct command *each = commands; each < commands + command_count; each++)
		fprintf(stderr, "  %c: %s %s\n", each->host->name,
			each->object ? each->object : "sysctl", each->arguments.chars);
}

/* ip stops at its first error, so output from a last command shows that all have worked. */
static void await_ip(struct host *host)
{
	char line[256];

	for (int v6 = 1; v6 >= 0; v6--) {
		fprintf(host->ip[v6].input, "route get %s\n", v6 ? "::1" : "127.0.0.1");
		fflush(host->ip[v6].input);
		if (!fgets(line, sizeof(line), host->ip[v6].output)) {
			print_arrangement();
			errx(1, "seed %u: ip failed on host %c", seed, host->name);
		}
	}
}

static void run(const struct command *command, const char *verb)
{
	bool v6 = strchr(command->arguments.chars, ':');

	fprintf(command->host->ip[v6].input, "%s %s %s\n", command->object, verb,
		command->arguments.chars);
}

static void record(struct host *host, const char *object, struct text arguments)
{
	if (command_count == COMMANDS_MAX)
		errx(1, "seed %u: too many commands", seed);
	commands[command_count++] = (struct command){ host, object, arguments };
}

static void add(struct host *host, const char *object, struct text arguments)
{
	record(host, object, arguments);
	run(&commands[command_count - 1], "add");
}

static void set_sysctl(struct host *host, size_t index, unsigned int value)
{
	char digit = (char)('0' + value);

	record(host, NULL, format("%s=%u", sysctls[index].name, value));
	if (pwrite(host->sysctl_fds[index], &digit, 1, 0) != 1)
		err(1, "%s", sysctls[index].name);
}

/* Ours go last, since a peer that checks its own entries makes new ones here. */
static void flush_neighbours(void)
{
	for (size_t i = ARRAY_SIZE(hosts); i--;) {
		for (int v6 = 0; v6 < 2; v6++)
			fputs("neighbour flush all\n", hosts[i].ip[v6].input);
		await_ip(&hosts[i]);
	}
}

static void clear_arrangement(void)
{
	flush_neighbours();
	while (command_count) {
		const struct command *last = &commands[--command_count];

		if (last->object)
			run(last, "delete");
	}
	for (size_t i = 0; i < interface_count; i++) {
		interfaces[i].number = 0;
		interfaces[i].has_routed_address = false;
	}
}

static bool ibat_has_address(const char *text)
{
	struct ibat_address *addresses;
	int count = ibat_get_addresses(ibat, &addresses);
	bool found = false;

	if (count < 0)
		errx(1, "%s", ibat_last_error());
	for (int i = 0; i < count; i++)
		found |= !strcmp(ip_text(&addresses[i].ip).chars, text);
	ibat_free(addresses);
	return found;
}

/* ibatd reads the kernel's events in order, so it knows all once it knows one more address. */
static void await_arrangement(void)
{
	struct text marker = format("203.0.113.%u", 128 + seed % 64);

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		await_ip(&hosts[i]);
	add(node, "address", format("%s/32 dev %s scope host", marker.chars, interfaces[0].name));
	await_ip(node);
	for (unsigned int waited = 0; !ibat_has_address(marker.chars); waited++) {
		if (waited == LONG_WAIT_MS)
			errx(1, "seed %u: ibatd does not see %s", seed, marker.chars);
		usleep(1000);
	}
}

/* All IPv6 addresses have one solicited-node group, so that nobody waits for a join. */
static struct text address(bool v6, unsigned int subnet, unsigned int number)
{
	return v6 ? format("2001:db8:%u::%u:0:1", subnet + 1, number)
		  : format("192.0.2.%u", 16 * subnet + number);
}

static struct text address_of(const struct interface *interface, bool v6)
{
	return address(v6, interface->subnet, interface->number);
}

static struct text prefix(bool v6, unsigned int subnet)
{
	return v6 ? format("2001:db8:%u::/64", subnet + 1) : format("192.0.2.%u/28", 16 * subnet);
}

/* In no interface's subnet. */
static struct text routed_address(const struct interface *interface, bool v6)
{
	return v6 ? format("2001:db8:a%u::%u:0:1", interface->subnet, interface->number)
		  : format("198.51.100.%u", 16 * interface->subnet + interface->number);
}

static const char *distant_address(bool v6)
{
	return v6 ? "2001:db8:ff::1" : "203.0.113.1";
}

static void give_addresses(struct interface *interface, unsigned int subnet, unsigned int number,
			   unsigned int metric)
{
	interface->subnet = subnet;
	interface->number = number;
	add(interface->host, "address",
	    format("%s/28 dev %s metric %u", address_of(interface, false).chars, interface->name,
		   metric));
	add(interface->host, "address",
	    format("%s/64 dev %s metric %u nodad", address_of(interface, true).chars,
		   interface->name, metric));
}

/* What comes from the owner's addresses leaves by the given interface. */
static void route_by_source(const struct interface *owner, const struct interface *out)
{
	size_t table = 100 + (size_t)(owner - interfaces);

	for (int v6 = 0; v6 < 2; v6++) {
		add(owner->host, "route",
		    format("%s dev %s table %zu", prefix(v6, owner->subnet).chars, out->name,
			   table));
		add(owner->host, "rule",
		    format("from %s lookup %zu", address_of(owner, v6).chars, table));
	}
}

static bool in_one_partition(const struct interface *a, const struct interface *b)
{
	return !strcmp(strchr(a->name, '.'), strchr(b->name, '.'));
}

/* Ours or a peer's. With a companion, one that has an address in the same subnet. */
static struct interface *pick(bool ours, const struct interface *companion)
{
	struct interface *picked = NULL;
	unsigned int seen = 0;

	for (struct interface *each = interfaces; each < interfaces + interface_count; each++) {
		if ((each->host == node) != ours || !each->number ||
		    (companion && each->subnet != companion->subnet))
			continue;
		if (one_in(++seen))
			picked = each;
	}
	return picked;
}

static struct interface *pick_unused(bool ours, const struct interface *in_partition_of)
{
	struct interface *picked = NULL;
	unsigned int seen = 0;

	for (struct interface *each = interfaces; each < interfaces + interface_count; each++) {
		if ((each->host == node) != ours || each->number ||
		    (in_partition_of && !in_one_partition(each, in_partition_of)))
			continue;
		if (one_in(++seen))
			picked = each;
	}
	return picked;
}

/* Numbers recur, so an address that ibatd knows is often at another port by now. */
static void arrange_subnet(unsigned int subnet)
{
	struct interface *members[5] = { pick_unused(true, NULL) };
	unsigned int first_number = below(HOSTS_PER_SUBNET), count = 1;

	if (!members[0])
		errx(2, "host n needs an interface for each of %u subnets", SUBNETS);
	members[0]->number = 1;
	for (unsigned int tries = 1 + below(ARRAY_SIZE(members) - 1); tries; tries--) {
		members[count] = pick_unused(count > 1 && one_in(3), members[0]);
		if (members[count])
			members[count++]->number = 1;
	}
	for (unsigned int i = 0; i < count; i++)
		give_addresses(members[i], subnet, 1 + (first_number + i) % HOSTS_PER_SUBNET,
			       10 + below(2));
}

static void arrange_routes(struct interface *peer)
{
	const struct interface *ours = pick(true, peer);

	if (one_in(3)) {
		peer->has_routed_address = true;
		for (int v6 = 0; v6 < 2; v6++) {
			struct text routed = routed_address(peer, v6);

			add(peer->host, "address",
			    format("%s/%s dev %s", routed.chars, v6 ? "128" : "32", peer->name));
			for (size_t i = 0; i < interface_count; i++)
				if (interfaces[i].host == node && interfaces[i].number &&
				    interfaces[i].subnet == peer->subnet)
					add(node, "route",
					    format("%s dev %s metric %zu", routed.chars,
						   interfaces[i].name,
						   &interfaces[i] == ours ? 1 : 2 + i));
		}
	} else if (one_in(4)) {
		for (int v6 = 0; v6 < 2; v6++)
			add(node, "route",
			    format("%s dev %s", address_of(peer, v6).chars, ours->name));
	}
}

static void arrange_at_random(void)
{
	unsigned int first_subnet = below(SUBNETS), subnet_count = 1 + below(SUBNETS);

	for (size_t host = 0; host < ARRAY_SIZE(hosts); host++)
		for (size_t i = 0; i < ARRAY_SIZE(sysctls); i++)
			set_sysctl(&hosts[host], i, one_in(2) ? below(sysctls[i].values) : 0);
	for (unsigned int i = 0; i < subnet_count; i++)
		arrange_subnet((first_subnet + i) % SUBNETS);
	for (struct interface *each = interfaces; each < interfaces + interface_count; each++) {
		if (!each->number)
			continue;
		if (each->host != node)
			arrange_routes(each);
		if (one_in(2))
			route_by_source(each,
					each->host == node && one_in(4) ? pick(true, each) : each);
	}
}

static struct interface *named(const char *name)
{
	for (size_t i = 0; i < interface_count; i++)
		if (!strcmp(interfaces[i].name, name))
			return &interfaces[i];
	errx(2, "the interface %s is needed", name);
}

/* As storage vendors advise: two ports in one subnet, each of which answers only for itself. */
static void arrange_two_rails(void)
{
	static const unsigned int peer_values[ARRAY_SIZE(sysctls)] = { 1, 0, 2, 0 };
	struct interface *rails[] = { named("a1.ffff"), named("a0.ffff") };

	for (size_t i = 0; i < ARRAY_SIZE(sysctls); i++) {
		set_sysctl(node, i, 0);
		set_sysctl(rails[0]->host, i, peer_values[i]);
	}
	give_addresses(named("n0.ffff"), 0, 1, 10);
	for (unsigned int i = 0; i < ARRAY_SIZE(rails); i++) {
		give_addresses(rails[i], 0, 2 + i, 10);
		route_by_source(rails[i], rails[i]);
	}
}

static struct sockaddr *parse(const struct text *text, struct sockaddr_storage *storage)
{
	struct addrinfo *found;

	if (!*text->chars)
		return NULL;
	if (getaddrinfo(text->chars, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST },
			&found))
		errx(1, "%s is not an IP address", text->chars);
	memcpy(storage, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return (struct sockaddr *)storage;
}

static struct answer ask_rdma_cm(const struct question *question, int wait_ms)
{
	struct sockaddr_storage source, destination;
	struct answer answer = { 0 };
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		err(1, "rdma_create_id");
	answer.found = !rdma_resolve_addr(id, parse(&question->source, &source),
					  parse(&question->destination, &destination), wait_ms) &&
		       !rdma_resolve_route(id, LONG_WAIT_MS);
	if (answer.found) {
		const struct rdma_addr *ends = &id->route.addr;
		bool v6 = ends->src_addr.sa_family == AF_INET6;
		union ibv_gid gid;

		if (ibv_query_gid(id->verbs, id->port_num, 0, &gid))
			err(1, "ibv_query_gid");
		answer.path = *id->route.path_rec;
		answer.foreign_sgid = !!memcmp(&gid, &answer.path.sgid, sizeof(gid));
		answer.device = format("%s/%u", id->verbs->device->name, id->port_num);
		inet_ntop(ends->src_addr.sa_family,
			  v6 ? (const void *)&ends->src_sin6.sin6_addr : &ends->src_sin.sin_addr,
			  answer.source.chars, sizeof(answer.source.chars));
	} else {
		answer.error = format("%s", strerror(errno));
	}
	rdma_destroy_id(id);
	return answer;
}

static struct ibv_sa_path_rec unpack(const struct ibat_path_record *record)
{
	struct ibv_sa_path_rec path = {
		.dlid = record->dlid,
		.slid = record->slid,
		.flow_label = htobe32(be32toh(record->flow_hop) >> 8 & 0xfffff),
		.hop_limit = (uint8_t)be32toh(record->flow_hop),
		.traffic_class = record->traffic_class,
		.reversible = record->reversible_paths >> 7,
		.pkey = record->pkey,
		.sl = ibat_record_sl(record),
		.mtu = record->mtu & 0x3f,
		.rate = record->rate & 0x3f,
		.packet_life_time = record->packet_life & 0x3f,
	};

	memcpy(&path.dgid, &record->dgid, sizeof(path.dgid));
	memcpy(&path.sgid, &record->sgid, sizeof(path.sgid));
	return path;
}

static struct answer ask_ibat(const struct question *question, uint32_t flags, int wait_ms)
{
	struct ibat_query query = { .flags = flags, .timeout_ms = (uint32_t)wait_ms };
	struct sockaddr_storage source, destination;
	struct ibat_path path;

	if (ibat_query_set_addresses(&query, parse(&question->source, &source),
				     parse(&question->destination, &destination)) ||
	    ibat_lookup(ibat, &query, &path))
		return (struct answer){ .cause = ibat_last_cause(),
					.error = format("%s", ibat_last_error()) };
	return (struct answer){ .found = true,
				.path = unpack(&path.record),
				.device = format("%s/%u", path.device, path.port_number),
				.source = format("%s", ip_text(&path.local).chars) };
}

/* Once anybody has an answer the address is reachable, and the others get all the time they need.
 */
static struct answers ask_all(const struct question *question, int wait_ms)
{
	struct answers answers = { 0 };

	if (!question->ibat_first) {
		answers.cm = ask_rdma_cm(question, wait_ms);
		wait_ms = answers.cm.found ? LONG_WAIT_MS : wait_ms;
	}
	for (int turn = 0; turn < 2; turn++) {
		bool sa = question->sa_first == !turn;
		struct answer *answer = sa ? &answers.sa : &answers.broadcast;

		*answer = ask_ibat(question, sa ? IBAT_QUERY_FROM_SA : IBAT_QUERY_FROM_BROADCAST,
				   wait_ms);
		wait_ms = answer->found ? LONG_WAIT_MS : wait_ms;
	}
	if (question->ibat_first)
		answers.cm = ask_rdma_cm(question, wait_ms);
	return answers;
}

/* What a path from the broadcast group shares with the SA's. */
static struct text describe_ends(const struct answer *answer)
{
	const struct ibv_sa_path_rec *path = &answer->path;

	if (!answer->found)
		return answer->error;
	return format("%s on %s, %s lid %u to %s lid %u, pkey %04x", answer->source.chars,
		      answer->device.chars, gid_text((const struct ibat_gid *)&path->sgid).chars,
		      be16toh(path->slid), gid_text((const struct ibat_gid *)&path->dgid).chars,
		      be16toh(path->dlid), be16toh(path->pkey));
}

/* Without the preference, in whose place librdmacm puts flags of its own. */
static struct text describe_rest(const struct answer *answer)
{
	const struct ibv_sa_path_rec *path = &answer->path;

	return format("flow %u hops %u tclass %u reversible %d sl %u mtu %u rate %u life %u",
		      be32toh(path->flow_label), path->hop_limit, path->traffic_class,
		      !!path->reversible, path->sl, path->mtu, path->rate, path->packet_life_time);
}

static bool agree(const struct answers *answers)
{
	struct text ends = describe_ends(&answers->cm);

	return answers->cm.found && !strcmp(ends.chars, describe_ends(&answers->sa).chars) &&
	       !strcmp(ends.chars, describe_ends(&answers->broadcast).chars) &&
	       !strcmp(describe_rest(&answers->cm).chars, describe_rest(&answers->sa).chars);
}

static void report_difference(const struct question *question, const struct answers *answers)
{
	fprintf(stderr, "seed %u: %s from '%s', %s first\n", seed, question->destination.chars,
		question->source.chars, question->ibat_first ? "ibat" : "rdma_cm");
	fprintf(stderr, "  rdma_cm:   %s; %s\n", describe_ends(&answers->cm).chars,
		describe_rest(&answers->cm).chars);
	fprintf(stderr, "  SA:        %s; %s\n", describe_ends(&answers->sa).chars,
		describe_rest(&answers->sa).chars);
	fprintf(stderr, "  Broadcast: %s\n", describe_ends(&answers->broadcast).chars);
	if (totals.different++ < 3)
		print_arrangement();
}

/* rdma_cm always sets the bit of a full member. We give what the port's table holds. */
static bool allow_for_limited_membership(struct answers *answers)
{
	if (!answers->cm.found || be16toh(answers->cm.path.pkey) != 0x8123)
		return false;
	answers->cm.path.pkey = htobe16(0x0123);
	return true;
}

/* Given an IPv6 source, rdma_cm takes the device from that, but the SGID from the best route. */
static bool differ_by_foreign_sgid(const struct question *question, const struct answers *answers)
{
	const struct answer *cm = &answers->cm, *sa = &answers->sa;

	if (!cm->foreign_sgid || !strchr(question->source.chars, ':'))
		return false;
	if (!sa->found)
		return sa->cause == IBAT_CAUSE_OFF_LINK &&
		       answers->broadcast.cause == IBAT_CAUSE_OFF_LINK;
	return !strcmp(sa->device.chars, cm->device.chars) &&
	       !memcmp(&sa->path.dgid, &cm->path.dgid, sizeof(cm->path.dgid)) &&
	       !strcmp(describe_ends(sa).chars, describe_ends(&answers->broadcast).chars);
}

/* Whether the paths were found, and equal. */
static bool compare(const struct question *question, int wait_ms)
{
	struct answers answers = ask_all(question, wait_ms);
	int found = answers.cm.found + answers.sa.found + answers.broadcast.found;

	if (!found) {
		if (question->behind_gateway && answers.sa.cause == IBAT_CAUSE_OFF_LINK)
			totals.gateway++;
		else
			totals.unreachable++;
		return false;
	}
	/* The first may have given up too soon. It must not profit from what the others found. */
	if (found < 3) {
		totals.repeated++;
		flush_neighbours();
		answers = ask_all(question, LONG_WAIT_MS);
	}
	if (differ_by_foreign_sgid(question, &answers)) {
		totals.foreign_sgid++;
		return false;
	}
	totals.limited += allow_for_limited_membership(&answers);
	if (!agree(&answers)) {
		report_difference(question, &answers);
		return false;
	}
	totals.equal++;
	totals.ipv6 += !!strchr(question->destination.chars, ':');
	totals.with_source += !!*question->source.chars;
	totals.ibat_first += question->ibat_first;
	return true;
}

static struct question random_question(void)
{
	const struct interface *peer = pick(false, NULL), *ours = pick(true, peer);
	struct question question = { .ibat_first = one_in(2) };
	bool v6 = one_in(2);

	question.sa_first = one_in(2);
	if (one_in(2))
		question.source = address_of(ours, v6);
	if (peer->has_routed_address && one_in(2))
		question.destination = routed_address(peer, v6);
	else if (one_in(16) && !strstr(ours->name, ".8123")) /* limited: no path to itself */
		question.destination = address_of(ours, v6);
	else
		question.destination = address_of(peer, v6);
	return question;
}

static void compare_behind_gateway(void)
{
	const struct interface *gateway = pick(false, NULL);
	bool v6 = one_in(2);
	struct question question = { .destination = format("%s", distant_address(v6)),
				     .behind_gateway = true };

	add(node, "route", format("%s via %s", distant_address(v6), address_of(gateway, v6).chars));
	await_ip(node);
	compare(&question, SHORT_WAIT_MS);
}

static void try_random_arrangement(void)
{
	bool compared = false;

	arrange_at_random();
	await_arrangement();
	for (int i = 0; i < LOOKUPS_PER_ARRANGEMENT; i++) {
		struct question question = random_question();

		compared |= compare(&question, SHORT_WAIT_MS);
	}
	if (one_in(8))
		compare_behind_gateway();
	totals.arrangements += compared;
}

static void try_two_rails(void)
{
	arrange_two_rails();
	await_arrangement();
	for (unsigned int i = 0; i < 4; i++) {
		struct question question = { .destination = address(i / 2, 0, 2 + i % 2),
					     .ibat_first = true };

		if (!compare(&question, LONG_WAIT_MS))
			errx(1, "no equal paths to the rail %s", question.destination.chars);
	}
}

int main(int argc, char **argv)
{
	unsigned int end;

	if (argc < 4 || argc - 3 > INTERFACES_MAX)
		errx(2, "usage: cm_compare FIRST-SEED COUNT INTERFACE...");
	for (int i = 3; i < argc; i++) {
		const char *host = strchr(host_names, argv[i][0]);

		if (!host || !strchr(argv[i], '.'))
			errx(2, "%s does not name a host and a partition", argv[i]);
		interfaces[interface_count++] =
			(struct interface){ .name = argv[i], .host = &hosts[host - host_names] };
	}
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		open_host(&hosts[i], host_names[i]);
	if (ibat_open(NULL, &ibat))
		errx(1, "%s", ibat_last_error());

	seed = (unsigned int)strtoul(argv[1], NULL, 0);
	end = seed + (unsigned int)strtoul(argv[2], NULL, 0);
	try_two_rails();
	clear_arrangement();
	while (seed++ < end) {
		random_state[0] = 0x330e;
		random_state[1] = (unsigned short)(seed * 40503);
		random_state[2] = (unsigned short)seed;
		try_random_arrangement();
		clear_arrangement();
	}
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		await_ip(&hosts[i]);
	ibat_close(ibat);
	printf("{\"arrangements\": %u, \"equal\": %u, \"ipv6\": %u, \"with_source\": %u, "
	       "\"ibat_first\": %u, \"unreachable\": %u, \"gateway\": %u, \"limited\": %u, "
	       "\"foreign_sgid\": %u, \"repeated\": %u, \"different\": %u}\n",
	       totals.arrangements, totals.equal, totals.ipv6, totals.with_source,
	       totals.ibat_first, totals.unreachable, totals.gateway, totals.limited,
	       totals.foreign_sgid, totals.repeated, totals.different);
	return 0;
}
