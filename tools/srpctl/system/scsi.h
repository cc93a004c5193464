/* SPDX-License-Identifier: GPL-2.0 */
/* SCSI commands that only ask, sent to the logical unit at a folder in sysfs. */
#ifndef SRPCTL_SCSI_H
#define SRPCTL_SCSI_H

#include "base/util.h"

struct answer {
	const char *error;	/* NULL if the command has succeeded */
	bool unsupported;	/* the error is ILLEGAL REQUEST */
	bool conflict;		/* the error is a reservation conflict */
	bool unsent;		/* the unit could not be opened */
	__u16 code;		/* the additional sense code and its qualifier */
	size_t len;		/* of the data that has arrived */
};

struct answer ask_unit(const char *scsi_dir, const __u8 *cdb, size_t cdb_len, void *data,
		       size_t len);
#define ASK(scsi_dir, data, len, ...) \
	ask_unit(scsi_dir, (__u8[]){ __VA_ARGS__ }, sizeof((__u8[]){ __VA_ARGS__ }), data, len)

#define READ_RESERVATION	1
#define CACHING_PAGE		8
#define WRITE_BACK		"write back"
#define WRITE_THROUGH		"write through"

/* From the answer to MODE SENSE(6) for the caching page; or NULL. */
const char *parse_cache_mode(const __u8 *data, size_t len);
/* Whether VPD page 0x83 is whole, and lacks the NAA or EUI that the kernel spells as @wwid. */
bool page_lacks_wwid(const __u8 *data, size_t len, const char *wwid);

/* These return the reason, or NULL if there is none. */
const char *why_unit_cannot_take_over(const char *scsi_dir);
const char *why_unit_cannot_be_rescanned(const char *scsi_dir);

#endif
