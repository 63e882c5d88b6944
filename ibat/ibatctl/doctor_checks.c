// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/doctor_checks.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/address.h"
#include "common/path_record.h"
#include "ibat/client/lookup.h"
#include "ibat/ibatctl/comparison.h"

/* An adapter that is still joining gets this long, and the SA this long for a path. */
#define SETTLE_POLLS 50
#define SETTLE_POLL_USEC 100000
/* An SA that is 8 s behind still works. */
#define SA_TIMEOUT_MS 9000

/* Enough to see a pattern, and no load on the SA. */
#define PEERS_SAMPLED 256

#define START_AN_SM                                                                        \
	"start a subnet manager on one node or switch of this subnet, or find out why it " \
	"stopped; "                                                                        \
	"\"sminfo\" shows whether one answers"

#define ALLOW_NAMESPACES                                                               \
	"run ibatd as root; for the service, add "                                     \
	"\"CapabilityBoundingSet=CAP_SYS_ADMIN CAP_SYS_PTRACE\" under [Service] with " \
	"\"systemctl edit ibatd\", and restart it"

static const struct {
	const char *check, *remedy;
} remedies[] = {
	{ "not-running", "start it: \"systemctl start ibatd\", or run ibatd as root" },
	{ "bad-settings", "correct that; \"ibatd --check --config FILE\" tries a file" },
	{ "settings-differ",
	  "put the file into effect with \"systemctl reload ibatd\", or save what "
	  "runs with \"ibatctl reg export FILE\"" },
	{ "settings-unloadable",
	  "correct the file before ibatd next starts, or save what runs with "
	  "\"ibatctl reg export FILE\"" },
	{ "no-adapter",
	  "load the adapter's driver (\"ibv_devices\" lists what there is), then "
	  "\"modprobe ib_ipoib\" for Linux's IPoIB, or \"ibatctl reg set Link verbs\" for ibat's" },
	{ "no-device", "see \"ibv_devices\" and \"modprobe ib_umad\", and set Device and Port to a "
		       "port that exists" },
	{ "no-permission",
	  "run as root, or give the user access to /dev/infiniband and CAP_NET_ADMIN" },
	{ "port-down",
	  "check the cable and the switch's port; \"ibstat\" shows the physical state" },
	{ "no-sm", START_AN_SM },
	{ "sa-silent", START_AN_SM },
	{ "no-pkey", "add this port's GUID to that partition in the SM's partitions.conf, or "
		     "correct PartitionKey" },
	{ "limited-member",
	  "if this node must reach them, list its port GUID as =full in the SM's partitions.conf" },
	{ "no-group", "add the flag \"ipoib\" to that partition in the SM's partitions.conf" },
	{ "no-gid", "give the interface an address, or set GidIndex to an entry that \"ibv_devinfo "
		    "-v\" lists" },
	{ "no-path", "see the SM's log for its QoS policy and partitions" },
	{ "interface-down",
	  "bring the interface up, or set Enabled to 0 if ibat should not serve it" },
	{ "no-carrier", "check the cable; for IPoIB, \"dmesg\" says why Linux has not joined" },
	{ "no-address", "give it one with \"ip address add\"" },
	{ "sls-differ", "ibatctl reg set PathRecordSource SA" },
	{ "sl-overridden",
	  "ibatctl reg delete ServiceLevel, with --adapter if it is the adapter's own" },
	{ "setting", "correct it, or remove it with \"ibatctl reg delete\"" },
	{ "roce-priority", "use a GID on a VLAN interface (GidIndex), and the wanted priority, 0 "
			   "to 7, as ServiceLevel" },
	{ "roce-dscp", "set GidIndex to a RoCE v2 entry" },
	{ "name-not-set",
	  "set Interface for each adapter that is named in your network's configuration" },
	{ "bond-mode", "make the bond again with \"mode active-backup\"" },
	{ "frames-dropped",
	  "find their sender with \"tcpdump -e -Q out\" on the interface; IPoIB carries only "
	  "untagged IP and ARP, up to the broadcast group's MTU" },
	{ "mtu-raised", "put it back with \"ip link set\"; the broadcast group decides the MTU" },
	{ "ipv6-off", "if you need IPv6, raise the interface's MTU, PayloadMtu or the broadcast "
		      "group's MTU, whichever is too small" },
	{ "duplicate-address",
	  "give one of them another address; if both ports are one Linux host's, "
	  "set net.ipv4.conf.all.arp_ignore=1 on that host" },
	{ "peers-lost", "if those nodes should be up, test them with \"ibatctl doctor HOST...\"" },
	{ "host-name", "correct the name or its line; \"getent hosts NAME\" shows its addresses" },
	{ "host-route",
	  "name the host by its address on the fabric, or give an adapter an address in "
	  "that subnet; \"ip route get ADDRESS\" shows the route" },
	{ "host-link", "correct the fault in this node's adapter first" },
	{ "host-silent",
	  "run \"ibatctl doctor\" or \"ibstat\" on that host, and check its cable, its "
	  "address and its partition" },
	{ "host-path", "see the SM's log for its routing, QoS policy and partitions" },
	{ "host-failed", "remove that cause, and run the doctor again" },
	{ "host-untested", "test the host with ping" },
	{ "guest-conflict", "give the guest another address; \"ibatctl guests\" lists its others" },
	{ "no-probe", "let ibatd make a queue pair, for example by raising its \"ulimit -l\"; or "
		      "accept one SA query for each peer" },
	{ "winofed-peer",
	  "take the kernel's interface down, give this adapter another partition or "
	  "port, or use Link=kernel" },
	{ "not-ibacm", "drain the node, since stopping ibacm ends the jobs that use it, then mask "
		       "ibacm.socket and ibacm.service, let ibatd write to IbacmDirectory and "
		       "reload it; or set ServeIbacm to 0" },
	{ "kernel-not-served", "remove the cause, and ibatd starts listening by itself; or set "
			       "ServeKernel to 0" },
};

