// SPDX-License-Identifier: GPL-2.0
/*
 * Unless the user has asked for haste, no I/O may fail sooner than it would with
 * the in-tree driver. That notices a loss only when a command suffers from it,
 * and while it waits for the answer to a login, its timers cannot expire.
 */
#include <linux/math64.h>

#include "srp_retry.h"

#define FAST_RETRY_MS		400	/* plus jitter */
#define WRONG_TARGET_MS		2000
#define HINT_MS			5000	/* of fast retries, even if no I/O waits */
#define IDLE_DELAY_S		10	/* in place of a reconnect_delay that is off */
#define ANSWER_MS		8000
#define KNOWN_MS		1000
#define MAX_DOUBLINGS		3
#define SILENCE_MS		1000	/* a wait this long is more than a round trip */
#define CM_TRIES		16
#define ERROR_HANDLER_MS	10000	/* an abort and a LUN reset, both unanswered */

static s64 seconds(int s)
{
	return s < 0 ? SRP_NEVER : (s64)s * MSEC_PER_SEC;
}

static s64 after(s64 time, s64 ms)
{
	return time >= SRP_NEVER || ms >= SRP_NEVER ? SRP_NEVER : time + ms;
}

/* The latest that a kernel timer of @ms expires: the longer it is, the coarser its wheel. */
static s64 with_slack(s64 ms)
{
	s64 step = DIV_ROUND_UP(MSEC_PER_SEC, HZ);

	if (ms >= SRP_NEVER)
		return ms;
	while (ms >= 63 * step)
		step *= 8;
	return ms + step;
}

static bool is_hasty(const struct srp_retry *retry, const struct srp_rport_timeouts *rport)
{
	return retry->report.haste || !rport->fast_io_fail_tmo;
}

static bool timers_are_off(const struct srp_retry *retry)
{
	return retry->armed.fast_io_fail_tmo < 0 && retry->armed.dev_loss_tmo < 0;
}

/* How long the CM repeats a REQ, with the slack of its timers. */
static s64 cm_period(const struct srp_retry *retry)
{
	return CM_TRIES * with_slack(retry->report.cm_resend_ms);
}

/* From when the transport's timer, or a command's, would have a login under way. */
static s64 logins_due(const struct srp_retry *retry, const struct srp_rport_timeouts *rport)
{
	s64 delay = min(seconds(retry->armed.reconnect_delay), seconds(rport->reconnect_delay));

	if (retry->report.loss == SRP_LOSS_RESET)
		return retry->timers_at;
	return min(retry->report.command_due, after(retry->timers_at, delay));
}

static void set_timeouts(struct srp_retry *retry, bool given_refused)
{
	retry->timeouts.answer_ms = ANSWER_MS << retry->silences;
	/* A portal that refuses may soon have another back end, and should not wait long for us. */
	retry->timeouts.known_ms = KNOWN_MS << min_t(u8, retry->known_silences,
						     MAX_DOUBLINGS - given_refused);
}

void srp_retry_init(struct srp_retry *retry)
{
	*retry = (struct srp_retry) { .tried_at = -SRP_NEVER };
}

/* An outage begins. */
void srp_retry_lost(struct srp_retry *retry, s64 now, const struct srp_loss_report *report,
		    const struct srp_rport_timeouts *rport)
{
	*retry = (struct srp_retry) {
		.phase = SRP_OUTAGE_QUIET,
		.report = *report,
		.armed = *rport,
		.timers_at = SRP_NEVER,
		.hint_at = now,
		/* A target that drops each new session must not get a stream of logins. */
		.tried_at = retry->tried_at,
		.pause_ms = FAST_RETRY_MS,
		.failed_at = -SRP_NEVER,
		.answer_due = -SRP_NEVER,
		.reset_wanted = retry->reset_wanted || report->loss == SRP_LOSS_RESET,
	};
	set_timeouts(retry, false);
	if (report->loss == SRP_LOSS_SUSPECTED && is_hasty(retry, rport))
		retry->report.loss = SRP_LOSS_REPORTED;
	if (retry->report.loss == SRP_LOSS_REPORTED)
		retry->timers_at = now;
	/* A command that the target had acknowledged would have to time out first. */
	else if (report->loss == SRP_LOSS_SUSPECTED && report->command_due < SRP_NEVER)
		retry->timers_at = min(report->command_due, now + report->command_ms) +
				   report->hca_retry_ms;
}

