// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes virtual functions known to the subnet manager as alias GUIDs of their port, as mlx4 does.
 */
#include "simib.h"

#define GUID_TIMEOUT_MS 1000
#define GUID_RETRY_MS 200
#define GUID_COMPONENT(index) IB_SA_COMP_MASK(4 + (index))

struct guid_request {
	struct completion done;
	int status;
};

static void on_guid_response(int status, struct ib_sa_guidinfo_rec *record, void *context)
{
	struct guid_request *request = context;

	request->status = status;
	complete(&request->done);
}

static int set_guid_record(struct simib_port *port)
{
	ib_sa_comp_mask components = IB_SA_GUIDINFO_REC_LID | IB_SA_GUIDINFO_REC_BLOCK_NUM;
	struct ib_sa_guidinfo_rec record = { .lid = port->info.lid };
	struct guid_request request;
	struct ib_sa_client client;
	struct ib_sa_query *query;
	int id;

	for (int i = 1; i < SIMIB_GUIDS && port->functions[i]; i++) {
		memcpy(record.guid_info_list + i * sizeof(__be64), &port->functions[i]->guid,
		       sizeof(__be64));
		components |= GUID_COMPONENT(i);
	}
	init_completion(&request.done);
	ib_sa_register_client(&client);
	id = ib_sa_guid_info_rec_query(&client, &port->functions[0]->ib, 1, &record, components,
				       IB_MGMT_METHOD_SET, GUID_TIMEOUT_MS + simib_sa_delay_ms,
				       GFP_KERNEL, on_guid_response, &request, &query);
	if (id >= 0)
		wait_for_completion(&request.done);
	ib_sa_unregister_client(&client);
	return id < 0 ? id : request.status;
}

static void register_guids(struct work_struct *work)
{
	struct simib_port *port = container_of(work, struct simib_port, register_guids.work);

	if (set_guid_record(port))
		simib_alias_guids_register(port);
}

void simib_alias_guids_init(struct simib_port *port)
{
	INIT_DELAYED_WORK(&port->register_guids, register_guids);
}

void simib_alias_guids_register(struct simib_port *port)
{
	if (port->functions[1] && port->state == IB_PORT_ACTIVE)
		queue_delayed_work(system_long_wq, &port->register_guids,
				   msecs_to_jiffies(GUID_RETRY_MS));
}

/* The port is down, so nothing starts this again. */
void simib_alias_guids_stop(struct simib_port *port)
{
	cancel_delayed_work_sync(&port->register_guids);
}
