// SPDX-License-Identifier: MIT
#include "provider/port/choice.h"

#include <errno.h>

#include "provider/registry/settings.h"

static void list(struct why *names, const struct port_identity *port)
{
	why_set(names, "%s%s%s port %u", names->text, *names->text ? ", " : "", port->device,
		port->number);
}

void port_choice_offer(struct port_choice *choice, const struct port_identity *port)
{
	choice->offered++;
	list(&choice->offered_names, port);
	if ((*choice->device && strcmp(choice->device, port->device) != 0) ||
	    (choice->number != SETTING_UNSET && choice->number != port->number))
		return;
	choice->fitting++;
	choice->chosen = *port;
	list(&choice->fitting_names, port);
}

int port_choice_result(const struct port_choice *choice, struct port_identity *port,
		       struct why *why)
{
	if (!choice->fitting)
		return fail(why, -ENODEV, "no port fits the Device and Port settings; there is %s",
			    choice->offered_names.text);
	if (choice->fitting > 1)
		return fail(why, -ENODEV, "set Device and Port to choose among %s",
			    choice->fitting_names.text);
	*port = choice->chosen;
	return 0;
}
