/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's log, for all layers of one SCSI host. */
#ifndef SRP_LOG_H
#define SRP_LOG_H

#include <linux/ratelimit.h>
#include <scsi/scsi_host.h>

struct srp_log {
	struct Scsi_Host *host;
	struct ratelimit_state limit;
};

__printf(3, 4) void srp_log(const char *level, const struct srp_log *log, const char *format, ...);
__printf(2, 3) void srp_warn_limited(struct srp_log *log, const char *format, ...);

#endif
