// SPDX-License-Identifier: MIT
/*
 * Anyone on the machine can connect to the relay, which may well run as root. So a change needs two
 * who may make it: the user at the other end, and the relay's own.
 */
#include "ioctl-shim/wine/relay_registry.h"

#include <errno.h>
#include <stdio.h>

#include "ibat/client/registry.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/wine/relay.h"
#include "ioctl-shim/wine/tcp_owner.h"

struct change {
	enum registry_operation operation;
	char key[sizeof(CLASS_PATH) + 8], name[RELAY_INPUT_MAX];
	struct registry_arguments arguments;
	bool cut_short;
};

static DWORD list_values(struct ioctl_request *request)
{
	struct reply reply;
	int err = registry_call(&process_channel, OP_OUR_VALUES, &(struct registry_arguments){ 0 },
				&reply);

	if (err)
		return win32_error(err);
	if (reply.length <= request->output_length) {
		memcpy(request->output, reply.body, reply.length);
		request->returned = (uint32_t)reply.length;
	}
	free(reply.body);
	return reply.length <= request->output_length ? ERROR_SUCCESS : ERROR_INSUFFICIENT_BUFFER;
}

/* The change is zeroed. What does not fit in a request has been cut off its end. */
static bool read_change(const struct ioctl_request *request, struct change *change)
{
	const char *at = request->input, *end = at + request->input_length;
	struct registry_request header;

	if (request->input_length < sizeof(header))
		return false;
	memcpy(&header, at, sizeof(header));
	at += sizeof(header);
	if (header.scope_length >= sizeof(change->key) || header.scope_length > (size_t)(end - at))
		return false;
	memcpy(change->key, at, header.scope_length);
	at += header.scope_length;
	change->cut_short = (uint64_t)header.name_length + header.data_length > (size_t)(end - at);
	if (header.name_length > (size_t)(end - at))
		header.name_length = (uint32_t)(end - at);
	memcpy(change->name, at, header.name_length);
	change->arguments = (struct registry_arguments){ .scope = change->key,
							 .name = change->name,
							 .data = at + header.name_length,
							 .data_length = header.data_length,
							 .type = header.type };
	return true;
}

/* refusal is NULL for a change that was made. */
static void log_change(const struct change *change, uid_t user, const char *refusal)
{
	const char *leaf = strrchr(change->key, '\\');
	char line[1024];

	snprintf(line, sizeof(line), "%s: user %u %s %s%s%.100s%s%s",
		 refusal ? "refused and put back" : "carried to ibatd", user,
		 change->operation == OP_VALUE_SET ? "set" : "deleted", leaf ? leaf + 1 : "",
		 change->operation == OP_KEY_DELETE ? "" : "\\", change->name, refusal ? ": " : "",
		 refusal ? refusal : "");
	for (char *at = line; *at; at++)
		if ((unsigned char)*at < ' ')
			*at = '?';
	fprintf(stderr, "ibat-wine-relay: %s\n", line);
}

static int make_change(const struct change *change, uid_t user)
{
	struct registry_arguments question = { .scope = change->key,
					       .name = change->name,
					       .index = user };
	int err = registry_call(&process_channel, OP_USER_MAY_CHANGE, &question, NULL);

	if (err)
		return err;
	if (change->cut_short)
		return failure_set(IBAT_CAUSE_LIMIT, "the limit is %u bytes with its key and name",
				   RELAY_INPUT_MAX);
	err = registry_call(&process_channel, change->operation, &change->arguments, NULL);
	if (err == -EACCES)
		failure_set(IBAT_CAUSE_DENIED,
			    "the relay itself must run as root or as the provider's own user");
	return err;
}

static DWORD carry(int fd, const struct change *change)
{
	uid_t user = 0;
	int err = tcp_peer_owner(fd, &user);

	if (err) {
		fprintf(stderr,
			"ibat-wine-relay: refused and put back: cannot tell whose change: %s\n",
			strerror(-err));
		return ERROR_ACCESS_DENIED;
	}
	err = make_change(change, user);
	if (err && failure_cause() == IBAT_CAUSE_NO_PROVIDER)
		return ERROR_FILE_NOT_FOUND;
	/* It is another network card's, or has gone already. */
	if (err == -ENOENT)
		return ERROR_SUCCESS;
	log_change(change, user, err ? failure_sentence() : NULL);
	return err ? ERROR_ACCESS_DENIED : ERROR_SUCCESS;
}

DWORD relay_registry(int fd, struct ioctl_request *request)
{
	struct change change = { .operation = request->code };

	switch (request->code) {
	case OP_OUR_VALUES:
		return list_values(request);
	case OP_VALUE_SET:
	case OP_VALUE_DELETE:
	case OP_KEY_DELETE:
		return read_change(request, &change) ? carry(fd, &change) : ERROR_INVALID_PARAMETER;
	default:
		return ERROR_INVALID_FUNCTION;
	}
}
