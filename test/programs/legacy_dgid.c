// SPDX-License-Identifier: MIT
/* legacy_dgid SOURCE DESTINATION: prints the DGID that IbatResolve gives for two IPv4 addresses. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>

#include <iba/ibat.h>

#include "common/address.h"

int main(int argc, char **argv)
{
	struct sockaddr_in source = { .sin_family = AF_INET }, destination = source;
	struct ibat_path_record record;
	IBAT_PATH_BLOB path;
	HRESULT result;

	if (argc != 3 || !inet_aton(argv[1], &source.sin_addr) ||
	    !inet_aton(argv[2], &destination.sin_addr))
		errx(2, "usage: legacy_dgid SOURCE DESTINATION");
	result = IbatResolve((struct sockaddr *)&source, (struct sockaddr *)&destination, &path);
	if (FAILED(result))
		errx(1, "IbatResolve: 0x%08x", (unsigned int)result);
	memcpy(&record, &path, sizeof(record));
	puts(gid_text(&record.dgid).chars);
	return 0;
}
