/* SPDX-License-Identifier: MIT */
/* Serves OP_CAPTURE. */
#ifndef PROVIDER_SERVER_CAPTURE_REQUESTS_H
#define PROVIDER_SERVER_CAPTURE_REQUESTS_H

#include "provider/adapter/adapter.h"
#include "provider/capture/capture.h"
#include "provider/server/request.h"

/* Embedded by the service. */
struct capture_requests {
	struct capture capture;
	struct clock *clock;
	struct capture_session *sessions;
};

void capture_requests_init(struct capture_requests *requests, struct clock *clock);
/* After the clients and the adapters have gone. */
void capture_requests_finish(struct capture_requests *requests);

/* adapters: the first of all that there are. */
void capture_requests_handle(struct capture_requests *requests, const struct adapter *adapters,
			     struct request *request);

#endif