/* These leave the node working as its settings ask. Any other check is an error. */
static const char *const advisory_checks[] = { "small-group", "limited-member", "no-probe",
					       "ipv6-off",    "peers-lost",	"host-untested" };

struct doctor_checks {
	struct channel *channel;
	json_t *findings;
	const json_t *port;
	bool any_up;
};

static void make_advice(json_t *finding)
{
	json_object_set_new(finding, "severity", json_string("advice"));
}

bool finding_is_error(const json_t *finding)
{
	return strcmp(text_of(finding, "severity"), "advice") != 0;
}

json_t *add_finding(json_t *findings, const char *interface, const char *check, json_t *cause)
{
	const char *remedy = "correct that; ibatd tries again by itself";
	json_t *finding;

	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (!strcmp(remedies[i].check, check))
			remedy = remedies[i].remedy;
	finding = json_pack("{ss ss ss* so ss}", "check", check, "severity", "error", "interface",
			    interface, "cause", cause, "remedy", remedy);
	for (size_t i = 0; i < ARRAY_SIZE(advisory_checks); i++)
		if (!strcmp(advisory_checks[i], check))
			make_advice(finding);
	json_array_append_new(findings, finding);
	return finding;
}

#define find(checks, check, ...)                                                     \
	add_finding((checks)->findings, text_of((checks)->port, "interface"), check, \
		    json_sprintf(__VA_ARGS__))

static bool in_state(const json_t *port, const char *state)
{
	return !strcmp(text_of(port, "state"), state);
}

static bool has_sa(const json_t *port)
{
	return json_is_true(json_object_get(port, "has_sa"));
}

/* Replaces a finding's remedy with advice that ends in a line for OpenSM. */
static void advise_partition(json_t *finding, const json_t *port, const char *advice, double mtu,
			     double gbps)
{
	unsigned int partition = (unsigned int)number_of(port, "pkey") & PKEY_PARTITION;

	json_object_set_new(
		finding, "remedy",
		json_sprintf(
			"%s, keeping the members that partitions.conf has now, and restart the SM: "
			"%s=0x%04x, ipoib, mtu=%u, rate=%u, sl=%g : ALL=full ;",
			advice, partition == PKEY_PARTITION ? "Default" : "NAME", partition,
			mtu_code((uint32_t)mtu), rate_code((uint32_t)(gbps * 1000)),
			number_of(port, "group_sl")));
}

