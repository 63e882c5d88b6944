// SPDX-License-Identifier: MIT
#include "provider/adapter/program_adapter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/wire/checksum_engine.h"
#include "provider/wire/nd.h"

/* The program has one interface, in a table of its own. */
#define PROGRAM_IFINDEX 1
#define IP4_BITS 32

static size_t list_groups(const struct ip_host *ip, struct ibat_ip *groups, size_t capacity)
{
	const struct program_host *program = container_of(ip, const struct program_host, ip);

	for (size_t i = 0; i < MIN(program->group_count, capacity); i++)
		groups[i] = program->groups[i];
	return program->group_count;
}

int program_host_open(struct program_host *program)
{
	program->ip = (struct ip_host){ .addresses = &program->addresses,
					.ifindex = PROGRAM_IFINDEX,
					.groups = list_groups };
	pthread_mutex_init(&program->status_lock, NULL);
	return program_port_open(&program->port);
}

void program_host_close(struct program_host *program)
{
	if (program->port)
		program_port_close(program->port);
	address_table_remove_interface(&program->addresses, PROGRAM_IFINDEX);
	free(program->groups);
}

struct ibat_frames_status program_host_status(struct program_host *program)
{
	struct ibat_frames_status status;

	pthread_mutex_lock(&program->status_lock);
	status = program->status;
	pthread_mutex_unlock(&program->status_lock);
	return status;
}

static void publish(struct program_host *program, struct ibat_frames_status *status,
		    const char *reason)
{
	snprintf(status->checksum, sizeof(status->checksum), "%s", checksum_engine(0)->name);
	snprintf(status->reason, sizeof(status->reason), "%.*s", (int)sizeof(status->reason) - 1,
		 reason);
	if (!memcmp(status, &program->status, sizeof(*status)))
		return;
	pthread_mutex_lock(&program->status_lock);
	program->status = *status;
	pthread_mutex_unlock(&program->status_lock);
	program_port_notify(program->port);
}

static void publish_review(struct nic_adapter *card)
{
	const struct adapter *adapter = card->adapter;
	struct ibat_frames_status status = {
		.flags = (card->self.up ? IBAT_ADAPTER_UP : 0U) |
			 (port_identity(adapter->port)->roce ? IBAT_ADAPTER_ROCE : 0U),
		.mtu = card->ip_mtu,
		.self = { .gid = card->self.address.gid,
			  .qpn = card->link->qpn,
			  .lid = port_attr(adapter->port)->lid },
		.mac = card->self.mac,
	};

	publish(container_of(card, struct program_host, card), &status, adapter->why.text);
}

static int check_addresses(const struct ibat_frames_address *addresses, size_t count,
			   struct why *why)
{
	if (count > IBAT_FRAMES_ADDRESSES_MAX)
		return fail(why, -E2BIG, "%zu addresses are more than the limit of %d", count,
			    IBAT_FRAMES_ADDRESSES_MAX);
	for (size_t i = 0; i < count; i++) {
		const struct ibat_ip *ip = &addresses[i].ip;

		if (ip_is_unspecified(ip) ||
		    addresses[i].prefix_length > (ip_is_v4(ip) ? IP4_BITS : IP_BITS))
			return fail(why, -EINVAL, "%s/%u is not a valid address", ip_text(ip).chars,
				    addresses[i].prefix_length);
	}
	return 0;
}

static void add_group(struct ibat_ip *groups, size_t *count, struct ibat_ip group)
{
	for (size_t i = 0; i < *count; i++)
		if (ip_equal(&groups[i], &group))
			return;
	groups[(*count)++] = group;
}

/* With those that every host must listen to. groups has room for two more than count. */
static size_t find_groups(const struct ibat_frames_address *addresses, size_t count,
			  struct ibat_ip *groups)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		const struct ibat_ip *ip = &addresses[i].ip;

		add_group(groups, &found,
			  ip_is_v4(ip) ? ip_from_v4(htobe32(INADDR_ALLHOSTS_GROUP)) : IP_ALL_NODES);
		if (ip_is_multicast(ip))
			add_group(groups, &found, *ip);
		else if (!ip_is_v4(ip))
			add_group(groups, &found, nd_solicited_node(ip));
	}
	return found;
}

