/* SPDX-License-Identifier: GPL-2.0 */
/* SCSI commands that only ask, sent to the logical unit at a folder in sysfs. */
#ifndef SRPCTL_SCSI_H
#define SRPCTL_SCSI_H

#include "base/util.h"

struct answer {
	const char *error;	/* NULL if the command has succeeded */
	bool unsupported;	/* the error is ILLEGAL REQUEST */
	size_t len;		/* of the data that has arrived */
};

struct answer ask_unit(const char *scsi_dir, const __u8 *cdb, size_t cdb_len, void *data,
		       size_t len);

/* These return the reason, or NULL if there is none. */
const char *why_unit_cannot_take_over(const char *scsi_dir);
const char *why_unit_cannot_be_rescanned(const char *scsi_dir);

#endif