/* Linux's IPoIB, which fails here with "status -22", shows only as a missing carrier. */
static bool examine_fit(struct doctor_checks *checks)
{
	const json_t *port = checks->port;
	double mtu = number_of(port, "port_mtu"), group_mtu = number_of(port, "group_mtu");
	double rate = number_of(port, "rate_gbps"), group_rate = number_of(port, "group_rate_gbps");
	bool too_slow = rate > 0 && group_rate > rate; /* 0: a speed that we have no name for */
	bool joined = in_state(port, "up") && number_of(port, "qpn") > 0;

	if (joined || !has_sa(port) ||
	    !(in_state(port, "up") || in_state(port, "no-carrier") ||
	      strstr(text_of(port, "state"), "mismatch")))
		return true;
	if (group_mtu > mtu)
		advise_partition(find(checks, "mtu-mismatch",
				      "the port's MTU, %g, is below the broadcast group's, %g", mtu,
				      group_mtu),
				 port, "lower the group's MTU", mtu, too_slow ? rate : group_rate);
	if (too_slow)
		advise_partition(
			find(checks, "rate-mismatch",
			     "the port's rate, %g Gb/s, is below the broadcast group's, %g Gb/s",
			     rate, group_rate),
			port,
			"if \"ibstat\" shows a link that trained too slow, change its cable; "
			"otherwise lower the group's rate",
			group_mtu < mtu ? group_mtu : mtu, rate);
	return group_mtu <= mtu && !too_slow;
}

/* Such as the second port of a card, which nobody has configured on a node that uses the first. */
static bool is_spare(const struct doctor_checks *checks)
{
	const json_t *addresses = json_object_get(checks->port, "addresses");

	return checks->any_up && number_of(checks->port, "adapter") >= IBAT_ADAPTER_DISCOVERED &&
	       addresses && !json_array_size(addresses);
}

static void explain_state(struct doctor_checks *checks)
{
	const json_t *port = checks->port;
	const char *fault = text_of(port, "fault"), *reason = text_of(port, "reason");
	json_t *finding = find(checks, *fault ? fault : text_of(port, "state"), "%s", reason);

	if (is_spare(checks))
		make_advice(finding);
	/* The service is root already, but its unit withholds these. */
	if (!strcmp(fault, "no-permission") && strstr(reason, "network namespace"))
		json_object_set_new(finding, "remedy", json_string(ALLOW_NAMESPACES));
}

static bool examine_state(struct doctor_checks *checks)
{
	const json_t *port = checks->port;

	if (!examine_fit(checks))
		return false;
	if (in_state(port, "joining"))
		find(checks, "sa-silent", "the SA has not answered for the broadcast group");
	else if (!in_state(port, "up"))
		explain_state(checks);
	return in_state(port, "up");
}

/* A dead SM leaves the port active and the memberships standing, so only asking shows it. */
static bool examine_sa(struct doctor_checks *checks, bool limited)
{
	struct ibat_query query = {
		.by = IBAT_BY_MAC,
		.flags = IBAT_QUERY_ADAPTER | IBAT_QUERY_FROM_SA | IBAT_QUERY_FRESH,
		.timeout_ms = SA_TIMEOUT_MS,
		.adapter = (uint32_t)number_of(checks->port, "adapter"),
	};
	struct ibat_path path;
	int err = lookup_path(checks->channel, &query, &path);

	/* A limited member has no path even to itself. */
	if (!err || (limited && err == -EHOSTUNREACH))
		return true;
	if (err == -ETIME || err == -ETIMEDOUT)
		find(checks, "sa-silent",
		     "the SA does not answer: known peers stay reachable, but no join or path "
		     "query will succeed");
	else
		find(checks, "no-path", "%s", failure_sentence());
	return false;
}

static bool paths_allow_mtu(const json_t *peers, double mtu)
{
	const json_t *peer;
	size_t i;

	json_array_foreach(peers, i, peer) {
		const json_t *path = json_object_get(peer, "sa");

		if (path && number_of(path, "mtu") < mtu)
			return false;
	}
	return true;
}

static void examine_sls(struct doctor_checks *checks, const json_t *peers)
{
	const json_t *port = checks->port;

	if (!sls_differ(peers))
		return;
	if (strcmp(text_of(port, "path_source"), "SA") != 0)
		find(checks, "sls-differ", SLS_DIFFER ", which PathRecordSource=%s uses",
		     text_of(port, "path_source"));
	if (json_object_get(port, "service_level"))
		find(checks, "sl-overridden", SLS_DIFFER ", which ServiceLevel=%g imposes",
		     number_of(port, "service_level"));
}