static int fill_table(struct address_table *table, const struct ibat_frames_address *addresses,
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct netns_address address = {
			.ip = addresses[i].ip,
			.prefix_length = (uint8_t)addresses[i].prefix_length,
		};

		if (!ip_is_multicast(&address.ip) &&
		    address_table_put(table, PROGRAM_IFINDEX, &address) < 0) {
			address_table_remove_interface(table, PROGRAM_IFINDEX);
			return -ENOMEM;
		}
	}
	return 0;
}

int program_host_set_addresses(struct program_host *program,
			       const struct ibat_frames_address *addresses, size_t count,
			       struct why *why)
{
	struct address_table table = { 0 };
	struct ibat_ip *groups;
	int err = check_addresses(addresses, count, why);

	if (err)
		return err;
	groups = calloc(count + 2, sizeof(*groups));
	if (!groups || fill_table(&table, addresses, count)) {
		free(groups);
		return fail(why, -ENOMEM, "out of memory");
	}
	address_table_remove_interface(&program->addresses, PROGRAM_IFINDEX);
	program->addresses = table;
	free(program->groups);
	program->groups = groups;
	program->group_count = find_groups(addresses, count, groups);
	if (program->card.nic) {
		nic_follow_host(program->card.nic);
		nic_announce(program->card.nic);
	}
	return 0;
}

int program_host_add_peer(struct program_host *program, const struct ibat_frames_peer *peer,
			  struct ibat_mac *mac, struct why *why)
{
	const struct ipoib_address address = ipoib_address_make(peer->qpn, &peer->gid);
	const struct adapter *adapter = program->card.adapter;
	struct peer learned;

	if (!program->card.self.up)
		return fail(why, -ENETDOWN, "cannot add a peer while the adapter is down");
	if (peer->reserved || peer->qpn > QPN_MULTICAST ||
	    port_identity(adapter->port)->roce != !peer->lid ||
	    resolver_learn(adapter->resolver, NULL, &address,
			   (struct peer_origin){ .lid = peer->lid }, &learned))
		return fail(why, -EINVAL, "%s with LID %u and QPN %#x cannot be a peer",
			    gid_text(&peer->gid).chars, peer->lid, peer->qpn);
	*mac = learned.mac;
	return 0;
}

int program_host_counters(struct program_host *program, struct counter_sink *sink)
{
	if (!program->card.nic)
		return -ENETDOWN;
	nic_counters(program->card.nic, sink);
	resolver_counters(program->card.adapter->resolver, sink);
	return 0;
}

static void forget_card(struct program_host *program, const char *reason)
{
	program->card = (struct nic_adapter){ 0 };
	publish(program, &(struct ibat_frames_status){ 0 }, reason);
}

static void stop(struct adapter *adapter, bool for_good)
{
	struct program_host *program = adapter->set->program;

	nic_adapter_stop(&program->card);
	nic_adapter_close(&program->card);
	forget_card(program, adapter->why.text);
}

int program_adapter_start(struct adapter *adapter, struct why *why)
{
	static const struct nic_host_ops host_ops = { .reviewed = publish_review };
	static const struct adapter_ops ops = {
		.describe = nic_adapter_describe,
		.lookup = adapter_ask_resolver,
		.reconfigure = nic_adapter_reconfigure,
		.counters = nic_adapter_counters,
		.guests = nic_adapter_guests,
		.stop = stop,
	};
	struct program_host *program = adapter->set->program;
	struct nic_adapter *card = &program->card;
	int err = nic_adapter_open(card, adapter, &host_ops, why);

	if (!err) {
		/* Another program, or ibatd, may be in the same groups through this port. */
		groups_share_port(port_groups(adapter->port));
		err = nic_adapter_start(card, program_port_frames(program->port), &program->ip,
					why);
		if (err)
			nic_adapter_close(card);
	}
	if (err)
		forget_card(program, why->text);
	else
		adapter->ops = &ops;
	return err;
}
