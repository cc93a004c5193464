// SPDX-License-Identifier: GPL-2.0
/* Why a write, a mkdir or an attempt to listen has failed: for the log, and for last_error. */
#include "portal.h"

void portal_set_error(struct srp_portal *portal, const char *format, ...)
{
	struct va_format text = { .fmt = format };
	va_list args;

	va_start(args, format);
	text.va = &args;
	pr_err(KBUILD_MODNAME ": %pV\n", &text);
	scoped_guard(spinlock, &portal->error_lock)
		snprintf(portal->last_error, sizeof(portal->last_error), "%pV", &text);
	va_end(args);
}

void portal_clear_error(struct srp_portal *portal)
{
	guard(spinlock)(&portal->error_lock);
	portal->last_error[0] = '\0';
}
