// SPDX-License-Identifier: MIT
#include "common/path_record.h"

#include <assert.h>

#include "common/util.h"

#define MTU_CODE_4096 5

static_assert(sizeof(struct ibat_path_record) == 64, "the SA's layout");

/* The last two are Omni-Path's. */
static const uint32_t mtus[] = { 0, 256, 512, 1024, 2048, 4096, 8192, 10240 };

/* The codes of enum ibv_rate, which are not in order of speed. */
static const uint32_t rates_mbps[] = {
	[2] = 2500,    [3] = 10000,   [4] = 30000,   [5] = 5000,    [6] = 20000,    [7] = 40000,
	[8] = 60000,   [9] = 80000,   [10] = 120000, [11] = 14000,  [12] = 56000,   [13] = 112000,
	[14] = 168000, [15] = 25000,  [16] = 100000, [17] = 200000, [18] = 300000,  [19] = 28000,
	[20] = 50000,  [21] = 400000, [22] = 600000, [23] = 800000, [24] = 1200000,
};

uint32_t mtu_bytes(uint8_t code)
{
	code &= SELECTED_CODE;
	return code < ARRAY_SIZE(mtus) ? mtus[code] : 0;
}

uint8_t mtu_code(uint32_t bytes)
{
	uint8_t code = MTU_CODE_4096;

	while (code && mtu_bytes(code) > bytes)
		code--;
	return code;
}

uint32_t rate_mbps(uint8_t code)
{
	code &= SELECTED_CODE;
	return code < ARRAY_SIZE(rates_mbps) ? rates_mbps[code] : 0;
}

uint8_t rate_code(uint32_t mbps)
{
	size_t best = 0;

	for (size_t code = 0; code < ARRAY_SIZE(rates_mbps); code++)
		if (rates_mbps[code] <= mbps && rates_mbps[code] > rates_mbps[best])
			best = code;
	return (uint8_t)best;
}
