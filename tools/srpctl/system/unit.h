/* SPDX-License-Identifier: GPL-2.0 */
/* The disks, tape drives and changers of the hosts, one for each path, and what a disk says. */
#ifndef SRPCTL_UNIT_H
#define SRPCTL_UNIT_H

#include "system/host.h"

/* A disk that takes this long over a command counts as stalled. */
#define STALL_SECONDS 5

/* What a disk did not tell is 0 or NULL. */
struct reply {
	bool unopened;		/* its device node is missing, or cannot be opened */
	bool silent;		/* it has left a question unanswered for STALL_SECONDS */
	const char *error;	/* why it is not ready, if neither ALUA nor a reservation is why */
	const char *passive;	/* its ALUA state, if it takes no I/O in that */
	bool other_unit;	/* it lacks the WWID that the kernel has for it */
	unsigned long long bytes;
	const char *cache, *access;
	const char *reservation;	/* its type, or "none" */
	__u64 reservation_key;
	bool locked_out;	/* the reservation keeps this path from writing */
	bool may_write;		/* it surely does not */
	bool new_luns;		/* the target has a LUN that the host lacks */
};

struct unit {
	const struct host *host;	/* NULL ends a list */
	const char *dir, *lun;
	const char *type;		/* disk, tape or changer */
	const char *node, *wwid;	/* either may be NULL */
	/* For a disk, as the kernel has them. */
	const char *block_dir, *cache;
	unsigned long long bytes;

	bool skipped;			/* by ask_disks() */
	struct reply reply;
};

/* unit.c. Those of one host are together. */
struct unit *read_units(const struct host *hosts);
const char *unit_name(const struct unit *unit);
/* Whether it is a disk whose medium cannot be removed. */
bool is_fixed_disk(const struct unit *unit);
/* In decimal. NULL with the kernel's own ib_srp. */
const char *oldest_command_ms(const struct unit *unit);
/* The age of its oldest command if it is a disk and has stalled, and otherwise 0. */
unsigned long stalled_seconds(const struct unit *unit);

/*
 * ask.c. Fills in the replies, on all hosts at once. @for_rescan asks for new_luns, and does not
 * try whether a path may write. A silent disk holds this up for STALL_SECONDS. It takes root.
 */
void ask_disks(struct unit *units, bool for_rescan);

#endif
