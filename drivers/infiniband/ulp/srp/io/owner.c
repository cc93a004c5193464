// SPDX-License-Identifier: GPL-2.0
#include "io.h"

#define SRP_CAUSE_WAIT_MS	20
#define CAUSE_LEN		80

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

static void srp_report_failure(struct srp_channel *ch, const char *why)
{
	enum srp_channel_state state = cmpxchg(&ch->state, SRP_CHANNEL_OPENING, SRP_CHANNEL_IDLE);

	/* Until the channel is open only its login fails, which may have other places to try. */
	if (state == SRP_CHANNEL_OPEN || state == SRP_CHANNEL_STOPPED)
		srp_owner_fail(ch->owner, SRP_LOSS_REPORTED, why);
}

/* The connection is over. For any context. */
void srp_channel_fail(struct srp_channel *ch, const char *format, ...)
{
	char why[CAUSE_LEN];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	srp_report_failure(ch, why);
}

void srp_completion_failed(struct srp_channel *ch, const struct ib_wc *wc)
{
	if (wc->status != IB_WC_WR_FLUSH_ERR) {
		srp_channel_fail(ch, "work request failed: %s", ib_wc_status_msg(wc->status));
		return;
	}
	srp_report_failure(ch, NULL);
	/* The cause may be in the send CQ. */
	srp_schedule_send_pass(ch);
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
