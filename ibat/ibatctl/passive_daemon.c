// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/passive_daemon.h"

#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_USEC 10000
#define POLLS_MAX 6000
#define EXIT_NOT_RUN 127
#define ERROR_PREFIX "error: "

/* ibatd is installed beside ibatctl. The chroot of an image being built may have no /proc. */
static _Noreturn void become_ibatd(const char *mode, const char *directory, const char *config_file,
				   int log)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const char *run_as = (const char *)getauxval(AT_EXECFN);
	char self[PATH_MAX], program[PATH_MAX];

	dup2(log, STDERR_FILENO);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	setenv(RUNTIME_DIR_VARIABLE, directory, 1);
	unsetenv("NOTIFY_SOCKET");
	if (realpath(run_as, self)) {
		snprintf(program, sizeof(program), "%s/ibatd", dirname(self));
		execl(program, program, mode, config_file ? "--config" : NULL, config_file, NULL);
	}
	fprintf(stderr, ERROR_PREFIX "cannot run the ibatd beside ibatctl: %m\n");
	_exit(EXIT_NOT_RUN);
}

static int repeat_last_words(int log, int status)
{
	bool refused = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE;
	char said[16384];
	off_t size = lseek(log, 0, SEEK_END), most = sizeof(said) - 1;
	ssize_t length = pread(log, said, (size_t)most, size > most ? size - most : 0);
	const char *error;

	said[length > 0 ? length : 0] = 0;
	error = strstr(said, ERROR_PREFIX);
	error = error ? error + strlen(ERROR_PREFIX) : "ibatd ended at once";
	return failure_set(refused ? IBAT_CAUSE_INVALID : IBAT_CAUSE_SYSTEM, "%.*s",
			   (int)strcspn(error, "\n"), error);
}

static int await_socket(struct passive_daemon *passive, int log)
{
	int err = 0, status = 0;

	for (int i = 0; i < POLLS_MAX && (err = channel_connect(&passive->channel)); i++) {
		if (waitpid(passive->pid, &status, WNOHANG)) {
			passive->pid = 0;
			return repeat_last_words(log, status);
		}
		usleep(POLL_USEC);
	}
	return err;
}

static int start(struct passive_daemon *passive, const char *mode, const char *config_file)
{
	int log, err;

	*passive = (struct passive_daemon){ .directory = "/tmp/ibat-doctor.XXXXXX" };
	if (!mkdtemp(passive->directory))
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot make a directory in /tmp: %m");
	passive->channel.directory = passive->directory;
	log = memfd_create("log", MFD_CLOEXEC);
	if (log < 0)
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot start ibatd: %m");
	passive->pid = fork();
	if (!passive->pid)
		become_ibatd(mode, passive->directory, config_file, log);
	err = passive->pid < 0 ? failure_set(IBAT_CAUSE_SYSTEM, "cannot start ibatd: %m")
			       : await_socket(passive, log);
	close(log);
	return err;
}

int passive_daemon_start(struct passive_daemon *passive, const char *config_file)
{
	return start(passive, "--passive", config_file);
}

int passive_daemon_start_editor(struct passive_daemon *passive, const char *config_file)
{
	return start(passive, "--settings-only", config_file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

void passive_daemon_stop(struct passive_daemon *passive)
{
	if (!passive->channel.directory)
		return;
	channel_close(&passive->channel);
	if (passive->pid > 0) {
		kill(passive->pid, SIGTERM);
		waitpid(passive->pid, NULL, 0);
	}
	nftw(passive->directory, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}