/* A command has waited @since then. Returns true if it is the first, and so changes the plans. */
bool srp_retry_io_waits(struct srp_retry *retry, s64 since, u32 timeout_ms,
			const struct srp_rport_timeouts *rport)
{
	if (retry->phase != SRP_OUTAGE_QUIET || retry->report.loss != SRP_LOSS_SUSPECTED ||
	    retry->timers_at < SRP_NEVER)
		return false;
	retry->timers_at = since + (is_hasty(retry, rport) ? 0 : retry->report.hca_retry_ms);
	retry->report.command_due = since + timeout_ms;
	retry->pause_ms = 0;
	return true;
}

/* A login begins. */
void srp_retry_trying(struct srp_retry *retry, s64 now, u32 jitter_ms)
{
	retry->tried_at = now;
	retry->pause_ms = FAST_RETRY_MS + jitter_ms;
}

static void note_failure(struct srp_retry *retry, s64 now)
{
	retry->failed_at = now;
	retry->reset_wanted = false;
	retry->skip_known = false;
	/* Only now is it clear that the target is not healthy. */
	if (retry->phase == SRP_OUTAGE_QUIET && retry->report.loss == SRP_LOSS_RESET)
		retry->timers_at = min(retry->timers_at, now);
}

void srp_retry_failed(struct srp_retry *retry, s64 now, const struct srp_login_result *result,
		      const struct srp_rport_timeouts *rport)
{
	bool silent = result->waited_ms >= SILENCE_MS;

	note_failure(retry, now);
	retry->any_channels = result->partial;
	if (silent && now >= logins_due(retry, rport))
		retry->answer_due = now + cm_period(retry);
	/* Whoever sends a REQ only that often may not hear of this refusal at all. */
	if (result->refused)
		retry->answer_due = min(retry->answer_due,
					now + with_slack(retry->report.cm_resend_ms));
	if (silent && !result->refused && retry->silences < MAX_DOUBLINGS)
		retry->silences++;
	if (result->known_silent && retry->known_silences < MAX_DOUBLINGS)
		retry->known_silences++;
	set_timeouts(retry, result->refused);
}

/* The login has worked, but the disks are not ours. If it was @at_known, ask elsewhere. */
void srp_retry_wrong_target(struct srp_retry *retry, s64 now, bool at_known)
{
	note_failure(retry, now);
	retry->skip_known = at_known;
	if (at_known)
		return;
	retry->pause_ms = WRONG_TARGET_MS;
	retry->known_silences = min(retry->known_silences + 1, MAX_DOUBLINGS);
	set_timeouts(retry, true);
}

/* What srp_retry_next_phase() has asked for is done, or the outage is over. */
void srp_retry_advance(struct srp_retry *retry, enum srp_outage_phase phase, s64 now,
		       const struct srp_rport_timeouts *rport)
{
	retry->phase = phase;
	if (phase == SRP_OUTAGE_NONE)
		retry->reset_wanted = false;
	if (phase != SRP_OUTAGE_HOLDING)
		return;
	retry->timers_at = now;
	retry->armed = *rport;
}

/* When a timer of @ms would expire if no login held it up. */
static s64 nominal_expiry(const struct srp_retry *retry, s64 ms)
{
	return after(retry->timers_at, is_hasty(retry, &retry->armed) ? ms : with_slack(ms));
}

/* It waits for one more login to fail, and for a silent target to run out of time. */
static s64 expiry(const struct srp_retry *retry, const struct srp_rport_timeouts *rport, s64 ms)
{
	s64 due = nominal_expiry(retry, ms), latest = due;

	if (due >= SRP_NEVER || is_hasty(retry, &retry->armed))
		return due;
	if (due >= logins_due(retry, rport))
		latest += cm_period(retry);
	/* The connection that we have ended would have needed no login to recover. */
	else if (retry->report.loss == SRP_LOSS_SUSPECTED)
		latest += retry->report.cm_resend_ms;
	return retry->failed_at < due ? latest : clamp(retry->answer_due, due, latest);
}

