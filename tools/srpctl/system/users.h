/* SPDX-License-Identifier: GPL-2.0 */
/* The mounts, swap areas, loop devices and processes that use a SCSI device. */
#ifndef SRPCTL_USERS_H
#define SRPCTL_USERS_H

#include "base/util.h"

struct user {
	const char *text;	/* NULL ends a list */
	const char *dir;	/* of the device in sysfs; NULL if it may be any */
};

/* This looks at every process, so call it once for many devices. */
const struct user *find_users(void);
/* The text of one that uses a device below @dir in sysfs, or NULL. */
const char *user_below(const struct user *users, const char *dir);
/* Not so in a container with its own process IDs, nor without root. */
bool sees_all_processes(void);

#endif
