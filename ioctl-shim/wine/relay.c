// SPDX-License-Identifier: MIT
/* ibat-wine-relay. Wine has no Unix sockets, and the provider should have no TCP port. */
#include "ioctl-shim/ioctl.h"

#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>
#include <unistd.h>

#include "ibat/client/channel.h"
#include "ioctl-shim/wine/relay.h"
#include "ioctl-shim/wine/relay_registry.h"

/* Further connections wait their turn. */
#define CONNECTIONS_MAX 512
#define TIMEOUT_S 5

static const char usage[] =
	"Usage: ibat-wine-relay [--port N]\n"
	"Pass lookups and changes of settings from ibat's Wine driver to ibatd. The relay\n"
	"listens only on 127.0.0.1, and logs each change or refusal to standard error.\n\n"
	"  --port N     listen on this port, which must match the driver's RelayPort\n"
	"               (default: 7079); 0 picks a free port\n"
	"  --help, --version\n\n"
	"Example:\n"
	"  ibat-wine-relay & wine program.exe 192.0.2.1 192.0.2.2\n";

static sem_t vacancies;

static bool receive(int fd, void *buffer, size_t length)
{
	return !length || recv(fd, buffer, length, MSG_WAITALL) == (ssize_t)length;
}

static void answer(int fd, const struct relay_request *header, const void *input)
{
	struct relay_reply *reply = malloc(sizeof(*reply) + header->output_length);
	struct ioctl_request request = {
		.code = header->code,
		.input = input,
		.input_length = header->input_length,
		.output_length = header->output_length,
		.from_wine = true,
	};

	if (!reply)
		return;
	request.output = reply + 1;
	reply->error = header->magic == RELAY_MAGIC ? ioctl_dispatch(&request)
						    : relay_registry(fd, &request);
	reply->returned = request.returned;
	send(fd, reply, sizeof(*reply) + reply->returned, MSG_NOSIGNAL);
	free(reply);
}

static bool is_valid(const struct relay_request *header)
{
	return (header->magic == RELAY_MAGIC || header->magic == RELAY_REGISTRY_MAGIC) &&
	       header->input_length <= RELAY_INPUT_MAX && header->output_length <= RELAY_OUTPUT_MAX;
}

static void hang_up(int fd)
{
	close(fd);
	sem_post(&vacancies);
}

static void *serve(void *descriptor)
{
	int fd = (int)(intptr_t)descriptor;
	struct relay_request header;
	char input[RELAY_INPUT_MAX];

	if (receive(fd, &header, sizeof(header)) && is_valid(&header) &&
	    receive(fd, input, header.input_length))
		answer(fd, &header, input);
	hang_up(fd);
	return NULL;
}

static void accept_one(int listener)
{
	const struct timeval timeout = { .tv_sec = TIMEOUT_S };
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	pthread_t thread;

	if (fd < 0) {
		perror("ibat-wine-relay: cannot accept a connection");
		sleep(1);
		sem_post(&vacancies);
		return;
	}
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (pthread_create(&thread, NULL, serve, (void *)(intptr_t)fd))
		hang_up(fd);
	else
		pthread_detach(thread);
}

static int relay(uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
	    getsockname(listener, (struct sockaddr *)&address, &size)) {
		fprintf(stderr, "ibat-wine-relay: cannot listen on 127.0.0.1:%u: %s\n", port,
			strerror(errno));
		return EXIT_FAILURE;
	}
	printf("relaying 127.0.0.1:%u to %s\n", ntohs(address.sin_port),
	       channel_directory(&process_channel));
	fflush(stdout);

	sem_init(&vacancies, 0, CONNECTIONS_MAX);
	for (;;)
		if (!sem_wait(&vacancies))
			accept_one(listener);
}

static bool parse_port(const char *text, uint16_t *port)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	*port = (uint16_t)number;
	if (end != text && !*end && number <= UINT16_MAX)
		return true;
	fprintf(stderr, "ibat-wine-relay: --port takes a number from 0 to 65535, not \"%s\"\n",
		text);
	return false;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ 0 },
	};
	uint16_t port = RELAY_PORT_DEFAULT;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'p')
		if (!parse_port(optarg, &port))
			return 2;
	if (option == 'h')
		return fputs(usage, stdout) < 0;
	if (option == 'v')
		return puts("ibat-wine-relay " IBAT_VERSION) < 0;
	if (option == -1 && optind == argc)
		return relay(port);
	fputs(usage, stderr);
	return 2;
}
