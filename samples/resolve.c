// SPDX-License-Identifier: MIT
/*
 * Finds the path to a host with the native API.
 *
 *	cc resolve.c $(pkg-config --cflags --libs ibat)
 */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include <ibat/ibat.h>

static const char usage[] = "Usage: ibat-resolve HOST\n"
			    "Print the path to a host, using ibat's native API.\n"
			    "Example: ibat-resolve 192.0.2.2\n";

static int print_path_to(const struct sockaddr *destination)
{
	char dgid[INET6_ADDRSTRLEN];
	struct ibat_path path;
	struct ibat *ibat;
	int err = ibat_open(NULL, &ibat);

	if (!err)
		err = ibat_resolve(ibat, NULL, destination, &path);
	ibat_close(ibat);
	if (err) {
		fprintf(stderr, "ibat-resolve: %s\n", ibat_last_error());
		return 1;
	}

	inet_ntop(AF_INET6, path.record.dgid.raw, dgid, sizeof(dgid));
	printf("%s port %u to %s, LID %u: SL %u, MTU %u, %g Gb/s\n", path.device, path.port_number,
	       dgid, ntohs(path.record.dlid), ibat_record_sl(&path.record),
	       ibat_record_mtu_bytes(&path.record), ibat_record_rate_mbps(&path.record) / 1000.0);
	return 0;
}

int main(int argc, char **argv)
{
	struct addrinfo *addresses;
	int status;

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return printf("ibat-resolve %s\n", ibat_version()) < 0;
	if (argc != 2 || argv[1][0] == '-') {
		fputs(usage, stderr);
		return 2;
	}

	status = getaddrinfo(argv[1], NULL, NULL, &addresses);
	if (status) {
		fprintf(stderr, "ibat-resolve: %s: %s\n", argv[1], gai_strerror(status));
		return 1;
	}
	status = print_path_to(addresses->ai_addr);
	freeaddrinfo(addresses);
	return status;
}
