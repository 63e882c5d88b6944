// SPDX-License-Identifier: MIT
#include "common/recode.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

/* The most that one byte becomes, which is also the widest NUL. */
#define WIDEST_CHARACTER 4

int recode(const char *from, const char *to, const void *input, size_t size, struct bytes *output)
{
	iconv_t converter = iconv_open(to, from);
	size_t room = size * WIDEST_CHARACTER;
	char *in = (char *)input, *out;
	int err = -ENOMEM;

	*output = (struct bytes){ 0 };
	if (converter == (iconv_t)-1)
		return -EOPNOTSUPP;
	output->data = out = malloc(room + WIDEST_CHARACTER);
	if (out) {
		err = iconv(converter, &in, &size, &out, &room) == (size_t)-1 ? -EILSEQ : 0;
		output->size = (size_t)(out - output->data);
		memset(out, 0, WIDEST_CHARACTER);
	}
	iconv_close(converter);
	return err;
}
