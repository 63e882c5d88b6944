// SPDX-License-Identifier: MIT
#include "provider/registry/windows_values.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/util.h"

/* Numbers that Windows or an installer keeps in a card's key, and nobody tunes. */
static const char *const bookkeeping[] = {
	"*IfType",	  "*MediaType",	     "*PhysicalMediaType",
	"BusType",	  "Characteristics", "CoInstallFlag",
	"IfTypePreStart", "NetLuidIndex",    "NewDeviceInstall",
};

static const struct {
	const char *pattern, *counterpart;
} counterparts[] = {
	{ "\\*JumboPacket", "PayloadMtu, or ip link on one of Linux's own interfaces" },
	{ "\\*ReceiveBuffers", "RqDepth, or ib_ipoib's recv_queue_size" },
	{ "\\*TransmitBuffers", "SqDepth, or ib_ipoib's send_queue_size" },
	{ "\\**ChecksumOffloadIPv[46]",
	  "SendChksum and RecvChksum, or ethtool on one of Linux's own interfaces" },
};

static bool is_number(const struct reg_entry *entry)
{
	const char *text = entry->string;

	if (!text)
		return entry->data.type == REGISTRY_DWORD;
	return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789abcdefxABCDEFX")];
}

bool windows_value_is_setting(const struct store_key *key, const struct reg_entry *entry)
{
	const struct store_key *dialog = store_subkey(store_subkey(key, "Ndi"), "Params");

	for (size_t i = 0; i < ARRAY_SIZE(bookkeeping); i++)
		if (!strcasecmp(entry->name, bookkeeping[i]))
			return false;
	/* NDIS's standard keywords start with a star. */
	return *entry->name == '*' || store_subkey(dialog, entry->name) || is_number(entry);
}

const char *windows_value_counterpart(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(counterparts); i++)
		if (!fnmatch(counterparts[i].pattern, name, FNM_CASEFOLD))
			return counterparts[i].counterpart;
	return NULL;
}
