/* SPDX-License-Identifier: GPL-2.0 */
/* What a target says in answer to REPORT LUNS. */
#ifndef SRPCTL_LUNS_H
#define SRPCTL_LUNS_H

#include "system/host.h"

#define MAX_LUNS 32767

struct luns {
	bool complete;		/* otherwise it proves no absence */
	__u64 *numbers;		/* as Linux counts, in order */
	size_t count;
};

struct luns parse_luns(const __u8 *data, size_t len);
struct luns ask_for_luns(const char *scsi_dir);
struct luns report_luns(const struct host *host);
bool surely_lacks(const struct luns *luns, const char *scsi_dir);

#endif
