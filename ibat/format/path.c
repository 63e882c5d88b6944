// SPDX-License-Identifier: MIT
#include "ibat/format/path.h"

#include <stdio.h>

#include "common/address.h"
#include "common/path_record.h"
#include "common/rate_json.h"
#include "common/util.h"

const struct field path_fields[] = {
	{ .key = "source", .label = "Source" },
	{ .key = "device", .label = "Device" },
	{ .key = "port", .label = "Port" },
	{ .key = "local_ip", .label = "Local IP" },
	{ .key = "mac", .label = "MAC" },
	{ .key = "sgid", .label = "SGID" },
	{ .key = "dgid", .label = "DGID" },
	{ .key = "slid", .label = "SLID" },
	{ .key = "dlid", .label = "DLID" },
	{ .key = "pkey", .label = "P_Key", .notation = NOTATION_HEX },
	{ .key = "sl", .label = "SL" },
	{ .key = "traffic_class", .label = "Traffic class" },
	{ .key = "mtu", .label = "MTU" },
	{ .key = "rate_gbps", .label = "Rate", .unit = " Gb/s" },
	{ .key = "gid_index", .label = "GID index" },
	{ .key = "vlan", .label = "VLAN" },
	{ .key = "pcp", .label = "PCP" },
	{ .key = "dscp", .label = "DSCP" },
	{ .key = "loopback", .label = "Loopback" },
	{ 0 },
};

static void set_number(json_t *object, const char *key, json_int_t number)
{
	json_object_set_new(object, key, json_integer(number));
}

static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_string(text));
}

static const char *source_name(uint32_t source)
{
	static const char *const names[] = {
		[IBAT_SOURCE_BROADCAST] = "broadcast",
		[IBAT_SOURCE_SA] = "sa",
		[IBAT_SOURCE_ROCE] = "roce",
	};

	return source < ARRAY_SIZE(names) ? names[source] : "unknown";
}

static json_t *record_json(const struct ibat_path_record *record)
{
	char digits[2 * sizeof(*record) + 1];

	for (size_t i = 0; i < sizeof(*record); i++)
		snprintf(digits + 2 * i, 3, "%02x", ((const uint8_t *)record)[i]);
	return json_string(digits);
}

static void add_ethernet_marks(json_t *object, const struct ibat_path *path)
{
	bool tagged = path->flags & IBAT_PATH_TAGGED;
	bool routable = path->flags & IBAT_PATH_ROCE_V2;

	json_object_set_new(object, "vlan", tagged ? json_integer(path->vlan) : json_null());
	json_object_set_new(object, "pcp", tagged ? json_integer(path->pcp) : json_null());
	json_object_set_new(object, "dscp", routable ? json_integer(path->dscp) : json_null());
}

json_t *path_addresses_json(const struct ibat_path *path)
{
	json_t *object = json_object();

	set_text(object, "mac", mac_text(&path->mac).chars);
	set_text(object, "sgid", gid_text(&path->record.sgid).chars);
	set_text(object, "dgid", gid_text(&path->record.dgid).chars);
	return object;
}

json_t *path_json(const struct ibat_path *path)
{
	const struct ibat_path_record *record = &path->record;
	json_t *object = json_object();

	set_text(object, "source", source_name(path->source));
	json_object_update_new(object, path_addresses_json(path));
	set_number(object, "slid", be16toh(record->slid));
	set_number(object, "dlid", be16toh(record->dlid));
	set_number(object, "pkey", be16toh(record->pkey));
	set_number(object, "sl", path_sl(record));
	set_number(object, "traffic_class", record->traffic_class);
	set_number(object, "mtu", mtu_bytes(record->mtu));
	json_object_set_new(object, "rate_gbps", rate_json(rate_mbps(record->rate)));
	set_number(object, "gid_index", path->gid_index);
	set_number(object, "pkey_index", path->pkey_index);
	if (path->source == IBAT_SOURCE_ROCE)
		add_ethernet_marks(object, path);
	if (path->flags & IBAT_PATH_LOOPBACK)
		json_object_set_new(object, "loopback", json_true());

	set_number(object, "adapter", path->adapter);
	json_object_set_new(
		object, "device",
		json_stringn(path->device, strnlen(path->device, sizeof(path->device))));
	set_number(object, "port", path->port_number);
	if (!ip_is_unspecified(&path->local))
		set_text(object, "local_ip", ip_text(&path->local).chars);
	json_object_set_new(object, "record", record_json(record));
	return object;
}
