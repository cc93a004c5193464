/* SPDX-License-Identifier: GPL-2.0 */
/* Finding the disks whose I/O does not complete, from the counters of the block layer. */
#ifndef SRPCTL_STALL_H
#define SRPCTL_STALL_H

#include "system/host.h"

#define STALL_SECONDS 5

struct stall {
	struct disk disk;	/* a NULL node ends a list */
	const char *what;	/* "read", "write" or "request" */
};

/* Watches the disks that have I/O outstanding until each completes some, or for STALL_SECONDS. */
struct stall *find_stalls(const struct host *hosts);

#endif
