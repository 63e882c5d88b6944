// SPDX-License-Identifier: MIT
#include "provider/wire/checksum_engine.h"

#include <string.h>

#include "common/util.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__AARCH64EL__)
#include <arm_neon.h>
#endif

/* Each vector loop is written once, and copies unless its destination is a constant NULL. */
#define SPECIALISED static inline __attribute__((always_inline))

static uint32_t portable_copy(uint32_t sum, void *to, const void *from, size_t length)
{
	memcpy(to, from, length);
	return checksum_add(sum, from, length);
}

/* Adds a vector loop's total, and the bytes from done on that did not fill a vector. */
SPECIALISED uint32_t finish(uint32_t sum, uint64_t total, uint8_t *to, const uint8_t *from,
			    size_t done, size_t length)
{
	sum = checksum_combine(sum, checksum_combine((uint32_t)total, (uint32_t)(total >> 32)));
	if (to)
		return portable_copy(sum, to + done, from + done, length - done);
	return checksum_add(sum, from + done, length - done);
}

#if defined(__x86_64__)

#define AVX2 __attribute__((target("avx2")))

/*
 * Sums the 32-bit lanes, letting them wrap, and their upper halves apart. The sum of the lower
 * halves is then the difference, which saves masking every vector.
 */
AVX2 SPECIALISED uint32_t avx2_sum(uint32_t sum, uint8_t *to, const uint8_t *from, size_t length)
{
	__m256i whole = _mm256_setzero_si256(), upper = whole, lower;
	uint32_t lanes[sizeof(whole) / sizeof(uint32_t)];
	uint64_t total = 0;
	size_t done = 0;

#pragma GCC unroll 4
	for (size_t left = length / sizeof(whole); left; left--, done += sizeof(whole)) {
		__m256i words = _mm256_loadu_si256((const void *)(from + done));

		if (to)
			_mm256_storeu_si256((void *)(to + done), words);
		whole = _mm256_add_epi32(whole, words);
		upper = _mm256_add_epi32(upper, _mm256_srli_epi32(words, 16));
	}
	lower = _mm256_sub_epi32(whole, _mm256_slli_epi32(upper, 16));
	_mm256_storeu_si256((void *)lanes, _mm256_add_epi32(lower, upper));
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		total += lanes[i];
	return finish(sum, total, to, from, done, length);
}

AVX2 static uint32_t avx2_add(uint32_t sum, const void *data, size_t length)
{
	return avx2_sum(sum, NULL, data, length);
}

AVX2 __attribute__((nonnull)) static uint32_t avx2_copy(uint32_t sum, void *to, const void *from,
							size_t length)
{
	return avx2_sum(sum, to, from, length);
}

#elif defined(__AARCH64EL__)

/* Two sums, so that one addition need not wait for the last. */
SPECIALISED uint32_t neon_sum(uint32_t sum, uint8_t *to, const uint8_t *from, size_t length)
{
	uint32x4_t even = vdupq_n_u32(0), odd = even;
	size_t done = 0;

	for (; length - done >= 2 * sizeof(even); done += 2 * sizeof(even)) {
		uint8x16_t first = vld1q_u8(from + done);
		uint8x16_t second = vld1q_u8(from + done + sizeof(first));

		if (to) {
			vst1q_u8(to + done, first);
			vst1q_u8(to + done + sizeof(first), second);
		}
		even = vpadalq_u16(even, vreinterpretq_u16_u8(first));
		odd = vpadalq_u16(odd, vreinterpretq_u16_u8(second));
	}
	return finish(sum, vaddlvq_u32(even) + vaddlvq_u32(odd), to, from, done, length);
}

static uint32_t neon_add(uint32_t sum, const void *data, size_t length)
{
	return neon_sum(sum, NULL, data, length);
}

__attribute__((nonnull)) static uint32_t neon_copy(uint32_t sum, void *to, const void *from,
						   size_t length)
{
	return neon_sum(sum, to, from, length);
}

#endif

const struct checksum_engine *checksum_engine(size_t index)
{
	static const struct checksum_engine engines[] = {
#if defined(__x86_64__)
		{ "avx2", avx2_add, avx2_copy },
#elif defined(__AARCH64EL__)
		{ "neon", neon_add, neon_copy },
#endif
		{ "portable", checksum_add, portable_copy },
	};

#if defined(__x86_64__)
	if (!__builtin_cpu_supports("avx2"))
		index++;
#endif
	return index < ARRAY_SIZE(engines) ? &engines[index] : NULL;
}
