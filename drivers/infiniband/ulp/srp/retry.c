// SPDX-License-Identifier: GPL-2.0
/* The reconnect policy: when to log in, how long to wait, and when the rport's timers start. */
#include "srp.h"

#define SRP_FAST_RETRY_MS	400	/* plus jitter */
#define SRP_WRONG_TARGET_MS	2000
#define SRP_HINT_MS		5000	/* of fast retries, even if no I/O waits */
#define SRP_ANSWER_MS		8000
#define SRP_KNOWN_MS		1000
#define SRP_MAX_DOUBLINGS	3

/* A restarted target that every host calls at once is slow, so the waits grow with each silence. */
static void srp_retry_set_timeouts(struct srp_retry *retry, bool given_refused)
{
	retry->timeouts.answer_ms = SRP_ANSWER_MS << retry->silences;
	/* A portal that refuses may soon have another back end, and should not wait long for us. */
	retry->timeouts.known_ms = SRP_KNOWN_MS << min_t(u8, retry->known_silences,
							 SRP_MAX_DOUBLINGS - given_refused);
}

/* An outage begins. @hca_retry_ms is for how long the HCA repeats a packet. */
void srp_retry_lost(struct srp_retry *retry, s64 now, enum srp_loss loss, u32 hca_retry_ms)
{
	*retry = (struct srp_retry) {
		.waiting_since = SRP_NEVER,
		.hint_at = now,
		/* A target that drops each new session must not get a stream of logins. */
		.tried_at = retry->tried_at,
		.pause_ms = SRP_FAST_RETRY_MS,
		.unseen_ms = loss == SRP_LOSS_SUSPECTED ? hca_retry_ms : 0,
		.our_doing = loss != SRP_LOSS_REPORTED || retry->reset_wanted,
		.reset_wanted = loss == SRP_LOSS_RESET || retry->reset_wanted,
		.resetting = loss == SRP_LOSS_RESET,
	};
	srp_retry_set_timeouts(retry, false);
}

/* A command has to wait. Returns true if it is the first, and so changes the plans. */
bool srp_retry_io_waits(struct srp_retry *retry, s64 now)
{
	if (retry->waiting_since < SRP_NEVER)
		return false;
	retry->waiting_since = now;
	return true;
}

/* Have a login tried, whatever reconnect_delay says. */
void srp_retry_want_reset(struct srp_retry *retry)
{
	retry->reset_wanted = true;
	retry->our_doing = true;
}

/* A login begins. */
void srp_retry_trying(struct srp_retry *retry, s64 now, u32 jitter_ms)
{
	retry->tried_at = now;
	retry->pause_ms = SRP_FAST_RETRY_MS + jitter_ms;
}

static void srp_retry_note_failure(struct srp_retry *retry, s64 now)
{
	/* Only now is it clear that the target of a reset is not healthy. */
	if (retry->resetting && retry->waiting_since < SRP_NEVER)
		retry->waiting_since = now;
	retry->resetting = false;
	retry->reset_wanted = false;
	retry->skip_known = false;
}

void srp_retry_failed(struct srp_retry *retry, s64 now, const struct srp_login_result *result)
{
	srp_retry_note_failure(retry, now);
	retry->any_channels = result->partial;
	if (result->silent && retry->silences < SRP_MAX_DOUBLINGS)
		retry->silences++;
	if (result->known_silent && retry->known_silences < SRP_MAX_DOUBLINGS)
		retry->known_silences++;
	srp_retry_set_timeouts(retry, result->refused);
}

/* The login has worked, but the disks are not ours. If it was @at_known, ask elsewhere. */
void srp_retry_wrong_target(struct srp_retry *retry, s64 now, bool at_known)
{
	srp_retry_note_failure(retry, now);
	retry->skip_known = at_known;
	if (at_known)
		return;
	retry->pause_ms = SRP_WRONG_TARGET_MS;
	retry->known_silences = min(retry->known_silences + 1, SRP_MAX_DOUBLINGS);
	srp_retry_set_timeouts(retry, true);
}

/**
 * srp_retry_next_login() - when the next login is to begin
 * @retry: the outage
 * @reconnect_delay: the rport's, in seconds; negative for off
 * @io_fails: fast_io_fail_tmo has expired, so no command waits any more
 *
 * Return: a time, which may be in the past; or SRP_NEVER.
 */
s64 srp_retry_next_login(const struct srp_retry *retry, int reconnect_delay, bool io_fails)
{
	s64 soon = retry->tried_at + retry->pause_ms;

	if (reconnect_delay < 0 && !retry->our_doing)
		return SRP_NEVER;
	if (retry->reset_wanted || (retry->waiting_since < SRP_NEVER && !io_fails) ||
	    soon < retry->hint_at + SRP_HINT_MS || retry->tried_at < retry->hint_at)
		return soon;
	if (reconnect_delay < 0)
		reconnect_delay = SRP_RECONNECT_DELAY;
	return max(soon, retry->tried_at + (s64)reconnect_delay * MSEC_PER_SEC);
}

/**
 * srp_retry_timers_due() - when fast_io_fail_tmo and dev_loss_tmo are to start
 * @retry: the outage
 * @fast_io_fail_tmo: the rport's, in seconds
 * @silent: the target neither answers logins nor is known to be gone
 *
 * They start when the first command has to wait. With the default fast_io_fail_tmo, which
 * nobody has chosen, silence gets time first: a frozen target should not cost a file system.
 *
 * Return: a time, which may be in the past; or at least SRP_NEVER.
 */
s64 srp_retry_timers_due(const struct srp_retry *retry, int fast_io_fail_tmo, bool silent)
{
	if (retry->resetting)
		return SRP_NEVER;
	if (fast_io_fail_tmo != SRP_FAST_IO_FAIL_TMO)
		return retry->waiting_since;
	return retry->waiting_since + retry->unseen_ms + (silent ? SRP_SILENT_TARGET_MS : 0);
}
