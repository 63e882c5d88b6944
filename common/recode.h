/* SPDX-License-Identifier: MIT */
/* iconv(3), from one buffer into a new one. */
#ifndef COMMON_RECODE_H
#define COMMON_RECODE_H

#include <stddef.h>

#define UTF8 "UTF-8"
#define UTF16 "UTF-16LE"

/* From malloc(). */
struct bytes {
	char *data;
	size_t size;
};

/*
 * The output is followed by a NUL that its size does not count. -EOPNOTSUPP if iconv lacks an
 * encoding. After -EILSEQ the output holds what came before the bad character. The caller frees
 * output->data in every case.
 */
int recode(const char *from, const char *to, const void *input, size_t size, struct bytes *output);

#endif
