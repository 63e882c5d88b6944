// SPDX-License-Identifier: MIT
#include "provider/daemon/privileges.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

/* TAPs and neighbours; controlled Q_Keys; registered buffers beyond RLIMIT_MEMLOCK. */
#define FOR_ADAPTERS (CAPABILITY(NET_ADMIN) | CAPABILITY(NET_RAW) | CAPABILITY(IPC_LOCK))
/* Entering a NetNamespace; opening /proc/PID/ns/net of a process that has more than we keep. */
#define FOR_NAMESPACES (CAPABILITY(SYS_ADMIN) | CAPABILITY(SYS_PTRACE))
/* Replacing a settings file of another user's, with the same owner and mode. */
#define FOR_SAVING (CAPABILITY(DAC_OVERRIDE) | CAPABILITY(CHOWN) | CAPABILITY(FOWNER))

/* A change of settings can start an adapter at any time, so none of these is ever done with. */
#define KEPT (FOR_ADAPTERS | FOR_NAMESPACES | FOR_SAVING)

int drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capget, &header, sets))
		return -errno;
	/* This fails without CAP_SETPCAP, but no_new_privs already keeps exec from adding any. */
	for (unsigned long capability = 0; capability < 64; capability++)
		if (!(KEPT >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
	for (unsigned int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
		sets[i].permitted &= (uint32_t)(KEPT >> 32 * i);
		sets[i].effective &= sets[i].permitted;
		/* For a user other than root, only ambient ones outlive the exec of a restart. */
		sets[i].inheritable &= sets[i].permitted;
	}
	return syscall(SYS_capset, &header, sets) ? -errno : 0;
}
