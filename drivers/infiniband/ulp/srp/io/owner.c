// SPDX-License-Identifier: GPL-2.0
#include "io.h"

#define SRP_CAUSE_WAIT_MS	20

/* Before each login, when no channel has a connection. */
void srp_owner_reset(struct srp_owner *owner)
{
	WRITE_ONCE(owner->paused, false);
	WRITE_ONCE(owner->has_cause, false);
	WRITE_ONCE(owner->cause_claimed, false);
	WRITE_ONCE(owner->loss, SRP_LOSS_NONE);
}

/* The session is over. @why is NULL for a flush, which only follows a cause. For any context. */
void srp_owner_fail(struct srp_owner *owner, enum srp_loss loss, const char *why)
{
	if (why && !xchg(&owner->cause_claimed, true)) {
		strscpy(owner->cause, why, sizeof(owner->cause));
		/* Pairs with srp_owner_cause(). */
		smp_store_release(&owner->has_cause, true);
	}
	if (cmpxchg(&owner->loss, SRP_LOSS_NONE, loss) == SRP_LOSS_NONE)
		owner->failed(owner);
	wake_up_all(&owner->wait);
}

/* Why the session has failed. An HCA can report a flush before the error that caused it. */
const char *srp_owner_cause(struct srp_owner *owner)
{
	/* Pairs with srp_owner_fail(). */
	if (wait_event_timeout(owner->wait, smp_load_acquire(&owner->has_cause),
			       msecs_to_jiffies(SRP_CAUSE_WAIT_MS)))
		return owner->cause;
	return "the HCA has put the QP into the error state";
}

void srp_log(const char *level, struct srp_owner *owner, const char *format, ...)
{
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };

	va_start(args, format);
	shost_printk(level, owner->host, "ib_srp: %pV\n", &message);
	va_end(args);
}

/* For a message that a peer can bring about again and again. */
void srp_warn_limited(struct srp_owner *owner, const char *format, ...)
{
	va_list args;
	struct va_format message = { .fmt = format, .va = &args };

	if (!__ratelimit(&owner->log_limit))
		return;
	va_start(args, format);
	srp_log(KERN_WARNING, owner, "%pV", &message);
	va_end(args);
}
