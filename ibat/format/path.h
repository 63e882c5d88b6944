/* SPDX-License-Identifier: MIT */
/* An answer, as scripts and people see it. */
#ifndef IBAT_FORMAT_PATH_H
#define IBAT_FORMAT_PATH_H

#include <ibat/types.h>

#include "ibat/format/table.h"

extern const struct field path_fields[];

/* Only what an IBAT_QUERY_ADDRESS_ONLY answer holds. */
json_t *path_addresses_json(const struct ibat_path *path);
json_t *path_json(const struct ibat_path *path);

#endif
