// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <syslog.h>

#include <ibat/provider.h>

#include "provider/daemon/privileges.h"
#include "provider/daemon/systemd.h"

#define EXIT_USAGE 2
#define LARGE_BLOCK_SIZE (128 << 10)

static const char usage[] =
	"Usage: ibatd [--config FILE] [--check [--strict] | --passive]\n"
	"Translate IP and MAC addresses to InfiniBand GIDs and paths, and carry IPoIB.\n"
	"ibatd stays in the foreground. SIGHUP reloads the settings, and SIGTERM stops it.\n"
	"To restart it without disturbing running jobs, use \"ibatctl restart\".\n\n"
	"  -c, --config FILE  read the settings from FILE (default: /etc/ibat/ibat.reg)\n"
	"      --check        validate the settings and exit\n"
	"      --strict       with --check, also fail on a bad value, a misspelt or misplaced\n"
	"                     setting, or an empty file\n"
	"      --passive      create no interface and join no group (for \"ibatctl doctor\")\n"
	"  -h, --help         print this help\n"
	"  -V, --version      print the version\n\n"
	"ibatd creates its socket in $IBAT_RUNTIME_DIR (default: /run/ibat).\n\n"
	"Examples:\n"
	"  ibatd                                    serve Linux's IPoIB and RoCE interfaces\n"
	"  ibatd --check --strict --config new.reg  check a file before you install it\n";

static struct ibat_provider *provider;

static void write_log(void *context, int level, const char *message)
{
	const char *label = level <= LOG_ERR ? "error: " : level == LOG_WARNING ? "warning: " : "";

	fprintf(stderr, "ibatd: %s%s\n", label, message);
}

/* The journal adds the program's name, and takes the level from the prefix. */
static void write_journal(void *context, int level, const char *message)
{
	fprintf(stderr, "<%d>%s\n", level, message);
}

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): both calls are safe in a handler */
static void on_signal(int number)
{
	if (number == SIGHUP)
		ibat_provider_reload(provider);
	else
		ibat_provider_stop(provider);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

/* A node's worth of ranks each hold a socket. */
static void raise_descriptor_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

/*
 * Left alone, glibc raises this threshold at the first large free(). An adapter's buffers then
 * come from the heap, and what each restart touches of them stays resident.
 */
static void return_large_blocks_when_freed(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_SIZE);
#endif
}

static int serve(const struct ibat_provider_options *options)
{
	const int handled[] = { SIGHUP, SIGINT, SIGTERM };
	sigset_t signals;
	int err;

	sigemptyset(&signals);
	for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
		sigaddset(&signals, handled[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
		signal(handled[i], on_signal);
	signal(SIGPIPE, SIG_IGN);
	raise_descriptor_limit();
	return_large_blocks_when_freed();
	err = drop_privileges();
	if (err)
		fprintf(stderr, "ibatd: warning: cannot drop privileges: %s\n", strerror(-err));

	err = ibat_provider_open(options, &provider);
	if (err)
		return err;
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	if (systemd_notify("READY=1"))
		options->log(NULL, LOG_WARNING, "cannot report readiness to $NOTIFY_SOCKET");
	err = ibat_provider_run(provider);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	ibat_provider_close(provider);
	return err;
}

/* The trial before a restart. */
static int check_resuming(struct ibat_provider_options *options)
{
	int err;

	options->flags |= IBAT_PROVIDER_STRICT_VALUES;
	err = ibat_provider_check(options);
	if (!err)
		puts(IBAT_PROVIDER_CAN_RESUME);
	return err;
}

/*
 * By the name that we were run by: /proc/self/exe would lead to the file that has been replaced.
 * An earlier restart has added its option at the end.
 */
static void allow_restart(struct ibat_provider_options *options, int argc, char **argv)
{
	const char added[] = "--" IBAT_PROVIDER_RESUME "=";

	if (!strncmp(argv[argc - 1], added, strlen(added)))
		argv[argc - 1] = NULL;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	options->restart_program = (const char *)getauxval(AT_EXECFN);
	options->restart_arguments = argv;
}

int main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "check", no_argument, NULL, 'C' },
		{ "strict", no_argument, NULL, 'S' },
		{ "passive", no_argument, NULL, 'P' },
		{ "settings-only", no_argument, NULL, 'O' }, /* for "ibatctl reg --file" */
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ IBAT_PROVIDER_CAN_RESUME, no_argument, NULL, 'T' },
		{ IBAT_PROVIDER_RESUME, required_argument, NULL, 'R' },
		{ 0 },
	};
	struct ibat_provider_options options = {
		.size = sizeof(options),
		.log = systemd_journal_is_stderr() ? write_journal : write_log,
	};
	bool check = false, trial = false;
	int option;

	while ((option = getopt_long(argc, argv, "c:hV", known, NULL)) != -1) {
		switch (option) {
		case 'c':
			options.config_file = optarg;
			break;
		case 'C':
			check = true;
			break;
		case 'S':
			options.flags |= IBAT_PROVIDER_STRICT;
			break;
		case 'P':
			options.flags |= IBAT_PROVIDER_PASSIVE;
			break;
		case 'O':
			options.flags |= IBAT_PROVIDER_SETTINGS_ONLY;
			break;
		case 'T':
			trial = true;
			break;
		case 'R':
			options.resume_fd = (int)strtol(optarg, NULL, 10);
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		case 'V':
			puts("ibatd " IBAT_VERSION);
			return EXIT_SUCCESS;
		default:
			fputs("Try \"ibatd --help\".\n", stderr);
			return EXIT_USAGE;
		}
	}
	if (optind < argc) {
		fprintf(stderr, "ibatd: unexpected \"%s\"; a settings file follows --config\n",
			argv[optind]);
		return EXIT_USAGE;
	}
	if (options.flags & IBAT_PROVIDER_STRICT && !check) {
		fputs("ibatd: --strict goes with --check\n", stderr);
		return EXIT_USAGE;
	}
	if (trial)
		return check_resuming(&options) ? EXIT_FAILURE : EXIT_SUCCESS;
	if (!(options.flags & (IBAT_PROVIDER_PASSIVE | IBAT_PROVIDER_SETTINGS_ONLY)))
		allow_restart(&options, argc, argv);
	return (check ? ibat_provider_check(&options) : serve(&options)) ? EXIT_FAILURE
									 : EXIT_SUCCESS;
}
