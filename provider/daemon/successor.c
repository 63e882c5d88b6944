// SPDX-License-Identifier: MIT
#include "provider/daemon/successor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ibat/provider.h>

#define LAST_LINE_MAX 400
/* ibatd's status for an option that it does not know. */
#define EXIT_USAGE 2

/* The caller frees the array. */
static char **arguments_with(const struct successor *successor, const char *last)
{
	size_t count = 0;
	char **arguments;

	while (successor->arguments[count])
		count++;
	arguments = calloc(count + 2, sizeof(*arguments));
	if (arguments) {
		memcpy(arguments, successor->arguments, count * sizeof(*arguments));
		arguments[count] = (char *)last;
	}
	return arguments;
}

/* libibumad, for one, leaves its descriptors to be inherited. */
static int close_all_on_exec(void)
{
	DIR *open_fds = opendir("/proc/thread-self/fd");
	const struct dirent *entry;

	if (!open_fds)
		return -errno;
	while ((entry = readdir(open_fds))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	}
	closedir(open_fds);
	return 0;
}

/* With no more descriptors than it will have later, lest its settings be in one of them. */
static int spawn_trial(struct successor *successor, int output)
{
	char **arguments = arguments_with(successor, "--" IBAT_PROVIDER_CAN_RESUME);
	posix_spawn_file_actions_t actions;
	int err = arguments ? -close_all_on_exec() : ENOMEM;

	if (!err)
		err = posix_spawn_file_actions_init(&actions);
	if (!err) {
		err = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
		if (!err)
			err = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
		if (!err)
			err = posix_spawn(&successor->trial, successor->program, &actions, NULL,
					  arguments, environ);
		posix_spawn_file_actions_destroy(&actions);
	}
	free(arguments);
	return -err;
}

int successor_start_trial(struct successor *successor, struct why *why)
{
	int output = memfd_create("ibat-trial", MFD_CLOEXEC);
	int err = output < 0 || stat(successor->program, &successor->tried)
			  ? -errno
			  : spawn_trial(successor, output);

	successor->trial_output = output;
	if (!err)
		return 0;
	successor->trial = 0;
	if (output >= 0)
		close(output);
	return fail(why, err, "cannot run %.300s: %s", successor->program, strerror(-err));
}

static const char *read_last_line(int fd, char text[LAST_LINE_MAX])
{
	off_t size = lseek(fd, 0, SEEK_END);
	ssize_t length = pread(fd, text, LAST_LINE_MAX - 1, MAX(size - (LAST_LINE_MAX - 1), 0));
	const char *line_end;

	while (length > 0 && text[length - 1] == '\n')
		length--;
	text[MAX(length, 0)] = '\0';
	line_end = strrchr(text, '\n');
	return line_end ? line_end + 1 : text;
}

/* It must say so: an empty file or another program may well exit with 0. */
static int judge_trial(const struct successor *successor, int status, struct why *why)
{
	char text[LAST_LINE_MAX];
	const char *said = read_last_line(successor->trial_output, text);

	if (WIFSIGNALED(status))
		return fail(why, -ENOEXEC, "%.300s ended with a signal when it was tried: %s",
			    successor->program, strsignal(WTERMSIG(status)));
	if (!WEXITSTATUS(status) && !strcmp(said, IBAT_PROVIDER_CAN_RESUME))
		return 0;
	if (!WEXITSTATUS(status) || WEXITSTATUS(status) == EXIT_USAGE || !*said)
		return fail(why, -ENOEXEC,
			    "%.300s cannot take over: it is an older release, or another program",
			    successor->program);
	return fail(why, -EINVAL, "the new program would not start: %s", said);
}

int successor_trial_result(struct successor *successor, struct why *why)
{
	int status = 0, err; /* if SIGCHLD is ignored there is none, and the output decides */

	if (!waitpid(successor->trial, &status, WNOHANG))
		return -EINPROGRESS;
	successor->trial = 0;
	err = judge_trial(successor, status, why);
	close(successor->trial_output);
	return err;
}

void successor_cancel_trial(struct successor *successor)
{
	if (!successor->trial)
		return;
	kill(successor->trial, SIGKILL);
	waitpid(successor->trial, NULL, 0);
	successor->trial = 0;
	close(successor->trial_output);
}

static bool is_as_tried(const struct successor *successor)
{
	const struct stat *tried = &successor->tried;
	struct stat now;

	return !stat(successor->program, &now) && now.st_dev == tried->st_dev &&
	       now.st_ino == tried->st_ino && now.st_mtim.tv_sec == tried->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == tried->st_mtim.tv_nsec;
}

static void set_fd_flags(const struct handover_writer *state, int flags)
{
	for (size_t i = 0; i < state->fd_count; i++)
		fcntl(state->fds[i], F_SETFD, flags);
}

static int exec_with(const struct successor *successor, const struct handover_writer *state, int fd)
{
	char option[32], **arguments = arguments_with(successor, option);
	int err = arguments ? close_all_on_exec() : -ENOMEM;

	if (!err) {
		snprintf(option, sizeof(option), "--" IBAT_PROVIDER_RESUME "=%d", fd);
		fcntl(fd, F_SETFD, 0);
		set_fd_flags(state, 0);
		execve(successor->program, arguments, environ);
		err = -errno;
		set_fd_flags(state, FD_CLOEXEC);
	}
	free(arguments);
	return err;
}

int successor_exec(const struct successor *successor, const struct handover_writer *state,
		   struct why *why)
{
	int fd, err;

	if (!is_as_tried(successor))
		return fail(why, -EAGAIN, "%.300s changed while it was being tried; try again",
			    successor->program);
	fd = handover_write(state);
	if (fd < 0)
		return fail(why, fd, "cannot save the state: %s", strerror(-fd));
	err = exec_with(successor, state, fd);
	close(fd);
	return fail(why, err, "cannot run %.300s: %s", successor->program, strerror(-err));
}
