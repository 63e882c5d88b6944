// SPDX-License-Identifier: MIT
#include "provider/adapter/tap_label.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/address.h"

#define AUTOMATIC_NAME ", automatic name"

bool tap_label_read(const struct interface *interface, struct tap_label *label)
{
	char adapter[11], mac[18], mtu[6];

	*label = (struct tap_label){ 0 };
	if (sscanf(interface->alias, "ibat adapter %10[0-9]: default MAC %17[0-9a-f:], MTU %5[0-9]",
		   adapter, mac, mtu) != 3 ||
	    mac_parse(mac, &label->mac))
		return false;
	label->adapter = (uint32_t)strtoul(adapter, NULL, 10);
	label->mtu = (uint32_t)strtoul(mtu, NULL, 10);
	label->automatic_name = strstr(interface->alias, AUTOMATIC_NAME);
	return true;
}

void tap_label_write(struct netns *netns, const struct interface *interface,
		     const struct tap_label *label)
{
	char alias[sizeof(interface->alias)];
	struct tap_label former;

	if (*interface->alias && !tap_label_read(interface, &former))
		return;
	snprintf(alias, sizeof(alias), "ibat adapter %04u: default MAC %s, MTU %u%s",
		 label->adapter, mac_text(&label->mac).chars, label->mtu,
		 label->automatic_name ? AUTOMATIC_NAME : "");
	if (strcmp(alias, interface->alias) != 0)
		netns_set_alias(netns, interface->ifindex, alias);
}

const struct interface *tap_label_find(struct netns *netns, uint32_t adapter)
{
	const struct interface *interface = NULL;
	struct tap_label label;

	while ((interface = netns_next_interface(netns, interface)))
		if (tap_label_read(interface, &label) && label.automatic_name &&
		    label.adapter == adapter)
			break;
	return interface;
}
