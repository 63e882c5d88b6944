// SPDX-License-Identifier: MIT
/* embed FILE: checks a settings file. Its own names are ones that the libraries use inside. */
#include <stdio.h>

#include <ibat/ibat.h>
#include <ibat/provider.h>

const char *read_file = "the program's own";

void log_at(void *context, int level, const char *message)
{
	printf("%s log: %s\n", read_file, message);
}

int main(int argc, char **argv)
{
	struct ibat_provider_options options = {
		.size = sizeof(options),
		.config_file = argv[1],
		.log = log_at,
	};

	printf("%s\n", ibat_version());
	return argc != 2 || ibat_provider_check(&options);
}