/* The transport starts no dev_loss_tmo once a host reset has failed, and one would have by now. */
static bool keeps_disks(const struct srp_retry *retry)
{
	const struct srp_loss_report *report = &retry->report;

	if (is_hasty(retry, &retry->armed) || report->loss == SRP_LOSS_REPORTED)
		return false;
	return report->loss == SRP_LOSS_RESET ||
	       after(report->command_due, ERROR_HANDLER_MS) < retry->timers_at;
}

static s64 dev_loss_ms(const struct srp_retry *retry)
{
	return keeps_disks(retry) ? SRP_NEVER : seconds(retry->armed.dev_loss_tmo);
}

static s64 fast_fail_ms(const struct srp_retry *retry, const struct srp_rport_timeouts *rport)
{
	s64 delay = seconds(retry->armed.reconnect_delay);

	if (retry->armed.fast_io_fail_tmo < 0 && !timers_are_off(retry) && keeps_disks(retry))
		return seconds(retry->armed.dev_loss_tmo);
	if (!timers_are_off(retry))
		return seconds(retry->armed.fast_io_fail_tmo);
	/* With both off, it is the transport's first failed reconnect that ends the wait. */
	if (rport->reconnect_delay > 0)
		return max(delay, seconds(rport->reconnect_delay));
	return max_t(s64, delay, retry->report.command_ms + ERROR_HANDLER_MS);
}

/* Returns when the outage is to enter @phase, as far as is known now; or SRP_NEVER. */
s64 srp_retry_next_phase(const struct srp_retry *retry, const struct srp_rport_timeouts *rport,
			 enum srp_outage_phase *phase)
{
	s64 fail = SRP_NEVER, lose;

	*phase = SRP_OUTAGE_HOLDING;
	if (retry->phase == SRP_OUTAGE_QUIET)
		return retry->timers_at;
	if (retry->phase != SRP_OUTAGE_HOLDING && retry->phase != SRP_OUTAGE_FAILING)
		return SRP_NEVER;
	if (retry->phase == SRP_OUTAGE_HOLDING)
		fail = expiry(retry, rport, fast_fail_ms(retry, rport));
	lose = expiry(retry, rport, dev_loss_ms(retry));
	*phase = fail <= lose ? SRP_OUTAGE_FAILING : SRP_OUTAGE_LOST;
	return min(fail, lose);
}

/* With reconnect_delay off there are only the logins that the error handler would bring about. */
static s64 logins_allowed(const struct srp_retry *retry, const struct srp_rport_timeouts *rport)
{
	if (rport->reconnect_delay > 0 || retry->reset_wanted || timers_are_off(retry) ||
	    (retry->phase == SRP_OUTAGE_QUIET && retry->report.loss == SRP_LOSS_SUSPECTED))
		return -SRP_NEVER;
	if (retry->phase != SRP_OUTAGE_HOLDING)
		return SRP_NEVER;
	return retry->failed_at < retry->answer_due ? -SRP_NEVER : retry->report.command_due;
}

/* In step with the transport's own reconnects, so that we find a target that they would. */
static s64 next_period(const struct srp_retry *retry, const struct srp_rport_timeouts *rport)
{
	s64 period = seconds(rport->reconnect_delay > 0 ? rport->reconnect_delay : IDLE_DELAY_S);
	s64 from = min(retry->timers_at, retry->tried_at);

	return from + (div64_s64(retry->tried_at - from, period) + 1) * period;
}

/* Returns when the next login is to begin, which may be in the past; or SRP_NEVER. */
s64 srp_retry_next_login(const struct srp_retry *retry, const struct srp_rport_timeouts *rport)
{
	bool io_waits = retry->phase == SRP_OUTAGE_HOLDING ||
			(retry->phase == SRP_OUTAGE_QUIET && retry->timers_at < SRP_NEVER);
	s64 soon = retry->tried_at + retry->pause_ms, due = soon;

	if (retry->phase == SRP_OUTAGE_LOST)
		return SRP_NEVER;
	if (!io_waits && !retry->reset_wanted && retry->tried_at >= retry->hint_at &&
	    soon >= retry->hint_at + HINT_MS) {
		s64 lose = nominal_expiry(retry, dev_loss_ms(retry));

		due = max(soon, next_period(retry, rport));
		/* The disks are not to go without a last try. */
		if (retry->failed_at < lose)
			due = min(due, max(soon, lose));
	}
	return max(due, logins_allowed(retry, rport));
}
