// SPDX-License-Identifier: MIT
/*
 * Preloaded before libumad2sim. That gives up its slot in ibsim only at exit(), so a process that
 * execs, as ibatd does to restart, would take one more of the ten each time.
 */
#include <dlfcn.h>
#include <stddef.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

struct sim_client;

int sim_client_init(struct sim_client *client);
void sim_client_exit(struct sim_client *client);

static struct sim_client *attached;
static pid_t owner; /* a child of fork() has no slot */

int sim_client_init(struct sim_client *client)
{
	int err = NEXT(sim_client_init)(client);

	attached = err ? NULL : client;
	owner = getpid();
	return err;
}

int execve(const char *path, char *const argv[], char *const envp[])
{
	if (attached && owner == getpid()) {
		NEXT(sim_client_exit)(attached);
		attached = NULL;
	}
	return NEXT(execve)(path, argv, envp);
}
