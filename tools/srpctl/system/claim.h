/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a host or a logical unit is in use. */
#ifndef SRPCTL_CLAIM_H
#define SRPCTL_CLAIM_H

#include "system/host.h"
#include "system/users.h"

struct use {
	const char *text;	/* NULL if there is none */
	const char *advice;
};

/*
 * Says who uses @host. If that is nobody, keeps its disks open exclusively until
 * we exit, so that none can be mounted in the meantime. Unless @leaving is NULL,
 * a map is no user if it has a path beyond those hosts that works.
 */
struct use claim_host(const struct user *users, const struct host *host,
		      const struct host *leaving);
/* Likewise for one logical unit. */
const char *claim_unit(const struct user *users, const char *scsi_dir);

#endif
