// SPDX-License-Identifier: MIT
#include "test/programs/cm_compare/arrangement.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/address.h"
#include "common/util.h"

#define INTERFACES_MAX 32
#define COMMANDS_MAX 256
#define SUBNETS 3
#define HOSTS_PER_SUBNET 12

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

static struct host hosts[sizeof(host_names) - 1];
static struct host *const node = &hosts[0];
static struct interface interfaces[INTERFACES_MAX];
static size_t interface_count;
static unsigned short random_state[3];

/* The arrangement in force. */
static unsigned int seed;
static struct command {
	struct host *host;
	const char *object; /* as ip names it; NULL for a sysctl */
	struct text arguments;
} commands[COMMANDS_MAX];
static size_t command_count;

static unsigned int below(size_t limit)
{
	return (unsigned int)((size_t)nrand48(random_state) / 256 % limit);
}

bool one_in(unsigned int count)
{
	return !below(count);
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

void open_hosts(char *const names[], size_t count)
{
	if (count > INTERFACES_MAX)
		errx(2, "the limit is %d interfaces", INTERFACES_MAX);
	for (size_t i = 0; i < count; i++) {
		const char *host = strchr(host_names, names[i][0]);

		if (!host || !strchr(names[i], '.'))
			errx(2, "%s does not name a host and a partition", names[i]);
		interfaces[interface_count++] =
			(struct interface){ .name = names[i], .host = &hosts[host - host_names] };
	}
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		open_host(&hosts[i], host_names[i]);
}

void print_arrangement(void)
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

void await_hosts(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		await_ip(&hosts[i]);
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
void flush_neighbours(void)
{
	for (size_t i = ARRAY_SIZE(hosts); i--;) {
		for (int v6 = 0; v6 < 2; v6++)
			fputs("neighbour flush all\n", hosts[i].ip[v6].input);
		await_ip(&hosts[i]);
	}
}

void clear_arrangement(void)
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

static bool ibat_has_address(struct ibat *ibat, const char *text)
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

static void await_address(struct ibat *ibat, struct text ip)
{
	for (unsigned int waited = 0; !ibat_has_address(ibat, ip.chars); waited++) {
		if (waited == LONG_WAIT_MS)
			errx(1, "seed %u: ibatd does not see %s", seed, ip.chars);
		usleep(1000);
	}
}

/* All IPv6 addresses have one solicited-node group, so that nobody waits for a join. */
struct text address(bool v6, unsigned int subnet, unsigned int number)
{
	return v6 ? format("2001:db8:%u::%u:0:1", subnet + 1, number)
		  : format("192.0.2.%u", 16 * subnet + number);
}

static struct text address_of(const struct interface *interface, bool v6)
{
	return address(v6, interface->subnet, interface->number);
}

/*
 * ibatd reads the kernel's events in order, so it knows all once it knows one more address. But a
 * work queue announces IPv6 addresses, so we wait for those first.
 */
void await_arrangement(struct ibat *ibat)
{
	struct text marker = format("203.0.113.%u", 128 + seed % 64);

	await_hosts();
	for (size_t i = 0; i < interface_count; i++)
		if (interfaces[i].host == node && interfaces[i].number)
			await_address(ibat, address_of(&interfaces[i], true));
	add(node, "address", format("%s/32 dev %s scope host", marker.chars, interfaces[0].name));
	await_ip(node);
	await_address(ibat, marker);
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

void arrange_at_random(unsigned int new_seed)
{
	unsigned int first_subnet, subnet_count;

	seed = new_seed;
	random_state[0] = 0x330e;
	random_state[1] = (unsigned short)(seed * 40503);
	random_state[2] = (unsigned short)seed;
	first_subnet = below(SUBNETS);
	subnet_count = 1 + below(SUBNETS);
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
void arrange_two_rails(unsigned int new_seed)
{
	static const unsigned int peer_values[ARRAY_SIZE(sysctls)] = { 1, 0, 2, 0 };
	struct interface *rails[] = { named("a1.ffff"), named("a0.ffff") };

	seed = new_seed;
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

struct question random_question(void)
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

struct question question_behind_gateway(void)
{
	const struct interface *gateway = pick(false, NULL);
	bool v6 = one_in(2);
	struct question question = { .destination = format("%s", distant_address(v6)),
				     .behind_gateway = true };

	add(node, "route", format("%s via %s", distant_address(v6), address_of(gateway, v6).chars));
	await_ip(node);
	return question;
}
