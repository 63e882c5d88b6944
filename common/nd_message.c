// SPDX-License-Identifier: MIT
#include "common/nd_message.h"

#include <errno.h>
#include <stddef.h>

#define OPTION_UNIT 8
#define FLAGS_OFFSET 4
#define TARGET_OFFSET offsetof(struct nd_neighbor_solicit, nd_ns_target)

/* What comes before the options; 0 for a type that is not ND. */
static size_t fixed_size(uint8_t type)
{
	switch (type) {
	case ND_ROUTER_SOLICIT:
		return sizeof(struct nd_router_solicit);
	case ND_ROUTER_ADVERT:
		return sizeof(struct nd_router_advert);
	case ND_NEIGHBOR_SOLICIT:
	case ND_NEIGHBOR_ADVERT:
		return sizeof(struct nd_neighbor_solicit);
	case ND_REDIRECT:
		return sizeof(struct nd_redirect);
	default:
		return 0;
	}
}

static uint8_t address_option_of(uint8_t type)
{
	return type == ND_NEIGHBOR_ADVERT || type == ND_REDIRECT ? ND_OPT_TARGET_LINKADDR
								 : ND_OPT_SOURCE_LINKADDR;
}

static bool is_address_option(const uint8_t *option)
{
	return option[0] == ND_OPT_SOURCE_LINKADDR || option[0] == ND_OPT_TARGET_LINKADDR;
}

static size_t option_size(const uint8_t *option)
{
	return (size_t)option[1] * OPTION_UNIT;
}

/* The address ends its option, so IPoIB's has two bytes of padding before it. */
static size_t address_option_size(enum link_form form)
{
	return (form == FORM_IPOIB ? 3 : 1) * OPTION_UNIT;
}

static size_t address_offset(enum link_form form)
{
	return address_option_size(form) - lladdr_size(form);
}

static int read_options(enum link_form form, const uint8_t *option, size_t left,
			struct nd_message *nd)
{
	bool names_target = address_option_of(nd->type) == ND_OPT_TARGET_LINKADDR;
	bool *found = names_target ? &nd->has_target : &nd->has_source;

	for (; left; left -= option_size(option), option += option_size(option)) {
		if (left < OPTION_UNIT || !option_size(option) || option_size(option) > left)
			return -EBADMSG;
		if (option[0] != address_option_of(nd->type) || *found)
			continue;
		if (option_size(option) != address_option_size(form))
			return -EBADMSG;
		lladdr_read(form, option + address_offset(form),
			    names_target ? &nd->target : &nd->source);
		*found = true;
	}
	return 0;
}

int nd_message_read(enum link_form form, const uint8_t *message, size_t length,
		    struct nd_message *nd)
{
	size_t fixed = length ? fixed_size(message[0]) : 0;

	if (!fixed || length < fixed || message[1])
		return -EBADMSG;

	*nd = (struct nd_message){
		.type = message[0],
		.flags = message[0] == ND_NEIGHBOR_ADVERT ? message[FLAGS_OFFSET] : 0,
	};
	if (nd->type >= ND_NEIGHBOR_SOLICIT)
		memcpy(&nd->target_ip, message + TARGET_OFFSET, sizeof(nd->target_ip));
	/* Here it would pass for an IPv4 address. */
	if (ip_is_v4(&nd->target_ip))
		return -EBADMSG;
	return read_options(form, message + fixed, length - fixed, nd);
}

static const struct lladdr_pair *lladdr_of(const struct nd_message *nd)
{
	if (address_option_of(nd->type) == ND_OPT_TARGET_LINKADDR)
		return nd->has_target ? &nd->target : NULL;
	return nd->has_source ? &nd->source : NULL;
}

static size_t write_address_option(enum link_form form, const struct nd_message *nd,
				   uint8_t *option)
{
	size_t size = address_option_size(form);

	memset(option, 0, size);
	option[0] = address_option_of(nd->type);
	option[1] = (uint8_t)(size / OPTION_UNIT);
	lladdr_write(form, lladdr_of(nd), option + address_offset(form));
	return size;
}

size_t nd_message_write(enum link_form form, const struct nd_message *nd,
			uint8_t message[ND_MESSAGE_SIZE_MAX])
{
	size_t length = sizeof(struct nd_neighbor_solicit);

	memset(message, 0, TARGET_OFFSET);
	message[0] = nd->type;
	message[FLAGS_OFFSET] = nd->flags;
	memcpy(message + TARGET_OFFSET, &nd->target_ip, sizeof(nd->target_ip));
	if (lladdr_of(nd))
		length += write_address_option(form, nd, message + length);
	return length;
}

int nd_message_rewrite(enum link_form form, const struct nd_message *nd, const uint8_t *message,
		       size_t length, uint8_t *copy, size_t capacity)
{
	bool address_due = lladdr_of(nd) != NULL;
	const uint8_t *option, *end = message + length;
	size_t used = fixed_size(nd->type);

	if (used > capacity)
		return -EMSGSIZE;
	memcpy(copy, message, used);

	for (option = message + used; option < end; option += option_size(option)) {
		/* Repeated and misplaced addresses are left out: receivers must ignore them. */
		if (!is_address_option(option)) {
			if (option_size(option) > capacity - used)
				return -EMSGSIZE;
			memcpy(copy + used, option, option_size(option));
			used += option_size(option);
		} else if (address_due && option[0] == address_option_of(nd->type)) {
			if (address_option_size(form) > capacity - used)
				return -EMSGSIZE;
			used += write_address_option(form, nd, copy + used);
			address_due = false;
		}
	}
	return (int)used;
}
