// SPDX-License-Identifier: GPL-2.0
#include "srp_log.h"

void srp_log(const char *level, const struct srp_log *log, const char *format, ...)
{
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };

	va_start(args, format);
	shost_printk(level, log->host, "ib_srp: %pV\n", &message);
	va_end(args);
}

/* For what a peer can make us say again and again. */
void srp_warn_limited(struct srp_log *log, const char *format, ...)
{
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };

	if (!__ratelimit(&log->limit))
		return;
	va_start(args, format);
	srp_log(KERN_WARNING, log, "%pV", &message);
	va_end(args);
}
