/* SPDX-License-Identifier: MIT */
/* A client of ibacm's sockets, and how one request of its is served. */
#ifndef PROVIDER_ACM_ACM_CLIENT_H
#define PROVIDER_ACM_ACM_CLIENT_H

#include "provider/acm/acm_names.h"
#include "provider/acm/acm_service.h"
#include "provider/acm/acm_sockets.h"
#include "provider/base/fair_share.h"

/* A client has one request served in each turn, and is not read from while that waits. */
struct acm_client {
	struct acm_server *server;
	int fd;
	bool is_librdmacm;
	struct fair_client fair;
	struct event *readable;
	struct acm_call *call;
	struct timer deadline; /* armed while it waits for the call */
	msec_t asked_at;
	struct acm_question question;
	struct acm_message message; /* the request being served, and then its reply */
	struct acm_message input;   /* what has come since: any number of bytes */
	size_t received;
	struct acm_client *prev, *next;
};

struct acm_server {
	struct adapter_set *set;
	char directory[SETTING_PATH_SIZE]; /* "" unless the sockets are ours */
	struct acm_service service;
	struct ls_server *kernel;
	bool serves_kernel;
	struct acm_names names;
	struct acm_sockets sockets;
	struct fair_share share;
	struct acm_client *clients;
	struct acm_call *background; /* the oldest first */
	size_t background_count;
	bool crowded;
	struct timer reminder; /* armed while it is crowded */
	struct why refusal;
	char wanted[SETTING_PATH_SIZE]; /* the directory, or "" unless ServeIbacm is set */
	struct timer retry;
	struct handover_section inherited; /* during acm_server_resume() */
};

/* Each answers client->message. Until it has, client->call is set and nothing is read. */
void acm_client_serve(struct acm_client *client);
void acm_client_refuse(struct acm_client *client, enum acm_status status);

/* Has its next turn come, if there is input left to serve. */
void acm_client_come_back(struct acm_client *client);

void acm_call_cancel(struct acm_call *call);

#endif