static void examine_lost_peers(struct doctor_checks *checks, const json_t *peers)
{
	const json_t *peer, *example = NULL;
	size_t i, lost = 0;

	json_array_foreach(peers, i, peer)
		if (json_object_get(peer, "error") && !lost++)
			example = peer;
	if (lost)
		find(checks, "peers-lost",
		     "the SA gave no path to %zu of %zu known peers, such as %s", lost,
		     json_array_size(peers), text_of(example, "ip"));
}

static int examine_paths(struct doctor_checks *checks, bool limited)
{
	const json_t *port = checks->port;
	double mtu = number_of(port, "port_mtu"), group_mtu = number_of(port, "group_mtu");
	json_t *peers;
	int err = compare_paths(checks->channel, port, PEERS_SAMPLED, false, &peers);

	if (err)
		return err;
	if (group_mtu < mtu && paths_allow_mtu(peers, mtu))
		advise_partition(
			find(checks, "small-group",
			     "the broadcast group's MTU is %g, though this port%s can take %g",
			     group_mtu, json_array_size(peers) ? " and the paths to its peers" : "",
			     mtu),
			port, "if every port in the partition can, raise it", mtu,
			number_of(port, "group_rate_gbps"));
	examine_sls(checks, peers);
	if (!limited)
		examine_lost_peers(checks, peers);
	json_decref(peers);
	return 0;
}

static int examine_adapter(struct doctor_checks *checks)
{
	const json_t *port = checks->port;
	bool limited = !strcmp(text_of(port, "membership"), "limited");

	if (!examine_state(checks))
		return 0;
	if (number_of(port, "qpn") > 0 && !json_array_size(json_object_get(port, "addresses")) &&
	    !json_object_get(port, "standby") && !json_object_get(port, "moved"))
		find(checks, "no-address", "the interface has no IP address");
	if (!has_sa(port))
		return 0;
	if (limited)
		find(checks, "limited-member",
		     "the port is a limited member of partition 0x%04x, and cannot talk to other "
		     "limited members",
		     (unsigned int)number_of(port, "pkey") | PKEY_FULL_MEMBER);
	return examine_sa(checks, limited) ? examine_paths(checks, limited) : 0;
}

static bool any_in_state(const json_t *ports, const char *state)
{
	const json_t *port;
	size_t i;

	json_array_foreach(ports, i, port)
		if (in_state(port, state))
			return true;
	return false;
}

int fetch_settled_ports(struct channel *channel, json_t **ports)
{
	for (int polls = 0;; polls++) {
		int err = fetch_report(channel, "ports", ports);

		if (err || polls == SETTLE_POLLS || !any_in_state(*ports, "joining"))
			return err;
		json_decref(*ports);
		usleep(SETTLE_POLL_USEC);
	}
}

static int examine_settings(struct channel *channel, json_t *findings)
{
	json_t *warnings, *warning;
	size_t i;
	int err = fetch_report(channel, "warnings", &warnings);

	if (err)
		return err;
	/* A limit brings its own remedy and figures, and a setting its own severity. */
	json_array_foreach(warnings, i, warning)
		json_object_update(add_finding(findings, NULL, text_of(warning, "check"),
					       json_string(text_of(warning, "cause"))),
				   warning);
	json_decref(warnings);
	return 0;
}

int examine_provider(struct channel *channel, json_t *findings, size_t *adapters)
{
	struct doctor_checks checks = { .channel = channel, .findings = findings };
	json_t *ports;
	int err = fetch_settled_ports(channel, &ports);

	if (err)
		return err;
	*adapters = json_array_size(ports);
	checks.any_up = any_in_state(ports, "up");
	if (!*adapters)
		add_finding(findings, NULL, "no-adapter",
			    json_string("the kernel has no IPoIB or RoCE interface, and the "
					"settings name no adapter"));
	for (size_t i = 0; i < *adapters && !err; i++) {
		checks.port = json_array_get(ports, i);
		err = examine_adapter(&checks);
	}
	json_decref(ports);
	return err ? err : examine_settings(channel, findings);
}
