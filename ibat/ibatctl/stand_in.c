// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/stand_in.h"

#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_USEC 10000
#define POLLS_MAX 6000
#define EXIT_NOT_RUN 127
#define ERROR_PREFIX "error: "

/* ibatd is installed beside ibatctl. */
static _Noreturn void become_ibatd(const char *directory, const char *config_file, int log)
{
	char self[PATH_MAX] = "", program[PATH_MAX];

	dup2(log, STDERR_FILENO);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	setenv(RUNTIME_DIR_VARIABLE, directory, 1);
	unsetenv("NOTIFY_SOCKET");
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) > 0) {
		snprintf(program, sizeof(program), "%s/ibatd", dirname(self));
		execl(program, program, "--passive", config_file ? "--config" : NULL, config_file,
		      NULL);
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

static int await_socket(struct stand_in *stand_in, int log)
{
	int err = 0, status = 0;

	for (int i = 0; i < POLLS_MAX && (err = channel_connect(&stand_in->channel)); i++) {
		if (waitpid(stand_in->pid, &status, WNOHANG)) {
			stand_in->pid = 0;
			return repeat_last_words(log, status);
		}
		usleep(POLL_USEC);
	}
	return err;
}

int stand_in_start(struct stand_in *stand_in, const char *config_file)
{
	int log, err;

	*stand_in = (struct stand_in){ .directory = "/tmp/ibat-doctor.XXXXXX" };
	if (!mkdtemp(stand_in->directory))
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot make a directory in /tmp: %m");
	stand_in->channel.directory = stand_in->directory;
	log = memfd_create("log", MFD_CLOEXEC);
	if (log < 0)
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot start ibatd: %m");
	stand_in->pid = fork();
	if (!stand_in->pid)
		become_ibatd(stand_in->directory, config_file, log);
	err = stand_in->pid < 0 ? failure_set(IBAT_CAUSE_SYSTEM, "cannot start ibatd: %m")
				: await_socket(stand_in, log);
	close(log);
	return err;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

void stand_in_stop(struct stand_in *stand_in)
{
	if (!stand_in->channel.directory)
		return;
	channel_close(&stand_in->channel);
	if (stand_in->pid > 0) {
		kill(stand_in->pid, SIGTERM);
		waitpid(stand_in->pid, NULL, 0);
	}
	nftw(stand_in->directory, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}
