/* SPDX-License-Identifier: MIT */
/* The provider as a library: what ibatd runs, for a program that wants it inside. */
#ifndef IBAT_PROVIDER_H
#define IBAT_PROVIDER_H

#include <stddef.h>

#include <ibat/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ibat_provider;

enum ibat_provider_flags {
	/* Examine the ports and ask the SA, but make no interface and join no group. */
	IBAT_PROVIDER_PASSIVE = 1 << 0,
	/* For ibat_provider_check(): a value that its setting cannot take is an error. */
	IBAT_PROVIDER_STRICT_VALUES = 1 << 1,
	/* So are a misspelt name, a setting in the wrong key, and an empty file. */
	IBAT_PROVIDER_STRICT = 1 << 2,
	/* Serve only to read and change the settings file, which need not exist: open no port. */
	IBAT_PROVIDER_SETTINGS_ONLY = 1 << 3,
};

/* The long options of a restart_program. The first is also the line that it answers with. */
#define IBAT_PROVIDER_CAN_RESUME "can-resume"
#define IBAT_PROVIDER_RESUME "resume"

struct ibat_provider_options {
	size_t size;		 /* sizeof this structure */
	const char *config_file; /* NULL: /etc/ibat/ibat.reg, which need not exist */
	const char *runtime_dir; /* NULL: $IBAT_RUNTIME_DIR, or else /run/ibat */
	/* Gets every message, a failure's cause too, with its syslog(3) level. Any thread may call.
	 */
	void (*log)(void *context, int level, const char *message);
	void *context;
	unsigned int flags; /* enum ibat_provider_flags */
	/* What "ibatctl restart" execs, if anything, and its argv. Both outlive the provider. */
	const char *restart_program;
	char *const *restart_arguments;
	int resume_fd; /* the value of --resume after such an exec, and otherwise 0 */
};

/* Those that return int give 0 or a negative errno. */

/* Validates the settings file, and starts nothing. */
IBAT_API int ibat_provider_check(const struct ibat_provider_options *options);

/* Loads the settings, starts the adapters and listens. Clients are served during run(). */
IBAT_API int ibat_provider_open(const struct ibat_provider_options *options,
				struct ibat_provider **provider);

/* Serves until stopped, on the calling thread; then leaves the groups that it joined. */
IBAT_API int ibat_provider_run(struct ibat_provider *provider);

/* These two are safe in any thread and in a signal handler. */
IBAT_API void ibat_provider_stop(struct ibat_provider *provider);
IBAT_API void ibat_provider_reload(struct ibat_provider *provider);

IBAT_API void ibat_provider_close(struct ibat_provider *provider);

#ifdef __cplusplus
}
#endif

#endif
