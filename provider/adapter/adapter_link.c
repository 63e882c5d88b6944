// SPDX-License-Identifier: MIT
#include "provider/adapter/adapter_link.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/adapter/roce_settings.h"
#include "provider/link/soft.h"
#include "provider/link/verbs.h"
#include "provider/port/drivers.h"

struct link_config link_config_from_settings(const struct settings *settings)
{
	return (struct link_config){
		.send_depth = settings->send_depth,
		.receive_depth = settings->receive_depth,
		.receive_ratio = settings->receive_ratio,
		.receive_low_watermark = settings->receive_low_watermark,
		.receive_by_rate = !(settings->given & GIVEN_RECEIVE_BUFFERS),
		/* With no subnet manager, the group's rate is nominal until somebody sets it. */
		.paced = settings->soft_lid == SETTING_UNSET || settings->given & GIVEN_GROUP_RATE,
		.moderated = settings->interrupt_moderation,
		.lossless = settings->soft_lossless,
	};
}

struct tap_config tap_config_from_settings(const struct settings *settings)
{
	return (struct tap_config){
		.checksum = settings->send_checksum,
		.tso_ipv4 = settings->lso && (settings->lso_v1_ipv4 || settings->lso_v2_ipv4),
		.tso_ipv6 = settings->lso && settings->lso_v2_ipv6,
		.big_tcp = settings->big_tcp,
	};
}

/*
 * The SA keeps one membership for a port, so all its adapters must share one driver, whichever of
 * them starts first. That is libibverbs, which has the port's events, wherever it knows the port.
 */
static int use_port_for_soft_link(struct adapter *adapter, const struct port_identity *port,
				  struct why *why)
{
	struct port_identity same;

	if (!verbs_port_find(port->device, port->number, &same, why) &&
	    same.port_guid == port->port_guid)
		return adapter_use_port(adapter, &same, verbs_port_open, why);
	return adapter_use_port(adapter, port, smp_port_open, why);
}

int adapter_link_use_port(struct adapter *adapter, struct why *why)
{
	const struct settings *settings = &adapter->settings;
	bool verbs = settings->link == IBAT_LINK_VERBS;
	struct port_identity port;
	int err;

	if (!verbs && settings->soft_lid != SETTING_UNSET) {
		unmanaged_port_find((uint16_t)settings->soft_lid, &port);
		return adapter_use_port(adapter, &port, unmanaged_port_open, why);
	}
	err = (verbs ? verbs_port_find : smp_port_find)(settings->device, settings->port, &port,
							why);
	if (err)
		return err;
	if (!verbs)
		return use_port_for_soft_link(adapter, &port, why);
	return adapter_use_port(
		adapter, &port,
		adapter->set->without_sa ? verbs_port_open_without_sa : verbs_port_open, why);
}

int adapter_link_open(struct adapter *adapter, struct link **link, struct why *why)
{
	const struct port_identity *port = port_identity(adapter->port);
	const struct settings *settings = &adapter->settings;
	struct link_config config = link_config_from_settings(settings);
	char own_fabric[PATH_MAX + sizeof("/fabric")];

	if (settings->link == IBAT_LINK_VERBS)
		return verbs_link_open(adapter->runtime, port->device, port->number, &config, link,
				       why);
	snprintf(own_fabric, sizeof(own_fabric), "%s/fabric", adapter_runtime_dir(adapter));
	return soft_link_open(adapter->runtime,
			      *settings->soft_fabric ? settings->soft_fabric : own_fabric, &config,
			      link, why);
}

int adapter_link_choose_gid(struct adapter *adapter, struct resolver_self *self, struct why *why)
{
	const struct settings *settings = &adapter->settings;
	int err;

	if (port_identity(adapter->port)->roce) {
		err = roce_pick_own_gid(adapter, self, why);
		if (!err)
			roce_warn(adapter, self->path_flags);
		return err;
	}
	self->address.gid = port_attr(adapter->port)->gid;
	adapter_warn(adapter, WARNING_GID_INDEX,
		     settings->gid_index && settings->gid_index != SETTING_UNSET,
		     "GidIndex has no effect on InfiniBand, where the port's first GID is used");
	adapter_warn(adapter, WARNING_PATH_SOURCE,
		     !port_sa(adapter->port) && settings->path_source != PATHS_FROM_BROADCAST,
		     "PathRecordSource asks for the SA's paths, but with SoftLid there is no SA");
	return 0;
}

uint32_t adapter_link_ip_mtu(struct adapter *adapter)
{
	uint32_t allowed =
		mtu_bytes(adapter->partition->group.mtu) - (uint32_t)sizeof(struct ipoib_header);
	uint32_t wanted = adapter->settings.payload_mtu;

	adapter_warn(adapter, WARNING_PAYLOAD_MTU, wanted != SETTING_UNSET && wanted > allowed,
		     "PayloadMtu=%u has no effect: the broadcast group allows %u", wanted, allowed);
	adapter_warn(adapter, WARNING_IPV6_OFF, MIN(wanted, allowed) < IPV6_LINK_MTU_MIN,
		     IPV6_OFF_FORMAT, MIN(wanted, allowed), IPV6_LINK_MTU_MIN);
	return MIN(wanted, allowed);
}
