// SPDX-License-Identifier: MIT
#include "tools/bw/options.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_USAGE 2

static const char usage[] =
	"usage: ibat-bw [OPTION...]                      run both ends on this machine\n"
	"       ibat-bw --device NAME --listen           run the server, for one test\n"
	"       ibat-bw --device NAME [OPTION...] HOST   run the client\n"
	"Measure ibat's IPoIB datapath between two programs, without the host's IP stack.\n\n"
	"  -l, --latency       measure round trips instead of bandwidth\n"
	"  -s, --size BYTES    send IP packets of this size, from 64 to 4092\n"
	"                      (default: the link's MTU, or 64 with --latency)\n"
	"  -D, --seconds N     run for this long (default: 3)\n"
	"      --no-lso        send single packets instead of 64 KiB frames\n"
	"      --verify        compare every frame with what was sent, not one in 16\n"
	"      --bare          measure a baseline that only copies through shared memory\n"
	"  -d, --device NAME   use this RDMA device instead of shared memory\n"
	"  -i, --port N        use this port of the device (default: 1)\n"
	"  -x, --gid-index N   use this entry of the port's GID table (default: 0)\n"
	"      --sa            join the partition and get paths as ibatd does;\n"
	"                      give this option at both ends\n"
	"      --fabric DIR    instead of --device, use the shared-memory link of a lab\n"
	"      --set NAME=VALUE\n"
	"                      give the adapter a setting from ibat.reg(5); may be repeated\n"
	"  -p, --tcp-port N    set up the test over this TCP port (default: 18516)\n"
	"      --json          print the result as JSON\n"
	"      --help, --version\n\n"
	"Examples:\n"
	"  ibat-bw --latency\n"
	"  ibat-bw --device mlx5_0 192.0.2.2\n"
	"  ibat-lab umad lab h2 ibat-bw --fabric \"$PWD/lab/live/fabric\" --listen &\n"
	"  ibat-lab umad lab h1 ibat-bw --fabric \"$PWD/lab/live/fabric\" 127.0.0.1\n";

static uint32_t number(const char *option, unsigned long least, unsigned long most)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (end == optarg || *end || value < least || value > most)
		errx(EXIT_USAGE, "--%s takes a whole number from %lu to %lu, not \"%s\"", option,
		     least, most, optarg);
	return (uint32_t)value;
}

static void take_option(struct options *options, int letter)
{
	switch (letter) {
	case 'l':
		options->latency = true;
		break;
	case 's':
		options->size = number("size", PACKET_SIZE_MIN, PACKET_SIZE_MAX);
		break;
	case 'D':
		options->seconds = number("seconds", 1, 86400);
		break;
	case 'n':
		options->no_lso = true;
		break;
	case 'v':
		options->verify = true;
		break;
	case 'b':
		options->bare = true;
		break;
	case 'd':
		options->device = optarg;
		break;
	case 'a':
		options->use_sa = true;
		break;
	case 'f':
		options->fabric = optarg;
		break;
	case 'S':
		if (options->setting_count == SETTINGS_MAX)
			errx(EXIT_USAGE, "--set may be given %d times at most", SETTINGS_MAX);
		options->settings[options->setting_count++] = optarg;
		break;
	case 'i':
		options->port = number("port", 1, UINT8_MAX);
		break;
	case 'x':
		options->gid_index = number("gid-index", 0, UINT8_MAX);
		break;
	case 'p':
		number("tcp-port", 1, UINT16_MAX);
		options->tcp_port = optarg;
		break;
	case 'L':
		options->listen = true;
		break;
	case 'j':
		options->json = true;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(0);
	case 'V':
		puts("ibat-bw " IBAT_VERSION);
		exit(0);
	default:
		errx(EXIT_USAGE, "see --help");
	}
}

struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "latency", no_argument, NULL, 'l' },
		{ "size", required_argument, NULL, 's' },
		{ "seconds", required_argument, NULL, 'D' },
		{ "no-lso", no_argument, NULL, 'n' },
		{ "verify", no_argument, NULL, 'v' },
		{ "bare", no_argument, NULL, 'b' },
		{ "device", required_argument, NULL, 'd' },
		{ "sa", no_argument, NULL, 'a' },
		{ "fabric", required_argument, NULL, 'f' },
		{ "set", required_argument, NULL, 'S' },
		{ "port", required_argument, NULL, 'i' },
		{ "gid-index", required_argument, NULL, 'x' },
		{ "tcp-port", required_argument, NULL, 'p' },
		{ "listen", no_argument, NULL, 'L' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct options options = { .seconds = 3, .port = 1, .tcp_port = "18516" };
	int letter;

	while ((letter = getopt_long(argc, argv, "ls:D:d:i:x:p:h", known, NULL)) != -1)
		take_option(&options, letter);
	if (optind < argc && !options.listen)
		options.server = argv[optind++];
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument \"%s\"", argv[optind]);
	if ((options.listen || options.server) && !options.device && !options.fabric)
		errx(EXIT_USAGE, "a test between two machines needs --device or --fabric");
	if (options.fabric &&
	    (options.device || options.bare || !(options.listen || options.server)))
		errx(EXIT_USAGE,
		     "--fabric needs --listen or a HOST, and neither --device nor --bare");
	if (options.use_sa && !options.device && !options.fabric)
		errx(EXIT_USAGE, "--sa needs --device");
	if (options.bare && (options.device || options.latency))
		errx(EXIT_USAGE, "--bare goes with neither --device nor --latency");
	return options;
}
